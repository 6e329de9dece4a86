"""The procedure that every suspicious request goes through, from top to bottom.

It is a generator: it yields each step that takes the app or ``exists``, and gets the result.
"""

from collections.abc import Generator
from math import inf
from time import monotonic
from typing import Any, TypeVar

from ..events import Outcome, logger
from ..policy import Exists
from ..spelling.always import make_spaces, repair_all
from ..spelling.candidates import MarkedPath, Repair
from ..spelling.escapes import decode
from . import evidence
from .address import is_decoded_copy, link_in_headers, named_address
from .conclusion import conclude
from .cookies import newest_cookie_header
from .head import HeadReader, has_readable_head, is_html
from .request import Decision, Request
from .response import Response
from .sender import has_credential, is_browser
from .steps import MAX_HELD_BYTES, TOO_LARGE, Call, Ending, LookUp, Read, Step

_T = TypeVar("_T")
Steps = Generator[Step, Any, _T]

# A PUT may create a path that is missing, and a repeated DELETE must not move on to a file with a
# similar name. So only these methods are repaired.
_METHODS_THAT_NEED_THEIR_PATH = ("GET", "HEAD", "OPTIONS", "POST", "PATCH", "PROPFIND")
_PAGE_SECONDS = 1.0  # How long a page that works may wait while its canonical link is sought.


class GiveUp(BaseException):
    """Ends the search for evidence. It is no fault, so no ``except Exception`` may catch it."""


def decide(request: Request, calls: list[Call]) -> Steps[Ending]:
    """Decide by evidence. The driver lists each call of the app, the original call first."""
    decision = None
    try:
        if request.policy.exists is not None:
            decision = yield from _ask_exists(request, request.policy.exists)
        if decision is None:
            decision = yield from _ask_app(request, calls)
    except GiveUp as reason:
        decision = _leave_path(request, "skipped", str(reason))
    return conclude(request, calls, decision)


def decide_unasked(request: Request) -> Decision | None:
    """Return the decision if it takes no evidence."""
    if obstacle := request.obstacle():
        return Decision("skipped", obstacle)
    needs_only_slug = request.may_need_slug() and not request.path.is_suspicious()
    if request.policy.when == "always" and not needs_only_slug:
        return _repair_always(request)
    if not (needs_only_slug or request.path.is_suspicious()):
        return _leave_path(request, "skipped", "nothing to repair")
    if request.policy.exists is not None:
        if request.method not in _METHODS_THAT_NEED_THEIR_PATH:
            return _leave_path(request, "skipped", f"exists never repairs a {request.method}")
    elif not request.is_replayable:
        return _leave_path(request, "skipped", "the request cannot be replayed")
    return None


def _repair_always(request: Request) -> Decision:
    path = request.target.path
    if request.target.sent is None and "+" in path:
        request.rules.warn_of_missing_raw_target()
    repaired = repair_all(path)
    if repaired == path or request.is_excluded(repaired):
        return _leave_path(request, "skipped", 'when="always" allows no repair')
    is_rewrite = request.policy.action == "rewrite" and repaired == make_spaces(path)
    if is_rewrite or (request.target.respelled_from and request.was_sent_as(repaired)):
        return Decision("rewrite", 'when="always"', repaired)
    return _redirect(request, repaired, 'when="always"')


def _ask_exists(request: Request, exists: Exists) -> Steps[Decision | None]:
    try:
        if (yield from _look_up(exists, request.target.path)):
            return None if request.asks_page else _leave_path(request, "working", "the path exists")
        # As no view runs, the trimmed path, its candidates and its slug can be tried too.
        for repair in request.allowed(request.path.repairs()):
            if (yield from _look_up(exists, repair.path)):
                return _make(request, repair, "the repaired path exists")
        slug = request.slug_once_trimmed()
        if slug is not None and (yield from _look_up(exists, slug)):
            return _redirect(request, slug, "the slug exists")
    except GiveUp as reason:
        return Decision("skipped", str(reason))
    return _last_resort(request, None)


