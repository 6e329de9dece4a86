"""A link that looks like an action is not requested."""

from tests.tools.crawl.sites.parts import (
    BAD,
    case,
    linking,
    page,
    site,
)


@case(1, BAD)
def a_name_only_ends_like_a_logout():
    return site(linking("/parts/analog-out") | {"/parts/analog-out": page("/tags/New+York")})
