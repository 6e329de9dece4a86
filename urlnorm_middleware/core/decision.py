"""The procedure that every suspicious request goes through, from top to bottom.

It is a generator, so that it does no I/O: it yields each step that needs the app or ``exists``,
and is sent the result.
"""

from collections.abc import Callable, Generator
from math import inf
from time import monotonic
from typing import Any, TypeVar

from ..events import logger
from ..policy import Exists
from ..spelling.always import make_spaces, repair_all
from ..spelling.candidates import Repair
from ..spelling.escapes import decode, decode_all_layers
from . import evidence
from .address import is_decoded_copy, link_in_headers, named_address
from .conclusion import conclude
from .cookies import newest_cookie_header
from .guessing import guess, trim_or_slug
from .head import HeadReader, has_readable_head, is_html
from .request import Decision, Request
from .response import Response
from .sender import is_logged_in_outside
from .steps import BROKE_OFF, MAX_BUFFERED_BYTES, TOO_LARGE, Buffer, Call, Ending, LookUp, Step

_T = TypeVar("_T")
Steps = Generator[Step, Any, _T]

# PUT and DELETE are not listed. A PUT may create a path that is missing, and a repeated DELETE must
# not move on to a file with a similar name.
_METHODS_THAT_EXISTS_REPAIRS = ("GET", "HEAD", "OPTIONS", "POST", "PATCH", "PROPFIND")
_PAGE_SECONDS = 1.0  # How long a page that works may wait while its canonical link is sought.


class GiveUp(BaseException):
    """Ends the search for evidence. It is no error, so no ``except Exception`` may catch it."""


def decide_without_evidence(request: Request) -> Decision | None:
    """Return the decision, if neither the app nor ``exists`` has to be asked for it."""
    if obstacle := request.obstacle():
        return Decision("skipped", obstacle)
    needs_only_slug = request.may_need_slug() and not request.path.is_suspicious()
    if request.policy.when == "always" and not needs_only_slug:
        return _repair_always(request)
    if not request.may_be_mangled():
        return request.keep("skipped", "nothing to repair")
    if request.policy.exists is not None:
        if request.method not in _METHODS_THAT_EXISTS_REPAIRS:
            return request.keep("skipped", f"exists never repairs a {request.method}")
    elif not request.is_replayable:
        return request.keep("skipped", "the request cannot be replayed")
    return None


def decide(request: Request, calls: list[Call]) -> Steps[Ending]:
    """Decide by evidence, and add each call of the app to ``calls``."""
    decision = None
    try:
        if request.policy.exists is not None:
            decision = yield from _ask_exists(request, request.policy.exists)
        if decision is None:
            decision = yield from _ask_app(request, calls)
    except GiveUp as reason:
        decision = request.keep("skipped", str(reason))
    return conclude(request, calls, decision)


def _repair_always(request: Request) -> Decision:
    path = request.target.path
    if request.target.sent is None and "+" in path:
        request.rules.warn_of_missing_raw_target()
    repaired = repair_all(path)
    if repaired == path or request.is_excluded(repaired):
        return request.keep("skipped", 'when="always" allows no repair')
    is_rewrite = request.policy.action == "rewrite" and repaired == make_spaces(path)
    if is_rewrite or (request.target.respelled_from and request.was_sent_as(repaired)):
        return Decision("rewrite", 'when="always"', repaired)
    return request.redirect(repaired, 'when="always"', is_cacheable=True)


def _ask_exists(request: Request, exists: Exists) -> Steps[Decision | None]:
    """Return ``None`` if the page exists, and its canonical link is still to be read."""
    try:
        if (yield from _look_up(exists, request.target.path)):
            return None if request.asks_page else request.keep("working", "the path exists")
        # As no view runs, the trimmed path, its candidates and its slug can be tried too.
        for repair in request.allowed(request.path.repairs()):
            if (yield from _look_up(exists, repair.path)):
                return request.repair(repair, "the repaired path exists", is_confirmed=True)
        slug = request.slug_once_trimmed()
        if slug is not None and (yield from _look_up(exists, slug)):
            return request.redirect(slug, "the slug exists", is_confirmed=True, is_cacheable=True)
    except GiveUp as reason:
        return Decision("skipped", str(reason))
    return trim_or_slug(request, None)


