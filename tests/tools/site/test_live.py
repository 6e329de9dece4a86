"""The command's client: failures of TLS, and signals."""

import asyncio
import signal
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme

from urlnorm_middleware.tools.site.failures import network_failure
from urlnorm_middleware.tools.site.live import LiveClient
from urlnorm_middleware.tools.site.logins import Logins


@pytest.fixture
def authority(tmp_path):
    made = trustme.CA()
    made.cert_pem.write_to_path(tmp_path / "ca.pem")
    return made


@pytest.mark.parametrize(
    ("name", "file", "cause"),
    [
        ("127.0.0.1", None, "to trust it, name its CA in SSL_CERT_FILE"),
        (
            "other.example",
            "ca.pem",
            "not valid for '127.0.0.1'; use a host name that it is made for",
        ),
        ("127.0.0.1", "typo.pem", "cannot load the certificates in SSL_CERT_FILE=typo.pem"),
    ],
    ids=["an unknown CA", "another host", "a wrong path"],
)
def test_a_failure_of_tls_names_its_cause(
    urlnorm, authority, tmp_path, monkeypatch, name, file, cause
):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", file or "")
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.002]).start()
        run = urlnorm("crawl", f"https://127.0.0.1:{server.server_port}/")
        server.shutdown()
    assert (run.code, cause in run.err) == (2, True), run.err
    assert "--ignore-robots" not in run.err
    assert run.err.count("SSL_CERT_FILE") == cause.count("SSL_CERT_FILE")


@pytest.mark.parametrize(
    ("code", "message", "ending"),
    [
        (92, "CA cert does not include key usage extension", "and key identifiers"),
        (10, "certificate has expired", "refused: certificate has expired"),
    ],
)
def test_a_certificate_that_no_ca_file_would_mend(code, message, ending):
    error = ssl.SSLCertVerificationError()
    error.verify_code, error.verify_message = code, message
    assert str(network_failure(error)).endswith(ending)


def test_sigterm_is_heard_only_during_the_work():
    handlers = []

    async def work():
        handlers.append(signal.getsignal(signal.SIGTERM))
        await asyncio.sleep(0)

    before = signal.getsignal(signal.SIGTERM)
    assert LiveClient(Logins(), 1).run(work, lambda: None) is None
    assert handlers[0] != before == signal.getsignal(signal.SIGTERM)
