"""Read the URLs of a sitemap, with the crawl's reader."""

from collections.abc import Iterator

from ....coroutines import run_sync
from ...crawl.links import LISTED_PAGE, Deadline, LinkKind
from ...crawl.readers import MAX_SITEMAP_BYTES
from ...crawl.readers.xml import read_xml
from ...errors import CannotRun
from ...site.failures import Unreadable
from .fields import Hit, describe
from .input_file import InputFile
from .tables import read_url


def read_sitemap(file: InputFile, pieces: Iterator[str]) -> Iterator[Hit | None]:
    file.note(describe("a sitemap", "<loc>", None))
    text, size = [], 0
    for piece in pieces:
        text.append(piece)
        size += len(piece)
        if size > MAX_SITEMAP_BYTES:
            raise CannotRun(f"{file.name} has over 50 MiB, which no sitemap may; split it")
    body = "".join(text).lstrip().encode(file.encoding)  # It may declare another encoding.
    try:
        document = run_sync(read_xml(body, Deadline(_go_on), None))
    except Unreadable as error:
        raise CannotRun(f"cannot read {file.name}: {error}") from None
    if not (document and document.links):
        file.unread.check_skipped("".join(text))
    if document and document.problem:
        file.notice_loss(document.problem)
    for url, place in document.links if document else ():
        if place.kind is LinkKind.SITEMAP:
            raise CannotRun(f"{file.name} is an index: give the sitemaps that it lists")
        if place is LISTED_PAGE:
            yield read_url(file, url)


async def _go_on(seconds_worked: float) -> None:
    pass
