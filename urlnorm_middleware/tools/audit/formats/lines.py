"""Read a file as lines of text, however it was compressed and encoded."""

import codecs
import gzip
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from io import TextIOWrapper
from typing import Any

from ...errors import CannotRun
from .input_file import InputFile

MAX_LINE = 1024 * 1024
INVALID_BYTE = re.compile("[\udc80-\udcff]")

_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",  # Before UTF-16, whose mark it starts with.
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a workbook; unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save it as CSV",
    b"BZh": "compressed with bzip2; unpack it first",
    b"\xfd7zXZ": "compressed with xz; unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it first",
}


def read_pieces(file: InputFile) -> Iterator[str]:
    """Yield the lines of a file, or of standard input for ``-``, and overlong ones in pieces.

    Bytes that are not UTF-8 come as surrogates (PEP 383): what they mean depends on the format.
    """
    name = file.name
    if name == "-" and sys.stdin is None:
        raise CannotRun("standard input is closed")
    try:
        with ExitStack() as stack:
            stream: Any = sys.stdin.buffer if name == "-" else stack.enter_context(open(name, "rb"))
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = gzip.open(stream)  # noqa: SIM115
            encoding = _encoding(stream.peek(8), name)
            errors = "surrogateescape" if encoding == "utf-8-sig" else "replace"
            read_line = stack.enter_context(TextIOWrapper(stream, encoding, errors)).readline
            while line := read_line(MAX_LINE + 1):
                yield line
    except EOFError:
        file.notice_loss("the gzip data is cut off")
        yield "(cut off)"  # This counts as one unreadable line.
    except (OSError, zlib.error) as error:
        raise CannotRun(f"cannot read {name}: {getattr(error, 'strerror', '') or error}") from None


def whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    """Put an unreadable line in the place of each that is too long."""
    rest = iter(pieces)
    for piece in rest:
        if len(piece) > MAX_LINE and not piece.endswith("\n"):
            next((each for each in rest if each.endswith("\n")), None)
            piece = "(too long)\n"
        yield piece


def as_typed(line: str) -> str:
    """What is not UTF-8 in a table or a list was most likely saved by a Windows program."""
    if line.isascii() or not INVALID_BYTE.search(line):
        return line
    return line.encode("utf-8", "surrogateescape").decode("cp1252", "replace")


def _encoding(start: bytes, name: str) -> str:
    for magic, what in _NOT_TEXT.items():
        if start.startswith(magic):
            raise CannotRun(f"{name} is {what}")
    for mark, encoding in _ENCODINGS.items():
        if start.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero bytes of ASCII characters.
    zeros = [byte == 0 for byte in start[:4]]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False, True, False] else "utf-8-sig"
