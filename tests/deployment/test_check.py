"""`urlnorm check` behind nginx."""

import pytest

from tests.deployment.servers import PROXIES, nginx, server
from urlnorm_middleware.cli import main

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
