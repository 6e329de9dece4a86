"""Build the client and the ``Site`` for ``crawl`` and ``audit --site`` from their arguments."""

import re
from argparse import Namespace
from collections.abc import Sequence

import httpx

from ...core.rules import Rules
from ..errors import CannotRun
from ..site.consent import LOGIN_RISK
from ..site.live import LiveClient, parse_headers, parse_url, without_login
from ..site.logins import Logins
from ..site.site import Site
from ..site.urls import SiteURLs


def connect(
    texts: Sequence[str],
    arguments: Namespace,
    rules: Rules,
    other_names: Sequence[str] = (),
    excluded: Sequence[re.Pattern[str]] = (),
    delay: float = 0,
) -> tuple[LiveClient, Site, list[str]]:
    """Return the client, the site, and the URLs without user and password. Send no request."""
    headers = parse_headers(arguments.header)
    urls = [parse_url(text) for text in texts]
    starts = [str(without_login(url)) for url in urls]
    site_urls = SiteURLs(starts[0], other_names)
    # Requests look logins up by the normalized origin, in which 127.1 is 127.0.0.1.
    logins = Logins()
    for url in urls:
        logins.add(httpx.URL(site_urls.origin).copy_with(userinfo=url.userinfo), headers)
    if logins.has_login and not (arguments.allow_changes or arguments.follow_actions):
        raise CannotRun(f"a login needs --allow-changes: {LOGIN_RISK}")
    client = LiveClient(logins, arguments.concurrency, delay, arguments.timeout)
    site = Site(client, site_urls, rules, excluded, follows_actions=arguments.follow_actions)
    return client, site, starts