def _ask_app(request: Request, calls: list[Call]) -> Steps[Decision]:
    path = request.target.path
    if request.needs_respelling and request.policy.action == "rewrite":
        calls.append(Call(request.rewrite(path, {})))
    elif request.needs_respelling and not request.redirect_obstacle(path):
        return request.keep("skipped", "the request has to be respelled first")
    elif not calls:
        calls.append(Call())
    original = calls[0]
    response: Response | None = yield original
    if response and request.policy.exists is None and _is_missing(request, path, response):
        # Read the 404 to its end first, so that the app frees its database connection and the like.
        if not response.is_raised and not evidence.is_event_stream(response):
            if not (yield Buffer(original, _within_limits())):
                raise GiveUp(TOO_LARGE)
            if original.error is not None:
                raise GiveUp(BROKE_OFF)
        return (yield from _try_candidates(request, calls, response))
    if response is None or response.is_raised:
        if original.error is None:
            raise GiveUp("the request got no answer")
        raise GiveUp(f"the request ended with {type(original.error).__name__}")
    if request.asks_page and response.status in (200, 304):
        return (yield from _ask_page(request, calls, response))
    return request.keep("working", f"the app answered {response.status}")


def _try_candidates(request: Request, calls: list[Call], original: Response) -> Steps[Decision]:
    may_probe = request.may_be_probed()
    for candidate in request.allowed(request.path.candidates()):
        path = candidate.path
        # The original call may have used up the body. Only the client can send it again.
        is_rewrite = request.may_rewrite(candidate) and not request.has_body
        if not is_rewrite and (obstacle := request.redirect_obstacle(path)):
            raise GiveUp(obstacle)
        is_probe = not is_rewrite or request.policy.action == "report"
        if is_probe and not (may_probe and candidate.only_makes_spaces):
            if request.probes_as_client and _loses_a_plus(request, candidate):
                # Do not guess about a plus. A later candidate keeps it, and the client's next
                # request can be probed.
                continue
            why, is_behind_login = "no probe may be sent", is_logged_in_outside(request.sender)
            return guess(request, path, why, is_behind_login=is_behind_login)

        response: Response | None = yield _add_call(request, calls, path, is_probe=is_probe)
        if is_probe and evidence.may_need_the_query(request, original, response):
            return guess(request, path, "the page may need its query", is_behind_login=False)
        if response and _is_missing(request, path, response):
            continue
        if response is None or response.is_raised:
            return request.keep("missing", "the candidate got no answer")
        if doubt := evidence.doubt(request, path, response, is_probe=is_probe):
            return request.keep("missing", f"the candidate {doubt}")

        is_served = evidence.is_success(response)
        is_weak = not is_served or request.probes_lose_the_query
        needs_control = is_probe and is_weak and not request.probes_as_client
        if needs_control and (decision := (yield from _ask_control(request, calls, path))):
            return decision
        return Decision(
            "rewrite" if is_rewrite else "redirect",
            f"the candidate answered {response.status}",
            path,
            response,
            is_confirmed=True,
            is_cacheable=is_served,
        )
    return trim_or_slug(request, request.slug())


def _ask_control(request: Request, calls: list[Call], candidate: str) -> Steps[Decision | None]:
    """Probe the path that the client sent, to see whether the spelling makes the difference.

    Return ``None`` if it does, which confirms the candidate.
    """
    path = request.target.path
    control: Response | None = yield _add_call(request, calls, path)
    if control and _is_missing(request, path, control):
        return None
    if evidence.is_success(control):
        return request.keep("missing", "the path is served to a probe, so it is not the problem")
    return guess(request, candidate, "a probe is refused either way", is_behind_login=True)


