"""Read a page's canonical link, and tell whether it is a repair of the request."""

import re
from collections.abc import Iterator
from urllib.parse import unquote, urljoin, urlsplit

from ..spelling.candidates import Repair
from ..spelling.escapes import decode, decode_bytes
from ..spelling.legal import as_a_browser_reads, escape_path, without_line_breaks
from ..spelling.matching import match_repair
from ..spelling.slugs import is_plainer
from .request import Request
from .response import Response
from .target import MAX_LENGTH

# RFC 8288 §3
_PARAMETER = re.compile(r'\s*+;\s*+([^\s;,=]*+)\s*+(?:=\s*+("(?:[^"\\]|\\.)*+"|[^;,]*+))?')
_LINK = re.compile(f"<([^<>]*+)>((?:{_PARAMETER.pattern})*+)")


def header_links(response: Response) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each link of the ``Link`` headers, with its parameters in lower case."""
    for link in _LINK.finditer(",".join(response.values("link"))):
        pairs = reversed(_PARAMETER.findall(link[2].lower()))  # The first of a name counts.
        yield link[1], {name: value.strip('"') for name, value in pairs}


def link_in_headers(response: Response) -> str | None:
    for link, parameters in header_links(response):
        # With an anchor, the link speaks of another resource.
        if "canonical" in parameters.get("rel", "").split() and "anchor" not in parameters:
            return link
    return None


def named_address(request: Request, link: str) -> Repair | None:
    """Return the path of a link, given as raw text, if it is the request's repair or its slug."""
    if is_copy_with_blanks(request, link):
        return None
    for path in _paths_below_mount(request, link):
        repair = match_repair(request.path, path)
        if repair and not request.is_excluded(path):
            return repair
        slug = request.slug_once_trimmed()
        if slug and decode(slug) == decode(path) and is_plainer(slug, request.path):
            return Repair(slug, only_makes_spaces=False)
    return None


def is_copy_with_blanks(request: Request, link: str) -> bool:
    """Tell whether a canonical link is only the request's decoded path, stray blanks included.

    A template prints such a link from Django's ``request.path`` or Starlette's ``request.url``. A
    browser would drop the blanks, but the link names this page and not the trimmed path.
    """
    path = decode_bytes(request.target.path)
    if as_a_browser_reads(path) == path:
        return False
    # The link may have its other characters escaped, or not.
    copy, written = (decode_bytes(escape_path(each)) for each in (path, link))
    return without_line_breaks(copy) in without_line_breaks(written)


def is_decoded_copy(request: Request, path: str) -> bool:
    """Tell whether a page would link to ``path`` by printing the request's path unescaped."""
    return decode(path) == unquote(decode(request.target.path))


def _paths_below_mount(request: Request, link: str) -> Iterator[str]:
    try:
        url = urljoin(request.mount + request.target.path, as_a_browser_reads(link))
        address = escape_path(urlsplit(url).path)
    except ValueError:
        return
    if len(address) > MAX_LENGTH:
        return
    # The app may know the public mount, or only the server's.
    for mount in dict.fromkeys([request.mount, request.target.mount]):
        head = "/".join(address.split("/")[: mount.count("/") + 1])
        if decode(head) == decode(mount):
            yield address.removeprefix(head)
