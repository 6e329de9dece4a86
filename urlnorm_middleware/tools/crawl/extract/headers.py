"""The links in the headers ``Link`` and ``Refresh``."""

import re
from collections.abc import Iterator

from ....core.address import header_links
from ....core.response import Response
from ...offline.readable import from_raw_text
from .places import LinkKind, RawLink, kind_by_rel, place_of

# The HTML Standard: "shared declarative refresh steps".
_REFRESH = re.compile(
    r"""\s*+[\d.]++\s*+[;,]?\s*+(?:url\s*+=\s*+)?(['"]?)(.*)""", re.A | re.I | re.S
)


def links_in_headers(response: Response) -> Iterator[RawLink]:
    for text, parameters in header_links(response):
        yield from_raw_text(text), place_of("Link header", kind_by_rel(parameters.get("rel", "")))
    for value in response.values("refresh"):
        yield from links_in_refresh(from_raw_text(value), "Refresh header")


def links_in_refresh(content: str, label: str) -> Iterator[RawLink]:
    if found := _REFRESH.match(content):
        quote, text = found.groups()
        if quote:
            text = text.partition(quote)[0]
        yield text, place_of(label, LinkKind.PAGE)
