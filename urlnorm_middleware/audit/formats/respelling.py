"""Some logs do not hold a path as it was sent. Tell which, and undo what their writers did."""

from collections.abc import Iterable

from ...errors import CannotRun
from ...spelling.legal import escape_decoded, raw_text
from .fields import Source, is_served, words


def note_names(source: Source, names: Iterable[str]) -> None:
    """Learn what the names of a file's columns or keys say about its writer."""
    for name in map(words, names):
        if name in ("sc win32 status", "s sitename"):
            raise refusal_of_iis(source)
        source.is_encoded_again |= name.startswith(("x edge ", "x host header"))  # CloudFront
        source.may_be_encoded_again |= name == "cs uri stem"


def settle(source: Source, hits: Iterable[tuple[str, int | None]]) -> None:
    """Let the paths tell where the names do not, by how the file spells most of its spaces."""
    literal = once = twice = 0
    for path, status in hits:
        literal += " " in path and status not in (None, 400)  # Servers refuse a literal space.
        once += "%20" in path and is_served(status)
        twice += "%25" in path and is_served(status)
    source.is_decoded |= source.is_log and literal > once
    source.is_encoded_again |= source.may_be_encoded_again and twice > once
    if source.is_encoded_again:
        source.note("its writer encodes paths once more, as CloudFront does; that is undone")
    elif source.is_decoded:
        source.note("each path is decoded, so it is encoded again; %2B looks like +")


def as_sent(source: Source, path: str, referrer: str) -> tuple[str, str]:
    if source.is_encoded_again:
        return path.replace("%25", "%"), referrer.replace("%25", "%")
    return escape_decoded(raw_text(path)) if source.is_decoded else path.partition("#")[0], referrer


def refusal_of_iis(source: Source) -> CannotRun:
    return CannotRun(
        f"{source.name} is a log of IIS, which writes a space as +, so that the two cannot be "
        "told apart. Use the log of a proxy or of the app, or a crawler's export."
    )
