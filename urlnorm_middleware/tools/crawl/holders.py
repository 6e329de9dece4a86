"""What is known of the pages that a baseline names as holding its links."""

from collections.abc import Iterable, Set
from typing import NamedTuple

from ..offline.repairs import stays_on_page
from ..site.addresses import path_of, target_of
from ..site.site import Site
from .baseline_file import key_of
from .effect import effect_of
from .entries import Entry, Standing, Turn
from .links import LinkKind
from .sightings import Sightings
from .suspects import path_of_finding
from .visit import ReplyKind, Visit, Visitor

_LEFT_OUT = ("excluded", "robots", "logout", "action")


class Holder(NamedTuple):
    faults: Set[str] | None = None
    """The keys of its links that may be faults. ``None`` unless it was read or is gone."""
    why_hidden: str | None = None
    """Set if the site has kept it from the crawl."""
    is_refused: bool = False


def keys_of(links: Iterable[str]) -> set[str]:
    """A finding may have a link's query, or only its path."""
    return {key_of(each) for link in links for each in (link, path_of_finding(link))}


def holder_by_state(standing: Standing | None) -> Holder | None:
    """For a page that the crawl has not read. ``None`` if it takes a request to tell."""
    if standing is None or standing.state in ("read", "similar"):  # "read" may be a redirect.
        return None
    if standing.state in _LEFT_OUT:
        return Holder()
    if standing.state == "dead":
        return Holder(faults=set())
    return Holder(why_hidden=standing.cause, is_refused=standing.state == "refused")


async def ask_holder(site: Site, page: str) -> Holder:
    """Request a page once. Its links are not followed, so one that still stands is not fixed."""
    target = target_of(site.addresses.resolve(site.origin, page) or "//")
    if target.startswith("//") or site.obstacle(target):
        return Holder()
    entry = Entry(target, LinkKind.SITEMAP)  # That is read in any format.
    visit = await Visitor(site).visit(Turn(entry, wants_words=False, was_read=lambda target: False))
    if visit.is_missing:
        return Holder(faults=set())
    for standing in effect_of(entry, visit).states.values():
        if holder := holder_by_state(standing):
            return holder
    if _is_turned_away(visit):
        return Holder()
    links: list[Sightings] = [visit.contents.links] if visit.contents else []
    links += [reply.header_links for reply in visit.replies]
    moved_to = [reply.destination.link for reply in visit.replies if reply.destination]
    return Holder(keys_of([*moved_to, *(each.link for some in links for each, _ in some)]))


def _is_turned_away(visit: Visit) -> bool:
    """A page that has not moved for good may send only strangers elsewhere."""
    first, last = visit.replies[0], visit.replies[-1]
    if last.kind is ReplyKind.SERVED and stays_on_page(path_of(first.target), path_of(last.target)):
        return False
    unserved = [reply for reply in visit.replies if reply.kind is not ReplyKind.SERVED]
    return not all(reply.is_permanent for reply in unserved)
