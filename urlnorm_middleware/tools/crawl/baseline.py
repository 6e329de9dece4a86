"""The file that lists a site's known findings. It belongs to its user, who edits and commits it."""

import os
import re
import shutil
from collections.abc import Iterable, Set
from dataclasses import replace
from io import StringIO
from pathlib import Path

from ...spelling.legal import raw_text
from ...spelling.secrets import without_secrets
from ..site.addresses import is_malformed
from .options import Options
from .report import Report, as_text

_BYTE_ORDER_MARK = "\ufeff"
_ESCAPE = re.compile("%([0-9A-Fa-f]{2})")
# With one of these, a link that has the escape is another than the one that has the character.
_TELLING_CHARACTERS = " +%/?#&="


class Baseline:
    def __init__(self, name: str | os.PathLike[str], options: Options) -> None:
        """Raise ``ValueError`` if the file cannot be used."""
        self._file = Path(name)
        self._ways_out = options.ways_out
        self._updates = options.updates_baseline
        self._text = self._read()
        if self._updates and not os.access(os.path.dirname(os.path.realpath(name)), os.W_OK):
            raise self._error("cannot be written: its folder is missing or read-only")

    def apply(self, report: Report, not_known_to_be_right: Set[str]) -> Report:
        """Return the report without the known findings, and update the file if that was asked."""
        if self._updates:
            self._text = self._read()  # Its user may have edited it during the crawl.
        listed = {_key(path): path for path in filter(None, map(_path_in, _lines(self._text)))}
        found = sorted({finding.path for finding in report.findings})
        still_there = set(map(_key, not_known_to_be_right))
        gone = {key: path for key, path in listed.items() if key not in still_there}
        fixed = {} if report.problems else gone
        remarks = [f"fixed: {path}" for path in fixed.values()]
        if self._updates and report.problems:
            remarks.append(f"{self._file} is not updated, since the crawl is not complete")
        elif self._updates:
            new = {_key(path): path for path in found if _key(path) not in listed}
            self._write(_updated(self._text, fixed.keys(), new.values()))
            listed |= new
            remarks.append(f"{self._file} is updated: {len(new):,} added, {len(fixed):,} dropped")
        elif fixed:
            remarks.append(f"to drop what is fixed from {self._file}, {self._ways_out.update}")
        return replace(
            report,
            findings=[each for each in report.findings if _key(each.path) not in listed],
            known=[path for path in found if _key(path) in listed],
            fixed=list(fixed.values()),
            remarks=report.remarks + remarks,
        )

    def _read(self) -> str:
        try:
            text = self._file.read_bytes().decode()
        except FileNotFoundError:
            if self._updates:
                return ""
            raise self._error(f"does not exist; to make it, {self._ways_out.update}") from None
        except OSError as error:
            raise self._error(f"cannot be read: {error.strerror}") from None
        except UnicodeDecodeError:
            text = None
        if text is None or "\0" in text:  # UTF-16 can be valid UTF-8.
            raise self._error("is not UTF-8 text; save it as that")
        # An update would drop every line of a file that was named by mistake.
        for number, path in enumerate(map(_path_in, _lines(text)), 1):
            if path and not (path.startswith("/") or is_malformed(path)):
                raise self._error(f"has no path in line {number}; start it with / or with #")
        return text

    def _write(self, text: str) -> None:
        """Replace the file in one step, so that it is whole whatever happens."""
        file = self._file.resolve()  # A symbolic link is to stay one.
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
        return ValueError(f"the baseline {self._file} {what}")


def _lines(text: str) -> list[str]:
    """Each keeps its line break. ``splitlines`` would also split at what a comment may hold."""
    return StringIO(text.removeprefix(_BYTE_ORDER_MARK), newline="").readlines()


def _path_in(line: str) -> str | None:
    text = line.strip()
    return None if not text or text.startswith("#") else text.removesuffix("#")


def _line_for(path: str) -> str:
    """Blanks around a line do not count, so a ``#`` keeps a space at the end of a path."""
    return as_text(f"{path}#" if path.endswith((" ", "#")) else path)


def _key(path: str) -> str:
    """Return the same for a letter and its escape, but not for two spellings of a space."""
    return _ESCAPE.sub(_byte_unless_telling, raw_text(without_secrets(path)))


def _byte_unless_telling(escape: re.Match[str]) -> str:
    byte = chr(int(escape[1], 16))
    return escape[0].upper() if byte in _TELLING_CHARACTERS else byte


def _updated(text: str, fixed_keys: Set[str], new: Iterable[str]) -> str:
    line_break = "\r\n" if "\r\n" in text else "\n"
    lines = [line for line in _lines(text) if _key(_path_in(line) or "") not in fixed_keys]
    added = [line + line_break for line in sorted(map(_line_for, new))]
    if added and lines and not lines[-1].endswith(("\r", "\n")):
        lines[-1] += line_break
    mark = _BYTE_ORDER_MARK if text.startswith(_BYTE_ORDER_MARK) else ""
    return mark + "".join(lines + added)