def _ask_app(request: Request, calls: list[Call]) -> Steps[Decision]:
    original = _original_call(request)
    if original is None:
        return _leave_path(request, "skipped", "the request has to be respelled first")
    answer: Response | None = yield original
    if request.policy.exists is None and _is_missing(request, request.target.path, answer):
        if not (yield from _read_to_end(original)):
            raise GiveUp(TOO_LARGE if original.error is None else "the response broke off")
        return (yield from _try_candidates(request, calls))
    if answer is None or answer.is_raised:
        if original.error is None:
            raise GiveUp("the request got no answer")
        raise GiveUp(f"the request ended with {type(original.error).__name__}")
    if request.asks_page and answer.status in (200, 304):
        return (yield from _ask_page(request, calls, answer))
    return _leave_path(request, "working", f"the app answered {answer.status}")


def _original_call(request: Request) -> Call | None:
    path, action = request.target.path, request.policy.action
    # The request is respelled anyway. Asking about its path first saves a second redirect.
    if request.needs_respelling:
        if action == "rewrite":
            return Call(request.rewrite(path, {}))
        if action == "redirect" and not request.redirect_obstacle(path):
            # A probe cannot tell what a user would get.
            may_ask = request.is_anonymous() and request.may_be_probed()
            return Call(request.rewrite(path, {}, is_probe=True)) if may_ask else None
    return Call(None)


def _try_candidates(request: Request, calls: list[Call]) -> Steps[Decision]:
    may_probe = request.may_be_probed()
    for candidate in request.allowed(request.path.candidates()):
        path = candidate.path
        # The original call may have used up the body. Only the client can send it again.
        is_rewrite = request.may_rewrite(candidate) and not request.has_body
        if not is_rewrite and (obstacle := request.redirect_obstacle(path)):
            raise GiveUp(obstacle)
        is_probe = not is_rewrite or request.policy.action == "report"
        if is_probe and not (may_probe and candidate.only_makes_spaces):
            return _without_a_probe(request, path)
        headers = {} if is_probe else newest_cookie_header(request, calls)
        answer = yield Call(request.rewrite(path, headers, is_probe=is_probe))
        if _is_missing(request, path, answer):
            continue
        if doubt := evidence.doubt(request, path, answer, is_probe=is_probe):
            return _leave_path(request, "missing", f"the candidate {doubt}")
        reason = f"the candidate answered {answer.status}"
        if is_rewrite:
            return Decision("rewrite", reason, path, answer)
        if evidence.is_success(answer):
            return Decision("redirect", reason, path, answer)
        return _guess(request, path, reason, answer)
    return _last_resort(request, request.slug())


def _without_a_probe(request: Request, candidate: str) -> Decision:
    """Decide at the first candidate that may not be probed."""
    path, why = request.path, "the candidate may not be probed"
    if path.has_blank_to_trim():
        restored = path.with_lost_pluses()
        if restored is None or request.is_excluded(restored):
            return _last_resort(request, None)
        candidate = restored
    elif has_credential(request.sender):
        return _leave_path(request, "missing", f"{why}, and an API's client keeps its 404")
    elif path.has_only_pluses() and not is_browser(request.sender):
        return _leave_path(request, "missing", f"{why}, and a program keeps its 404 for a plus")
    elif path.has_only_known_pluses():
        return _leave_path(request, "missing", f"{why}, and the plus is of a known notation")
    return _guess(request, candidate, f"{why}, and is the likeliest")


def _guess(
    request: Request, candidate: str, reason: str, answer: Response | None = None
) -> Decision:
    """Redirect to a candidate that may turn out to be missing."""
    slug = request.redirected(candidate).slug_once_trimmed()
    if slug is not None and MarkedPath(slug).is_suspicious():  # That could lead back here.
        return _last_resort(request, request.slug())
    return _redirect(request, candidate, reason, answer, is_guess=True)


def _last_resort(request: Request, slug: str | None) -> Decision:
    """These paths are never probed: a guard in front has to see them before the app does."""
    if trimmed := request.trim():
        reason = "no candidate was found, so the path is trimmed"
        return _redirect(request, trimmed, reason, is_guess=True)
    if slug is not None:
        reason = "no candidate was found, so the slug is tried"
        return _redirect(request, slug, reason, is_guess=True)
    return _leave_path(request, "missing", "no candidate exists")


