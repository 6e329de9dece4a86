"""Detect that a site denies access: by 401 or 403, by a login redirect, or by a lockout."""

import re
from collections.abc import Iterable

from turbohtml import tokenize

from ...core.head import is_html
from ..offline.masking import without_secrets
from ..offline.repairs import stays_on_page
from .failures import Stopped, Unreadable
from .pages import REFUSALS, Page, no_body
from .redirects import RedirectChain
from .site import Site
from .urls import path_of, target_of

_LOGIN_WORD = re.compile(
    r"(?:log|sign)[-_]?[io]n(?![a-z])|auth(?:entic|ori[sz]|(?![a-z]))|session", re.IGNORECASE
)
_LOGIN_PATH = re.compile(r"[^?]*/(?:log|sign)[-_]?in(?:\.\w+)?/?(?:\?|\Z)", re.IGNORECASE)
# A return URL: a query value that is a path or a URL, as in "/login?next=/page/7".
RETURN_URL = re.compile(r"=(?:/|%2F|https?(?::|%3A))", re.IGNORECASE)


def refusal_of(site: Site, chain: RedirectChain) -> str | None:
    """Describe how the site denied access to a link, or return ``None`` if it did not.

    The chain's last page must have its body, which is searched for a login form.
    """
    start, end = chain.start, chain.end
    if end.response.status in REFUSALS:
        return None if end.is_missing(site.rules) else end.what_happened
    if end.location:
        return _refusal_by_location(site, chain)
    if end.is_served and not stays_on_page(start.path, end.path) and _is_login_page(end):
        return f"it redirects to the login page {end.path}"
    return None


def may_be_login_page(target: str) -> bool:
    """Tell whether a target has a word such as "login" or "auth", or a return URL."""
    return bool(_LOGIN_WORD.search(target) or RETURN_URL.search(target.partition("?")[2]))


async def find_lock_out(site: Site, served_before: Iterable[str]) -> str | None:
    """Request pages again that were served before, and describe the first that no longer is.

    A firewall or an expired session locks the client out of all pages. A members' area refuses
    only some, and is no lockout.
    """
    for target in served_before:
        shown = without_secrets(target)
        try:
            page = await site.get(target, no_body)
        except Unreadable as error:
            raise Stopped(f"{shown} could not be requested again: {error}") from None
        if not page.is_served:
            return f"{shown} was served at first, but now {page.what_happened}"
    return None


def _refusal_by_location(site: Site, chain: RedirectChain) -> str | None:
    """Describe a redirect that was not followed, if its URL looks like that of a login page."""
    end = chain.end
    destination = site.destination(end)
    if destination is None:
        location = (end.location or "").partition("?")[0]
        is_login = _LOGIN_WORD.search(location) and not site.changes_only_origin(end)
        return end.what_happened if is_login else None
    path = path_of(destination)
    if stays_on_page(chain.start.path, path) or not site.skip_reason(target_of(destination)):
        return None
    return f"it redirects to {path}" if _LOGIN_WORD.search(destination) else None


def _is_login_page(page: Page) -> bool:
    """Tell whether a page has a path like ``/login``, or a login-like URL and a password field.

    The field alone is not enough: many sites have one in every page's header. A page named
    ``/login`` needs none, since it may ask for a mail address first.
    """
    if _LOGIN_PATH.match(page.target):
        return True
    return may_be_login_page(page.target) and _has_password_field(page)


def _has_password_field(page: Page) -> bool:
    if not is_html(page.response):
        return False
    inputs = (token for token in tokenize(page.body.decode("latin-1")) if token.tag == "input")
    return any((each.attr("type") or "").lower() == "password" for each in inputs)
