"""What a visit means: states for links, and further links. It asks nothing and writes nothing."""

from typing import NamedTuple

from ..offline.masking import without_secrets
from ..offline.repairs import stays_on_page
from ..offline.verdicts import DEAD, Judgement
from ..site.addresses import path_of
from ..site.site import KEEPS_REDIRECTING
from .entries import Entry, Standing
from .links import LinkKind
from .sightings import Sightings, Suspicion, has_space
from .visit import Contents, Reply, ReplyKind, Visit

READ = Standing("read")


class Effect(NamedTuple):
    states: dict[str, Standing]
    """Of the link, and then of each target that its repair or its redirects led to."""
    header_links: dict[str, Sightings]
    """By the target whose answer has them. They include a redirect that has a turn of its own."""
    document: tuple[str, Contents] | None = None
    """With its target."""
    judgement: Judgement | None = None
    is_login_page: bool = False
    """True if the document is the login page that the link was sent to."""
    is_turned_away: bool = False
    """True if the link is dead or leads to another page, as all do once a crawl is locked out."""
    why_unanswered: str | None = None
    why_busy: str | None = None
    """Set if the site stayed busy for too long, so that the visit was broken off."""


def effect_of(entry: Entry, visit: Visit) -> Effect:
    if not visit.replies:
        states = {entry.link: _without_replies(visit)}
        why_unanswered = visit.failure if visit.is_unanswered else None
        return Effect(states, {}, judgement=visit.judgement, why_unanswered=why_unanswered)
    first, last = visit.replies[0], visit.replies[-1]
    states, last_standing = {entry.link: READ}, _last_standing(entry, visit)
    for reply in visit.replies:
        link = entry.link if reply.target == entry.target else reply.target
        states[link] = last_standing if reply is last else READ
    is_failed_file = last_standing.state == "failed" and entry.kind < LinkKind.PAGE
    if is_failed_file and len(states) > 1:  # Whether that counts depends on the link's own space.
        cause = f"it leads to {without_secrets(last.target)}: {last_standing.cause}"
        states[entry.link] = Standing("failed", cause)
    is_sent_to_login = visit.refusal is not None and last.kind in (
        ReplyKind.SERVED,
        ReplyKind.REDIRECT,
    )
    if is_sent_to_login:
        states[entry.link] = Standing("dead" if visit.is_missing else "refused", visit.refusal)
    end = last.target if last.destination is None else last.destination.link
    has_moved = first.target != end and not stays_on_page(path_of(first.target), path_of(end))
    gets_no_page = last.kind in (ReplyKind.NO_PAGE, ReplyKind.OTHER_SITE) and visit.refusal is None
    return Effect(
        states,
        {
            reply.target: _header_links(entry, reply, is_last=reply is last)
            for reply in visit.replies
        },
        document=None if visit.contents is None else (last.target, visit.contents),
        judgement=DEAD if _is_dead_with_a_space(entry, visit) else visit.judgement,
        is_login_page=is_sent_to_login,
        is_turned_away=has_moved or gets_no_page,
    )


def effect_of_unnamed_sitemap(entry: Entry, visit: Visit) -> Effect:
    """Nothing says that there is a sitemap at this address. If there is none, it gets no state."""
    is_sitemap = visit.contents is not None and not visit.contents.is_page
    if is_sitemap or visit.failure is not None:
        return effect_of(entry, visit)
    served = (reply for reply in visit.replies if reply.kind is ReplyKind.SERVED)
    return Effect({}, {reply.target: reply.header_links for reply in served})


def _without_replies(visit: Visit) -> Standing:
    if not visit.is_link:
        return Standing("dead")
    if visit.is_loop:
        return Standing("failed", KEEPS_REDIRECTING)
    if visit.failure is not None:
        return Standing("failed", visit.failure)
    return READ if visit.obstacle is None else Standing(visit.obstacle)


def _last_standing(entry: Entry, visit: Visit) -> Standing:
    kind, cause = visit.replies[-1].kind, visit.replies[-1].what_happened
    if visit.failure is not None:
        return Standing("failed", visit.failure, is_broken_document=True)
    if kind is ReplyKind.SERVED:
        return _standing_if_served(entry, visit)
    if kind is ReplyKind.REDIRECT:  # Where it leads has a state of its own.
        return READ
    if visit.refusal is not None:
        return Standing("refused", visit.refusal)
    if kind is ReplyKind.NO_PAGE:
        return Standing(visit.obstacle or "dead", cause)
    if kind is ReplyKind.ERROR:
        return Standing("failed", cause)
    # Files are often kept at another address. A page that is kept there has not been seen.
    if kind is ReplyKind.OTHER_ADDRESS and entry.kind >= LinkKind.PAGE:
        return Standing("failed", f"{cause}; start the crawl at that address")
    if entry.kind is LinkKind.START:
        return Standing("failed", f"{cause}, which is another site; start the crawl there")
    return Standing("read", cause)


def _standing_if_served(entry: Entry, visit: Visit) -> Standing:
    contents = visit.contents
    if contents is None:
        is_start = entry.kind is LinkKind.START
        return Standing("failed" if is_start else "read", "it has no links to read")
    if contents.problem is not None:
        return Standing("failed", contents.problem, is_broken_document=True)
    if entry.kind is LinkKind.SITEMAP and contents.is_page and len(visit.replies) == 1:
        return Standing("read", "it is a page")  # A catch-all route may answer for a sitemap.
    return READ


def _header_links(entry: Entry, reply: Reply, *, is_last: bool) -> Sightings:
    """A redirect that was followed is a link of its own only if it brings a fault of its own."""
    destination = reply.destination
    if destination is None:
        return reply.header_links
    brings_a_space = destination.suspicion is Suspicion.SPACE and entry.suspicion is Suspicion.NONE
    if is_last or brings_a_space or " " in destination.link:
        return (*reply.header_links, (destination, 1))
    return reply.header_links


def _is_dead_with_a_space(entry: Entry, visit: Visit) -> bool:
    if entry.is_guess or (visit.judgement and visit.judgement.canonical):
        return False
    has_no_page = visit.replies[-1].kind is ReplyKind.NO_PAGE and visit.refusal is None
    return (visit.is_missing or has_no_page) and has_space(entry.link)
