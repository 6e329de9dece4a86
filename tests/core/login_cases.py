"""One app with several kinds of login, some clients, and where each link should end.

The client follows redirects. `ends` is the decoded path that serves it with 200. If `ends` is None,
the client must get the app's 404 with no redirect before it.
"""

from typing import NamedTuple
from urllib.parse import parse_qs, quote

UUID = "3f2a9c1e-7b4d-4e8a-9c21-5d6f0b8e7a13"
TOKEN = "Xq3vT9bK2mLw7RzP0aYd4g"

NAMES = {
    "Annual Report.pdf",
    "Salt+Pepper Mill",
    "C++ notes.txt",
    "twin a.txt",
    "twin+a.txt",
    "Köln Hbf",
    "Sony WH-1000XM5 review",
    "Deutschsprachige Selbstschutz Tipps",
    "Disney+ plan.pdf",
    "Shot at 9.41\u202fAM.png",
    "Annual Report 2024.pdf",
}

HTML = "text/html,application/xhtml+xml,*/*;q=0.8"
BROWSER = {"user-agent": "Mozilla/5.0 (X11; Linux x86_64) Chrome/140.0", "accept": HTML}
CURL = {"user-agent": "curl/8.11", "accept": "*/*"}
CLIENTS = {
    "browser": BROWSER,
    "download": {
        "user-agent": BROWSER["user-agent"],
        "sec-fetch-dest": "empty",
        "sec-fetch-mode": "navigate",
    },
    "crawler": {"user-agent": "Mozilla/5.0 (compatible; bingbot/2.0)", "accept": "*/*"},
    "member": BROWSER | {"cookie": "session=ann"},
    "basic auth": BROWSER | {"authorization": "Basic ann"},
    "behind a login proxy": BROWSER | {"x-apigateway-api-userinfo": "ann"},
    "on a platform": BROWSER
    | {"x-appengine-user-ip": "192.0.2.7", "x-forwarded-client-cert": "By=spiffe://shop"},
    "curl": CURL,
    "api": CURL | {"authorization": "Bearer ann"},
}


def answer(path, query, headers):
    """Return the status and the Location. The first folder says how the app treats a stranger."""
    _, folder, name = path.split("/", 2) if path.count("/") > 1 else ("", "", "")
    name = name.rpartition("/")[2]
    is_member = any(value.endswith("ann") for value in headers.values())
    found = (200 if name in NAMES else 404), None
    if path == "/login":
        return 200, None
    if folder == "login" and not is_member:
        return 302, "/login"
    if folder in ("401", "403", "404") and not is_member:
        return int(folder), None
    if folder == "cdn" and name in NAMES:
        return 302, f"/public/{quote(name)}"
    if folder == "pluses" and " " in name:  # This part of the app writes a space as a plus.
        return 301, f"/pluses/{name.replace(' ', '+')}" + (f"?{query}" if query else "")
    if folder == "lang" and "lang" not in parse_qs(query):
        return 422, None
    if folder == "choice" and name not in NAMES:  # As FastAPI does for an enum.
        return 422, None
    if folder == "search":
        return (404 if "page=99" in query else 200), None
    return found


class Case(NamedTuple):
    why: str
    client: str
    target: str
    ends: str | None
    may_probe: bool = True
    probe_as: str = "stranger"


