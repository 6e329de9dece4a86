"""What becomes of a missing path when there is no evidence for any repair."""

from ..spelling.candidates import MarkedPath
from ..spelling.escapes import decode, decode_all_layers
from ..spelling.legal import without_line_breaks
from ..spelling.marks import Mark, Meaning
from ..spelling.tokens import has_token, is_base64_token
from .request import Decision, Request
from .sender import is_browser


def guess(request: Request, candidate: str, why: str, *, is_behind_login: bool) -> Decision:
    """Decide about a candidate that the app cannot confirm, for the reason ``why``."""
    path, sender = request.path, request.sender
    if _has_stray_blank(path, is_behind_login):
        restored = path.with_lost_pluses()
        if restored is None or request.is_excluded(restored):
            return trim_or_slug(request, None)
        return _redirect_to_guess(request, restored, why)
    if any(_is_beside_an_encoded_space(path.text, mark) for mark in path.marks):
        return request.keep("missing", f"{why}, and a character beside %20 is real")
    candidate = _with_tokens_of(path.text, candidate)
    if candidate == path.text or _has_only_known_pluses(path):
        return request.keep("missing", f"{why}, and the plus is of a token or a known notation")
    if not is_browser(sender) and (sender.header("authorization") or path.has_only_pluses()):
        decision = request.keep("missing", f"{why}, and a program keeps its 404")
        decision.is_for_programs_only = True
        return decision
    return _redirect_to_guess(request, candidate, why)


def trim_or_slug(request: Request, slug: str | None) -> Decision:
    """Redirect without a probe: access rules in front of the app have to see these paths first."""
    if trimmed := request.trim():
        return request.redirect(trimmed, "no candidate was found, so the path is trimmed")
    if slug is not None:
        return request.redirect(slug, "no candidate was found, so the slug is tried")
    return request.keep("missing", "no candidate exists")


def _redirect_to_guess(request: Request, candidate: str, why: str) -> Decision:
    slug = request.redirected(candidate).slug_once_trimmed()
    # A missing candidate is sent on to its slug, and a slug such as "a+b" would be sent back here.
    if request.is_excluded(candidate) or (slug is not None and MarkedPath(slug).is_suspicious()):
        return trim_or_slug(request, request.slug())
    return request.redirect(candidate, f"{why}, so the likeliest repair is guessed")


def _has_stray_blank(path: MarkedPath, is_behind_login: bool) -> bool:
    """Tell whether the path has a blank that should be trimmed.

    Behind a login, no probe can show whether a line break inside a name was a space. It more often
    was, so it counts as one, unless it splits a token.
    """
    meanings = {mark.meaning for mark in path.marks if mark.may_be_trimmed}
    if meanings == {Meaning.LINE_BREAK} and is_behind_login:
        return has_token(without_line_breaks(decode_all_layers(path.text)))
    return bool(meanings)


def _is_beside_an_encoded_space(path: str, mark: Mark) -> bool:
    """Tell whether a plus or a rare space is in a segment whose spaces were encoded properly.

    A no-break space does not count, since editors put it in place of single spaces.
    """
    is_rare_space = mark.kind == "unicode" and not mark.spelling.endswith("%A0")
    if not (is_rare_space or mark.spelling in ("+", "%2B")):
        return False
    before, after = path[: mark.start].rpartition("/")[2], path[mark.end :].partition("/")[0]
    return "%20" in before or "%20" in after


def _with_tokens_of(path: str, candidate: str) -> str:
    """Undo what a candidate has changed in the Base64 tokens of a path."""
    segments = zip(path.split("/"), candidate.split("/"), strict=True)
    return "/".join(old if _is_token(old) else new for old, new in segments)


def _has_only_known_pluses(path: MarkedPath) -> bool:
    without_tokens = "/".join(each for each in path.text.split("/") if not _is_token(each))
    if without_tokens != path.text:
        path = MarkedPath(without_tokens)
    return path.has_only_known_pluses()


def _is_token(segment: str) -> bool:
    return is_base64_token(decode(segment))
