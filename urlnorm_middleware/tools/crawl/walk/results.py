"""The result of a request, and the statuses that its responses stand for. There is no I/O here."""

from collections.abc import Mapping
from typing import NamedTuple

from ....links import request_for
from ...offline.masking import without_secrets
from ...offline.repairs import likeliest_repair, stays_on_page
from ...offline.verdicts import DEAD, Judgement
from ...site.access import refusal_of
from ...site.pages import Page
from ...site.redirects import RedirectChain
from ...site.site import Site, SkipReason
from ...site.urls import path_of
from ..extract.documents import Document
from ..extract.links import Link, Links, Suspicion, has_space
from ..extract.places import LinkKind
from .requests import READ, QueuedRequest, Status


class Result(NamedTuple):
    """All that the crawl learns from one queued request. It holds no response body."""

    statuses: Mapping[str, Status]
    """For the request's URL, and then for each target that its repair or a redirect led to."""
    judgement: Judgement | None = None
    header_links: Mapping[str, Links] = {}
    """The links in the headers of each response, by that response's target."""
    document: Document | None = None
    """The parsed body of the last response."""
    is_served: bool = False
    """True if the last response has a status of 2xx."""
    is_login_page: bool = False
    """True if the request was redirected to a login page."""
    is_missing: bool = False
    """True if the policy's ``missing`` matches one of the responses, which may be a redirect."""
    may_be_lock_out: bool = False
    """True if the URL is dead or redirects to another page. A lockout can look like either."""
    failure: str | None = None
    """Why there was no usable response, or why parsing it raised an error."""
    has_no_response: bool = False
    """True if that failure is the network's or a gateway's."""
    is_site_busy: bool = False
    """True if the request was given up, because the site kept asking the crawl to slow down."""

    @property
    def links(self) -> list[Link]:
        """The links in the document and in all headers."""
        groups = self.document.links if self.document else (), *self.header_links.values()
        return [link for links in groups for link, _ in links]


def interpret(site: Site, request: QueuedRequest, chain: RedirectChain, result: Result) -> Result:
    """Add the statuses to a result that has only the judgement and the links so far."""
    kind, is_speculative, suspicion = request.purpose
    end, destination = chain.end, site.destination(chain.end)
    refusal, is_missing = None, False
    if result.failure is None:
        refusal = refusal_of(site, chain)
        if suspicion or len(chain.pages) > 1:  # For speed, skip this where it is not needed.
            is_missing = any(page.is_missing(site.rules) for page in chain.pages)
    has_no_page = not (end.is_served or end.location or refusal or end.is_error(site.rules))
    is_login_page = refusal is not None and (end.is_served or destination is not None)

    last_status = _status_of(site, request, chain, result, refusal)
    statuses = {request.url: READ}
    for page in chain.pages:
        url = request.url if page.target == request.target else page.target
        statuses[url] = last_status if page is end else READ
    if is_login_page:
        statuses[request.url] = Status("dead" if is_missing else "refused", refusal)
    elif last_status.state == "failed" and kind < LinkKind.PAGE and len(statuses) > 1:
        # Mark the link itself as failed too. A failed file is reported only if its URL has a space,
        # and the URL that it redirects to may have none.
        cause = f"it leads to {without_secrets(end.target)}: {last_status.cause}"
        statuses[request.url] = Status("failed", cause)

    judgement = result.judgement
    is_dead = (is_missing or has_no_page) and not is_speculative and not _has_repair(result)
    if is_dead and has_space(request.url):
        judgement = DEAD
    return result._replace(
        statuses=statuses,
        judgement=judgement,
        is_served=end.is_served,
        is_login_page=is_login_page,
        is_missing=is_missing,
        may_be_lock_out=has_no_page or _leaves_the_page(site, chain),
    )


def _status_of(
    site: Site, request: QueuedRequest, chain: RedirectChain, result: Result, refusal: str | None
) -> Status:
    """Return the status for the last response of a request."""
    end, kind = chain.end, request.purpose.kind
    if result.failure is not None:
        return Status("failed", result.failure, is_broken_document=True)
    if end.is_served:
        return _status_if_served(kind, chain, result.document)
    if site.destination(end) is not None:  # The destination gets a status of its own.
        return READ
    if refusal is not None:
        return Status("refused", refusal)
    if end.location:
        return _status_if_redirected_away(site, kind, end)
    if end.is_error(site.rules):
        return Status("failed", end.what_happened)
    skip_reason = None if _has_repair(result) else _reason_to_skip_likeliest_repair(site, request)
    return Status(skip_reason or "dead", end.what_happened)


def _status_if_served(kind: LinkKind, chain: RedirectChain, document: Document | None) -> Status:
    if document is None:
        return Status("failed" if kind is LinkKind.START else "read", "it has no links to read")
    if document.problem is not None:
        return Status("failed", document.problem, is_broken_document=True)
    if kind is LinkKind.SITEMAP and document.is_page and len(chain.pages) == 1:
        return Status("read", "it is a page")  # A catch-all route may answer for a sitemap.
    return READ


def _status_if_redirected_away(site: Site, kind: LinkKind, page: Page) -> Status:
    """Return the status for a redirect that leaves the crawled origin.

    That is normal, as for a file on a CDN. It is a failure for a start page, and for a page that
    only moves to another scheme or host of this site, since that page was not crawled.
    """
    if kind >= LinkKind.PAGE and site.changes_only_origin(page):
        return Status("failed", f"{page.what_happened}; start the crawl at that address")
    if kind is LinkKind.START:
        cause = f"{page.what_happened}, which is another site; start the crawl there"
        return Status("failed", cause)
    return Status("read", page.what_happened)


def _reason_to_skip_likeliest_repair(site: Site, request: QueuedRequest) -> SkipReason | None:
    """A mangled link is not called dead if the crawl was not allowed to try its repair."""
    if not request.is_judged or request.purpose.suspicion is not Suspicion.MANGLED:
        return None
    _, mark, query = request.target.partition("?")
    path = likeliest_repair(request_for(request.target, site.rules))
    return None if path is None else site.skip_reason(path + mark + query)


def _has_repair(result: Result) -> bool:
    return result.judgement is not None and result.judgement.canonical is not None


def _leaves_the_page(site: Site, chain: RedirectChain) -> bool:
    """Tell whether the redirects lead to another page or another site."""
    end, destination = chain.end, site.destination(chain.end)
    if end.location and destination is None and not site.changes_only_origin(end):
        return True
    last = destination or end.target
    return last != chain.start.target and not stays_on_page(chain.start.path, path_of(last))