def _ask_page(request: Request, calls: list[Call], answer: Response) -> Steps[Decision]:
    deadline = monotonic() + _PAGE_SECONDS
    link = yield from _find_link(request, calls, answer, deadline)
    address = named_address(request, link) if link else None
    if address is None:
        return _leave_path(request, "working", "the page names no repair as its address")
    if obstacle := request.redirect_obstacle(address.path):
        raise GiveUp(obstacle)
    # A mirror's page may name an address that only its origin serves.
    reason, confirmation = "the page names this address", None
    if request.policy.exists is not None:
        is_served = yield from _look_up(request.policy.exists, address.path)
    elif address.only_makes_spaces:
        if request.method != "HEAD":
            yield from _read_to_end(calls[0], deadline)
        confirmation = yield Call(request.rewrite(address.path, {}, is_probe=True))
        is_missing = _is_missing(request, address.path, confirmation)
        is_served = not is_missing and evidence.is_success(confirmation)
    elif is_decoded_copy(request, address.path):
        return _leave_path(request, "working", "the page's link may be a copy of the request")
    else:
        return Decision("redirect", reason, address.path, is_guess=True)
    if not is_served:
        return _leave_path(request, "working", "the page names an address that is not served")
    return Decision("redirect", reason, address.path, confirmation)


def _find_link(
    request: Request, calls: list[Call], answer: Response, deadline: float
) -> Steps[str | None]:
    """Return the page's canonical link, from its headers or else from the head of its body."""
    call, link = calls[0], link_in_headers(answer)
    is_readable = has_readable_head(answer) and (request.method != "HEAD" or call.is_probe)
    if link is None and (answer.status == 304 or (is_html(answer) and not is_readable)):
        # The body is absent, or compressed in a way that we cannot undo. A plain GET shows it.
        yield from _read_to_end(call, deadline)
        if monotonic() > deadline:
            return None
        headers = {"accept-encoding": "identity"}
        call = Call(request.rewrite(request.target.path, headers, is_probe=True), deadline)
        answer = yield call
        if not evidence.is_success(answer):
            return None
        link, is_readable = link_in_headers(answer), has_readable_head(answer)
    if link is not None or not is_readable:
        return link
    head, read = HeadReader(answer), Read(call, deadline)
    while (chunk := (yield read)) is not None:
        wants_more = head.feed(chunk)
        if not wants_more or monotonic() >= deadline:
            break
    return head.close()


def _read_to_end(call: Call, deadline: float = inf) -> Steps[bool]:
    """Read a held response to its end, since the next call may need its database connection.

    Return whether that worked. With a deadline, the procedure goes on either way.
    """
    if call.is_probe or call.error is not None or evidence.is_event_stream(call.answer):
        return True
    size, read = 0, Read(call, deadline, is_optional=deadline != inf)
    while (chunk := (yield read)) is not None:
        size += len(chunk)
        if size > MAX_HELD_BYTES or monotonic() > deadline:
            return False
    return call.error is None


def _look_up(exists: Exists, path: str) -> Steps[bool]:
    try:
        return bool((yield LookUp(exists, decode(path))))
    except Exception:
        logger.exception("exists raised; the request goes on unchanged")
        raise GiveUp("exists raised") from None


def _is_missing(request: Request, path: str, answer: Response | None) -> bool:
    try:
        return answer is not None and evidence.says_missing(request.policy, path, answer)
    except Exception:
        logger.exception("missing raised; the request goes on unchanged")
        raise GiveUp("missing raised") from None


def _leave_path(request: Request, outcome: Outcome, reason: str) -> Decision:
    """Leave the path as it is, but for the repairs that take no evidence.

    RFC 9112 §3.2 wants a redirect for a literal space. Only ``action="rewrite"`` departs from that.
    """
    if request.needs_respelling:
        return _make(request, Repair(request.target.path, True), "the repair needs no evidence")
    return Decision(outcome, reason)


def _make(request: Request, repair: Repair, reason: str) -> Decision:
    if request.may_rewrite(repair):
        return Decision("rewrite", reason, repair.path)
    return _redirect(request, repair.path, reason)


def _redirect(
    request: Request,
    path: str,
    reason: str,
    answer: Response | None = None,
    *,
    is_guess: bool = False,
) -> Decision:
    if obstacle := request.redirect_obstacle(path):
        return Decision("skipped", obstacle)
    return Decision("redirect", reason, path, answer, is_guess)