def _ask_page(request: Request, calls: list[Call], response: Response) -> Steps[Decision]:
    """Redirect a page that works, if its canonical link is a repair of the request."""
    deadline = monotonic() + _PAGE_SECONDS
    link = yield from _find_link(request, calls, response, deadline)
    address = named_address(request, link) if link else None
    if address is None:
        return request.keep("working", "the page names no repair as its address")
    if obstacle := request.redirect_obstacle(address.path):
        raise GiveUp(obstacle)
    # Check that this app serves the address: a mirror's pages may name paths that it lacks.
    path, reason, probed = address.path, "the page names this address", None
    if request.policy.exists is not None:
        is_served = yield from _look_up(request.policy.exists, path)
    elif address.only_makes_spaces:
        if len(calls) == 1 and request.method != "HEAD":
            yield from _let_page_end(calls[0], deadline)
        probed = yield _add_call(request, calls, path)
        is_served = evidence.is_success(probed) and not _is_missing(request, path, probed)
    elif is_decoded_copy(request, path):
        return request.keep("working", "the page's link may be a copy of the request")
    else:
        return Decision("redirect", reason, path)
    if not is_served:
        return request.keep("working", "the page names an address that is not served")
    return Decision("redirect", reason, path, probed, is_confirmed=True, is_cacheable=True)


def _find_link(
    request: Request, calls: list[Call], response: Response, deadline: float
) -> Steps[str | None]:
    """Return the page's canonical link, from its headers or else from the head of its body."""
    link = link_in_headers(response)
    is_readable = has_readable_head(response) and request.method != "HEAD"
    if link is None and (response.status == 304 or (is_html(response) and not is_readable)):
        # The body is absent, or compressed in a way that we cannot undo. A plain GET shows it.
        yield from _let_page_end(calls[0], deadline)
        if monotonic() > deadline:
            return None
        plain = {"accept-encoding": "identity"}
        response = yield _add_call(request, calls, request.target.path, headers=plain)
        if not evidence.is_success(response):
            return None
        link, is_readable = link_in_headers(response), has_readable_head(response)
    if link is not None or not is_readable:
        return link
    head = HeadReader(response)
    yield Buffer(calls[-1], lambda chunk: head.feed(chunk) and monotonic() < deadline)
    return head.close()


def _let_page_end(call: Call, deadline: float) -> Steps[None]:
    """Buffer the rest of a page before the next call. A large or slow one is paused instead."""
    if not evidence.is_event_stream(call.response):
        yield Buffer(call, _within_limits(deadline))


def _within_limits(deadline: float = inf) -> Callable[[bytes], bool]:
    size = 0

    def wants_more(chunk: bytes) -> bool:
        nonlocal size
        size += len(chunk)
        return size <= MAX_BUFFERED_BYTES and monotonic() <= deadline

    return wants_more


def _add_call(
    request: Request,
    calls: list[Call],
    path: str,
    *,
    is_probe: bool = True,
    headers: dict[str, str] | None = None,
) -> Call:
    headers = headers or {}
    if request.probes_as_client or not is_probe:
        headers |= newest_cookie_header(request, calls)
    calls.append(Call(request.probe(path, headers) if is_probe else request.rewrite(path, headers)))
    return calls[-1]


def _loses_a_plus(request: Request, candidate: Repair) -> bool:
    before, after = (decode_all_layers(path) for path in (request.target.path, candidate.path))
    return after.count("+") < before.count("+")


def _look_up(exists: Exists, path: str) -> Steps[bool]:
    try:
        return bool((yield LookUp(exists, decode(path))))
    except Exception:
        logger.exception("exists raised; the request goes on unchanged")
        raise GiveUp("exists raised") from None


def _is_missing(request: Request, path: str, response: Response) -> bool:
    try:
        return evidence.says_missing(request.policy, path, response)
    except Exception:
        logger.exception("missing raised; the request goes on unchanged")
        raise GiveUp("missing raised") from None
