"""`urlnorm check` behind nginx, and `urlnorm audit` on logs that real servers wrote."""

import json
import subprocess

import pytest

from tests.deployment.servers import PROXIES, ask, nginx, server
from tests.programs import find
from urlnorm_middleware.tools.cli import main

AS_A_PLUS = """location / {
    rewrite "^(.*) (.*)$" $1+$2 break;
    proxy_pass http://UP;
}"""


@pytest.mark.parametrize(
    ("locations", "prefix", "code", "words"),
    [
        (PROXIES["unchanged"], "", 0, "repaired"),
        (PROXIES["normalising"], "", 0, "repaired"),
        (PROXIES["stripping"], "/app", 1, "set public_prefix='/app'"),
        (PROXIES["encoding twice"], "", 1, "loop: a proxy respells %20"),
        (AS_A_PLUS, "", 1, "loop: a proxy respells %20"),
    ],
    ids=["unchanged", "normalising", "stripping", "encoding twice", "as a plus"],
)
def test_check(locations, prefix, code, words, capsys):
    with server("waitress") as upstream, nginx(locations, upstream) as port:
        assert main(["check", f"http://127.0.0.1:{port}{prefix}/wiki/New%20York"]) == code
    assert words in capsys.readouterr().out


def test_audit(tmp_path, capsys):
    logs = {"nginx": tmp_path / "nginx.log", "gunicorn": tmp_path / "gunicorn.log"}
    with (
        server("gunicorn", "--access-logfile {log}", log=logs["gunicorn"]) as upstream,
        nginx(f"access_log {logs['nginx']};" + PROXIES["unchanged"], upstream) as port,
    ):
        # A line is written after its response, so the last request only waits for the others.
        for target in ('/wiki/New+York?q="a"', "/wiki/New%20York", "/"):
            ask(port, target, action="report")
    for log in logs.values():
        assert main(["audit", str(log), "--json"]) == 1
        [finding] = json.loads(capsys.readouterr().out)["findings"]
        assert (finding["path"], finding["verdict"]) == ("/wiki/New+York", "repairable")


def test_check_trusts_ssl_cert_file(tmp_path, monkeypatch, capsys):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([find("openssl"), *request.split(), *files], check=True, capture_output=True)
    with server("uvicorn-h11", f"--ssl-keyfile {key} --ssl-certfile {certificate}") as port:
        command = ["check", f"https://127.0.0.1:{port}/wiki/New%20York"]
        assert main(command) == 2
        assert "SSL_CERT_FILE" in capsys.readouterr().err
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert main(command) == 0
