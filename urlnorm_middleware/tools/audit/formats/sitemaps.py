"""Read the URLs of a sitemap, with the crawl's reader."""

from collections.abc import Iterator

from ....coroutines import run_sync
from ...crawl.extract.documents import MAX_SITEMAP_BYTES
from ...crawl.extract.parsing import Deadline
from ...crawl.extract.places import SITEMAP_ENTRY, LinkKind
from ...crawl.extract.xml import parse_xml
from ...errors import CannotRun
from ...site.failures import Unreadable
from .fields import Hit, format_note
from .input_file import InputFile
from .tables import read_url


def read_sitemap(file: InputFile, chunks: Iterator[str]) -> Iterator[Hit | None]:
    file.add_note(format_note("a sitemap", "<loc>", None))
    text, size = [], 0
    for chunk in chunks:
        text.append(chunk)
        size += len(chunk)
        if size > MAX_SITEMAP_BYTES:
            raise CannotRun(f"{file.name} has over 50 MiB, which no sitemap may; split it")
    # Restore the file's original encoding, since the XML declaration may name it.
    body = "".join(text).lstrip().encode(file.encoding)
    try:
        document = run_sync(parse_xml(body, Deadline(_no_deadline), None))
    except Unreadable as error:
        raise CannotRun(f"cannot read {file.name}: {error}") from None
    if not (document and document.links):
        file.unread.check_skipped("".join(text))
    if document and document.problem:
        file.add_problem(document.problem)
    for url, place in document.links if document else ():
        if place.kind is LinkKind.SITEMAP:
            raise CannotRun(f"{file.name} is an index: give the sitemaps that it lists")
        if place is SITEMAP_ENTRY:
            yield read_url(file, url)


async def _no_deadline(seconds_worked: float) -> None:
    pass
