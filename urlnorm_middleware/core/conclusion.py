"""What follows from a decision: its event, and what the client gets."""

from logging import INFO

from ..events import Event, emit, logger
from ..spelling.legal import respell_query
from ..spelling.marks import Kind
from .cookies import renewed_cookies
from .request import SAFE_METHODS, Decision, Request
from .response import Headers, Response
from .steps import Call, Ending, Redirect, Serve
from .target import MAX_LENGTH

REDIRECT_BY = ("X-Redirect-By", "urlnorm-middleware")
_NO_BODY = ("Content-Length", "0")
_FOR_SHARED_CACHES = ("public", "private", "s-maxage")
_METHOD_KEEPING = {301: 308, 302: 307, 307: 307, 308: 308}


def conclude(request: Request, calls: list[Call], decision: Decision) -> Ending:
    policy = request.policy
    if policy.on_event is not None or logger.isEnabledFor(INFO):
        _report(request, calls, decision)
    if policy.action == "report":
        return Serve(calls[0] if calls else Call(), [])
    if decision.outcome == "redirect":
        return _redirect(request, calls, decision)
    if not calls:
        return Serve(
            Call(None if decision.path is None else request.rewrite(decision.path, {})), []
        )
    call = calls[-1] if decision.response else calls[0]
    headers = renewed_cookies(request, calls, call.response)
    if decision.is_for_programs_only and call.response:
        headers.append(("Cache-Control", _made_private(call.response)))
    return Serve(call, headers)


def _made_private(response: Response) -> str:
    """Return a response's ``Cache-Control``, changed so that no shared cache stores it."""
    directives = _items(",".join(response.values("cache-control")))
    kept = [each for each in directives if not each.lower().startswith(_FOR_SHARED_CACHES)]
    return ", ".join(["private", *kept])


def _redirect(request: Request, calls: list[Call], decision: Decision) -> Redirect:
    policy = request.policy
    caching = f"max-age={policy.max_age}" if decision.is_cacheable else "no-store"
    carried: Headers = []
    if calls and (original := calls[0].response):
        carried, caching = _carry_over(original, decision.response, caching)
        if cookies := original.values("set-cookie"):
            carried += [("Set-Cookie", cookie) for cookie in cookies]
            carried += renewed_cookies(request, calls, original)
    if calls or not decision.is_cacheable:
        # The app's response may depend on who asks. Some shared caches heed no other directive.
        caching = f"private, {caching}"
    location = ("Location", request.location(decision.path or ""))
    headers = [location, ("Cache-Control", caching), _NO_BODY, REDIRECT_BY, *carried]
    is_safe = request.method in SAFE_METHODS
    return Redirect(policy.status if is_safe else _METHOD_KEEPING[policy.status], headers)


def _carry_over(original: Response, probed: Response | None, caching: str) -> tuple[Headers, str]:
    """Return the headers that a redirect takes from the app's responses, and its caching."""
    headers: Headers = []
    cors: Headers = []  # Without these, a cross-origin fetch fails on the redirect.
    varying: dict[str, str] = {}
    for response in (original, probed) if probed else (original,):
        is_original = response is original
        lacks_cors = not cors
        for name, value in response.headers:
            key = name.lower()
            if key == "vary":
                varying |= {item.lower(): item for item in _items(value)}
            elif key == "cache-control":
                directives = _items(value.lower())
                if "no-store" in directives or caching == "no-store":
                    caching = "no-store"
                elif is_original and ("no-cache" in directives or "max-age=0" in directives):
                    caching = "no-cache"
            elif key.startswith("access-control-") and lacks_cors:
                cors.append((name, value))
            elif key == "strict-transport-security" and is_original:
                headers.append((name, value))
    if varying:
        headers.append(("Vary", ", ".join(varying.values())))
    return headers + cors, caching


def _items(value: str) -> list[str]:
    return [item.strip() for item in value.split(",") if item.strip()]


def _report(request: Request, calls: list[Call], decision: Decision) -> None:
    kinds = kinds_of(request)
    # Two paths get an event with no kinds: one that only needs a slug, and an overlong one, whose
    # marks may be in the part that was cut out.
    needs_repair = decision.path is not None or decision.outcome == "missing"
    if kinds or needs_repair or len(request.target.path) > MAX_LENGTH:
        event = Event(
            method=request.method,
            original=request.target.as_sent(request.mount),
            result=None if decision.path is None else request.location(decision.path),
            kinds=kinds,
            outcome=decision.outcome,
            confirmed=decision.is_confirmed,
            applied=request.policy.action != "report",
            reason=decision.reason,
            probes=len(calls[1:]),
            referrer=request.sender.header("referer") or None,
        )
        emit(event, request.policy.on_event)


def kinds_of(request: Request) -> frozenset[Kind]:
    target = request.target
    kinds = {mark.kind for mark in request.path.marks}
    if " " in (target.sent or "") or " " in target.query:
        kinds.add("literal")
    without_literals = target.query.replace(" ", "_")
    if respell_query(without_literals, request.policy.query) != without_literals:
        kinds.add("query")
    return frozenset(kinds)
