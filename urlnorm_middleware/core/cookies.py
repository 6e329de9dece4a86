"""Follow a cookie that the app replaces on every request, as a client would.

Once the original call has replaced it, the old value may be void. So each later call that has
cookies gets the newest value, and so does the client, whichever response goes out. The cookies that
a probe sets are ignored.
"""

from .request import Request
from .response import Headers, Response
from .steps import Call


def newest_cookie_header(request: Request, calls: list[Call]) -> dict[str, str]:
    """Return the ``Cookie`` header for the next call, if it is not the request's."""
    if not (newest := _newest(request, calls)):
        return {}
    pairs = []
    for pair in request.sender.header("cookie").split(";"):
        cookie = newest.get(_name(pair), pair.strip(" \t"))
        pairs.append(cookie.partition(";")[0])  # Without the attributes of a Set-Cookie.
    return {"cookie": "; ".join(pairs)}


def renewed_cookies(request: Request, calls: list[Call], served: Response | None) -> Headers:
    """Return the newest ``Set-Cookie`` of each replaced cookie, unless ``served`` has it."""
    if not (newest := _newest(request, calls)):
        return []
    known = served.values("set-cookie") if served else []
    return [("Set-Cookie", cookie) for cookie in newest.values() if cookie not in known]


def _newest(request: Request, calls: list[Call]) -> dict[str, str]:
    """Map each cookie that the original call replaced to its latest ``Set-Cookie``."""
    if calls[0].response is None or not (header := request.sender.header("cookie")):
        return {}
    own = (call.response for call in calls if not call.is_probe)
    responses = [response.values("set-cookie") for response in own if response]
    sent = {_name(pair) for pair in header.split(";")}
    replaced = sent.intersection(map(_name, responses[0]))
    return {
        _name(each): each for cookies in responses for each in cookies if _name(each) in replaced
    }


def _name(cookie: str) -> str:
    return cookie.partition("=")[0].strip(" \t")
