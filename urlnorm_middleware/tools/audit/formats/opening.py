"""Open an input as text, whatever its compression and encoding."""

import codecs
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from io import BufferedReader, RawIOBase, StringIO, TextIOWrapper
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZipFile

import chardet
from xopen import xopen

from ...errors import CannotRun
from . import workbooks
from .input_file import MAX_LINE, InputFile

MAX_UNPACKED_BYTES = 2**30

_SAMPLE_BYTES = 2**20
_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be cp1252"
_ZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}

_Opened = Iterator[tuple[InputFile, Iterator[str]]]


def open_input(file: InputFile) -> _Opened:
    """Yield a file, or each sheet or member, with its lines. A long line comes in chunks."""
    is_stdin = file.name == "-"
    if is_stdin and sys.stdin is None:
        raise CannotRun("standard input is closed")
    with ExitStack() as stack, _errors_as_messages(file):
        stream = sys.stdin.buffer if is_stdin else stack.enter_context(open(file.name, "rb"))
        yield from _Unpacker().open(file, stream)


@contextmanager
def _errors_as_messages(file: InputFile) -> Iterator[None]:
    try:
        yield
    except CannotRun:
        raise
    except Exception as error:  # Each format's library has errors of its own.
        cause = getattr(error, "strerror", "") or error
        raise CannotRun(f"cannot read {file.name}: {cause}") from None


class _Unpacker:
    """Opens nested archives, and limits their total size."""

    _unpacked_bytes = 0

    def open(self, file: InputFile, stream: Any) -> _Opened:
        stream = BufferedReader(_FullReads(file, stream))
        if not stream.peek().startswith((_ZIP, _OLD_WORKBOOK)):
            yield file, _read_chunks(file, stream)
            return
        with TemporaryFile() as copy:  # Zips and workbooks need seek(), which pipes lack.
            is_zip = stream.peek().startswith(_ZIP)
            shutil.copyfileobj(stream, copy)
            yield from self._open_zip(file, copy) if is_zip else _sheets_of(file, copy, copy.tell())

    def _open_zip(self, file: InputFile, stream: IO[bytes]) -> _Opened:
        with ZipFile(stream) as archive:
            members = [each for each in archive.infolist() if not each.is_dir()]
            size = sum(each.file_size for each in members)
            self._unpacked_bytes += size
            if self._unpacked_bytes > MAX_UNPACKED_BYTES:
                raise CannotRun(f"{file.name} unpacks to over 1 GiB; unpack it, or save it as CSV")
            if broken := archive.testzip():  # This also checks each member's stated size.
                raise CannotRun(f"cannot read {file.name}: {broken} in it is broken")
            if _WORKBOOK_MEMBERS.intersection(archive.namelist()):
                yield from _sheets_of(file, stream, size)
                return
            for member in members:
                with archive.open(member) as content:
                    yield from self.open(file.part(member.filename), content)


def _sheets_of(file: InputFile, stream: IO[bytes], size: int) -> _Opened:
    stream.flush()
    os.lseek(stream.fileno(), 0, os.SEEK_SET)  # Python's own seek() may only move in its buffer.
    # -P keeps the script's folder off the import path, where its files could hide other modules.
    command = [sys.executable, "-P", workbooks.__file__, str(size)]
    child = subprocess.run(command, stdin=stream, capture_output=True)
    if child.returncode:
        cause = child.stderr.decode(errors="replace").partition("\n")[0] or "out of memory"
        advice = "delete any stray cell far from the data, or save the data as CSV"
        raise CannotRun(f"cannot read {file.name}: {cause}; {advice}")
    for name, text in json.loads(child.stdout):
        yield file.part(name), StringIO(text, newline=None)


def _read_chunks(file: InputFile, stream: IO[bytes]) -> Iterator[str]:
    with _errors_as_messages(file), xopen(stream, "rb", threads=0) as unpacked:
        content = BufferedReader(_FullReads(file, unpacked), _SAMPLE_BYTES)
        # If the sample is plain ASCII, the rest is most likely UTF-8.
        if not (sample := content.peek()).isascii() or b"\0" in sample:
            found = chardet.detect(
                sample, max_bytes=len(sample), include_encodings=_ENCODINGS.split()
            )
            file.encoding = codecs.lookup(found["encoding"] or "utf-8").name
        read_line = TextIOWrapper(content, file.encoding, file.error_handler()).readline
        yield from iter(partial(read_line, MAX_LINE + 1), "")


class _FullReads(RawIOBase):
    """Wraps a stream so that each read fills its buffer, and truncated data ends without an error.

    It also hides the file's name, so that xopen detects compression by content, not by extension.
    """

    def __init__(self, file: InputFile, stream: Any) -> None:
        self._file = file
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = 0
        try:
            # Read in small steps, since the data of the read that fails is lost.
            while chunk := self._stream.read1(min(len(buffer) - size, 8192)):
                buffer[size : size + len(chunk)] = chunk
                size += len(chunk)
        except EOFError:
            self._file.add_problem("the packed data is cut off")
        return size