CASES = [
    # The query is no obstacle, since a probe has none.
    Case(
        "a click ID",
        "curl",
        f"/public/Annual+Report.pdf?fbclid=IwAR{TOKEN}",
        "/public/Annual Report.pdf",
    ),
    Case(
        "a hard name with a click ID",
        "browser",
        f"/public/Salt+Pepper+Mill?gclid={TOKEN}",
        "/public/Salt+Pepper Mill",
    ),
    Case("a dead link with a click ID", "browser", f"/pluses/No+Band?fbclid=IwAR{TOKEN}", None),
    Case(
        "a one-time code",
        "browser",
        "/public/Annual+Report.pdf?code=482913",
        "/public/Annual Report.pdf",
    ),
    Case(
        "a page that needs its query",
        "browser",
        "/lang/Annual+Report.pdf?lang=en",
        "/lang/Annual Report.pdf",
    ),
    Case(
        "a route that says 422 for missing",
        "curl",
        "/choice/Salt+Pepper+Mill?utm_source=mail",
        "/choice/Salt+Pepper Mill",
    ),
    Case("a 404 that the query caused", "browser", "/search/1+1?page=99", None),
    # Ordinary names are no tokens.
    Case(
        "a product's number",
        "curl",
        "/public/Sony+WH-1000XM5+review",
        "/public/Sony WH-1000XM5 review",
    ),
    Case(
        "German words",
        "curl",
        "/public/Deutschsprachige+Selbstschutz+Tipps",
        "/public/Deutschsprachige Selbstschutz Tipps",
    ),
    # A refusal or a redirect is evidence only if the mangled path is treated differently.
    Case(
        "a file redirects to its storage",
        "api",
        "/cdn/Annual+Report.pdf",
        "/public/Annual Report.pdf",
    ),
    Case("a login wall", "member", "/login/Annual+Report.pdf", "/login/Annual Report.pdf"),
    Case(
        "a wall, and a query",
        "member",
        "/403/Annual+Report.pdf?download=1",
        "/403/Annual Report.pdf",
    ),
    Case(
        "a wall does not spoil a real plus",
        "member",
        "/login/C%2B%2B%20notes.txt%20",
        "/login/C++ notes.txt",
    ),
    Case("a wall does not pick the twin", "member", "/403/twin+a.txt%20", "/403/twin+a.txt"),
    Case(
        "a wall, and a no-break space beside %20",
        "member",
        "/login/Annual%C2%A0Report%202024.pdf",
        "/login/Annual Report 2024.pdf",
    ),
    Case(
        "a wall, and a line break",
        "member",
        "/login/Annual%0AReport.pdf",
        "/login/Annual Report.pdf",
    ),
    Case("an API's client keeps its 404 behind a wall", "api", "/401/No+Such.pdf", None),
    # Who is a browser does not depend on credentials.
    Case("basic auth", "basic auth", "/401/Annual+Report.pdf", "/401/Annual Report.pdf"),
    Case(
        "a login proxy",
        "behind a login proxy",
        "/403/Annual%2520Report.pdf",
        "/403/Annual Report.pdf",
    ),
    Case(
        "a platform's headers", "on a platform", "/public/K%25C3%25B6ln%2520Hbf", "/public/Köln Hbf"
    ),
    Case(
        "a crawler that accepts anything",
        "crawler",
        f"/public/{UUID}/Annual+Report.pdf",
        f"/public/{UUID}/Annual Report.pdf",
        False,
    ),
    Case(
        "a link with the attribute download",
        "download",
        f"/public/{UUID}/Annual+Report.pdf",
        f"/public/{UUID}/Annual Report.pdf",
        False,
    ),
    # A path with a token gets no probe, and no guess that could spoil it.
    Case(
        "a short ID",
        "browser",
        "/public/k7Qx2Mf9/Annual+Report.pdf",
        "/public/k7Qx2Mf9/Annual Report.pdf",
        False,
    ),
    Case("a program keeps its 404", "curl", f"/public/{UUID}/No+Such.pdf", None, False),
    Case("a plus beside %20 is real", "browser", f"/404/{UUID}/Disney+%20plan.pdf", None, False),
    Case(
        "so is a narrow space",
        "browser",
        f"/404/{UUID}/Shot%20at%209.41%E2%80%AFAM.png",
        None,
        False,
    ),
    Case(
        "%20 in another segment says nothing",
        "browser",
        f"/public/{UUID}/my%20files/Annual+Report.pdf",
        f"/public/{UUID}/my files/Annual Report.pdf",
        False,
    ),
    Case("a plus inside a token", "browser", "/public/q3Zk+8LwT5bN2xVh7RmC0g==", None),
    Case(
        "a guess keeps the plus of a token",
        "browser",
        "/public/q3Zk+8LwT5bN2xVh7RmC0g==/Annual+Report.pdf",
        "/public/q3Zk+8LwT5bN2xVh7RmC0g==/Annual Report.pdf",
        False,
    ),
    Case(
        "a token's plus and a version's",
        "browser",
        "/public/q3Zk+8LwT5bN2xVh7RmC0g==/pkg-2.1+cpu.whl",
        None,
        False,
    ),
    # The owner says that the app's GETs change nothing.
    Case("by default a hidden page is not found", "member", "/404/Annual+Report.pdf", None),
    Case(
        "a hidden page",
        "member",
        "/404/Annual+Report.pdf",
        "/404/Annual Report.pdf",
        probe_as="client",
    ),
    Case("an API", "api", "/401/Salt+Pepper+Mill", "/401/Salt+Pepper Mill", probe_as="client"),
    Case(
        "a folder of uploads",
        "curl",
        f"/public/{UUID}/Annual+Report.pdf",
        f"/public/{UUID}/Annual Report.pdf",
        probe_as="client",
    ),
    Case(
        "a real plus in a link that is encoded twice",
        "member",
        "/404/K%25C3%25B6ln/Salt+Pepper+Mill",
        "/404/Köln/Salt+Pepper Mill",
        probe_as="client",
    ),
    Case("nothing is guessed", "member", f"/login/{UUID}/No+Such.pdf", None, probe_as="client"),
]
