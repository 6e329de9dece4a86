"""A list that is stored in a temporary file, to save memory."""

import marshal
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import Generic, TypeVar

_BATCH = 5000
_T = TypeVar("_T")


class Spool(Generic[_T]):
    """Holds tuples of plain values. Add all items first. Then it can be iterated many times."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        self._sizes: list[int] = []
        self._batch: list[_T] = []

    def close(self) -> None:
        self._file.close()

    def add(self, item: _T) -> None:
        self._batch.append(item)
        if len(self._batch) == _BATCH:
            self._sizes.append(self._file.write(marshal.dumps(self._batch)))
            self._batch.clear()

    def __iter__(self) -> Iterator[_T]:
        self._file.seek(0)
        for size in self._sizes:
            yield from marshal.loads(self._file.read(size))
        yield from self._batch
