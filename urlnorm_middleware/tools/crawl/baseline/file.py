"""The file that lists a site's known findings. It belongs to its user, who edits and commits it.

A line is a path, and the page that holds the link: ``/wiki/New+York <- /members/``. The page may be
left out. Version 1 of the format had none, so its files are read as they are.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterable
from hashlib import sha256
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from ....spelling.legal import raw_text
from ...offline.masking import MASK, without_tokens
from ...site.urls import is_malformed
from ..options import Options
from ..report.text import as_text

_BYTE_ORDER_MARK = "\ufeff"
_ARROW = re.compile(r"<-[ \t]*+(?=/)")
_ESCAPE = re.compile("%([0-9A-Fa-f]{2})")
# For these characters, the escape and the character itself make different links.
_SIGNIFICANT_CHARACTERS = " +%/?#&="
_SIGN_OF_A_FINDING = re.compile(r"[ +%]|[^ -~]|\*\*\*")


class KnownLink(NamedTuple):
    path: str
    page: str | None


class BaselineFile:
    def __init__(self, name: str | os.PathLike[str], options: Options) -> None:
        """Raise ``ValueError`` if the file cannot be used."""
        self.path = Path(name)
        self._options = options
        self._text = ""
        self.links: list[KnownLink] = []
        self.read()
        folder = os.path.dirname(os.path.realpath(name))
        if options.updates_baseline and not os.access(folder, os.W_OK):
            raise self._error("cannot be written: its folder is missing or read-only")

    def read(self) -> None:
        self._text = self._read_text()
        links = [_link_in(line) for line in _lines(self._text)]
        for number, link in enumerate(links, 1):
            if link and not (link.path.startswith("/") or is_malformed(link.path)):
                raise self._error(f"has no path in line {number}; start it with / or with #")
        self.links = list(filter(None, links))
        # Do not overwrite a file such as .gitignore, whose lines are paths too.
        is_another_file = not any(_SIGN_OF_A_FINDING.search(link.path) for link in self.links)
        if self._options.updates_baseline and self.links and is_another_file:
            raise self._error(
                "lists no link with a space, so it may be another file; name a new one"
            )

    def update(
        self, change: Callable[[KnownLink], KnownLink | None], new: Iterable[KnownLink]
    ) -> None:
        """Change or drop each link, and add the new ones. All else stays as the user wrote it."""
        line_break = "\r\n" if "\r\n" in self._text else "\n"
        lines = []
        for line in _lines(self._text):
            link = _link_in(line)
            changed = link and change(link)
            if changed == link:
                lines.append(line)
            elif changed:
                indent = line[: len(line) - len(line.lstrip())]
                lines.append(indent + _line_for(changed) + line_break)
        added = [line + line_break for line in sorted(map(_line_for, new))]
        if added and lines and not lines[-1].endswith(("\r", "\n")):
            lines[-1] += line_break
        mark = _BYTE_ORDER_MARK if self._text.startswith(_BYTE_ORDER_MARK) else ""
        self._write(mark + "".join(lines + added))

    def _read_text(self) -> str:
        try:
            text = self.path.read_bytes().decode()
        except FileNotFoundError:
            if self._options.updates_baseline:
                return ""
            hint = self._options.hints.update
            raise self._error(f"does not exist; to make it, {hint}") from None
        except OSError as error:
            raise self._error(f"cannot be read: {error.strerror}") from None
        except UnicodeDecodeError:
            text = None
        if text is None or "\0" in text:  # UTF-16 can pass as UTF-8, but has zero bytes.
            raise self._error("is not UTF-8 text; save it as that")
        return text

    def _write(self, text: str) -> None:
        """Replace the file atomically, so that a crash cannot leave half of it."""
        file = self.path.resolve()  # Write to a symbolic link's target, and keep the link.
        draft = file.with_name(f".{file.name}.{os.getpid()}")
        try:
            with draft.open("wb") as stream:
                stream.write(text.encode())
                stream.flush()
                os.fsync(stream.fileno())
            if file.exists():
                shutil.copymode(file, draft)
            draft.replace(file)
        except OSError as error:
            raise self._error(f"cannot be written, and is unchanged: {error.strerror}") from None
        finally:
            draft.unlink(missing_ok=True)

    def _error(self, what: str) -> ValueError:
        return ValueError(f"the baseline {self.path} {what}")


def path_for_line(path: str) -> str:
    """Return a finding's path as a line stores it. The file is committed, so it gets no token.

    A segment with a token becomes ``***`` and four digits of its hash, which tell two such links
    apart but are too few to reveal the token.
    """

    def mask(segment: str) -> str:
        return MASK + sha256(page_key(segment).encode()).hexdigest()[:4]

    return without_tokens(path, mask)


def key_of(path: str) -> str:
    """Return the key by which a line and a finding are matched."""
    return page_key(path_for_line(path))


def page_key(url: str) -> str:
    """Return the key for comparing URLs: ``ö`` equals ``%C3%B6``, but ``+`` is not ``%20``."""
    return _ESCAPE.sub(_decode_unless_significant, raw_text(url))


def _decode_unless_significant(escape: re.Match[str]) -> str:
    byte = chr(int(escape[1], 16))
    return escape[0].upper() if byte in _SIGNIFICANT_CHARACTERS else byte


def _lines(text: str) -> list[str]:
    """Return the lines with their line breaks. ``splitlines`` would also split at a form feed."""
    return StringIO(text.removeprefix(_BYTE_ORDER_MARK), newline="").readlines()


def _link_in(line: str) -> KnownLink | None:
    text = line.strip()
    if not text or text.startswith("#"):
        return None
    path, *page = _ARROW.split(text, 1)
    return KnownLink(path.rstrip().removesuffix("#"), page[0] if page else None)


def _line_for(link: KnownLink) -> str:
    """Format a line. Reading strips blanks, so a path that ends in a space gets a ``#``."""
    path = link.path.replace("<", "%3C")
    line = f"{path}#" if path.endswith((" ", "#")) else path
    return as_text(f"{line} <- {link.page}" if link.page else line)
