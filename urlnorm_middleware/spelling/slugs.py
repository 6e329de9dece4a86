"""The option ``slug``: the name under which a site stores a title that has spaces."""

import re
from collections.abc import Callable

from .candidates import MarkedPath
from .escapes import SLASH, decode, has_odd_segment
from .legal import escape_decoded, raw_text

Slug = str | Callable[[str], str]

_SLASH_OR_SPACE = re.compile(r"[/\\\s]")


def make_slug(path: MarkedPath, slug: Slug) -> str | None:
    """Return the path with a slug for each segment that has a space, if it is a safe target."""
    if path.has_blank_to_trim():
        return None
    sources = (candidate.path for candidate in path.candidates() if "%20" in candidate.path)
    source = path.text if "%20" in path.text else next(sources, path.text)
    pieces = re.split(f"({SLASH})", source)  # Segments and the slashes between them.
    slugs = {segment: _slug_of(segment, slug) for segment in pieces if "%20" in segment}
    if not all(slugs.values()) or has_slash_or_blank(*map(decode, slugs.values())):
        return None
    result = MarkedPath("".join(slugs.get(piece, piece) for piece in pieces))
    if has_odd_segment(result.text) or decode(result.text) == decode(path.text):
        return None
    # The result may be missing too, and be redirected to a slug of its own. Each has to be
    # simpler than the last, so that the redirects end.
    return result.text if _complexity(result) < _complexity(path) else None


def is_plainer(slug: str, path: MarkedPath) -> bool:
    """Tell whether a slug has fewer spaces and marks than a path, so that it cannot loop."""
    return len(MarkedPath(slug).marks) < len(path.marks) + path.text.count("%20")


def has_slash_or_blank(*segments: str) -> bool:
    if _SLASH_OR_SPACE.search("".join(segments)):
        return True
    return MarkedPath(_escape("/" + "/".join(segments))).has_blank_to_trim()


def _slug_of(segment: str, slug: Slug) -> str:
    if isinstance(slug, str):
        return segment.replace("%20", _escape(slug))
    made = slug(decode(segment))
    return _escape(made) if isinstance(made, str) else ""


def _escape(text: str) -> str:
    return escape_decoded(raw_text(text))


def _complexity(path: MarkedPath) -> tuple[bool, int, int]:
    return "%20" in path.text, len(path.marks), len(path.text)
