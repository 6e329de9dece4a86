"""A script that reads a workbook on standard input, and prints JSON: each sheet's name and CSV.

python-calamine allocates every cell between a sheet's first and last. One stray cell far from the
data can make that gigabytes, and a failed allocation aborts the process. So the workbook is read in
a child process with limited memory. The argument is the workbook's unpacked size in bytes.
"""

import csv
import inspect
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from io import StringIO
from typing import IO, Any

from python_calamine import CalamineWorkbook

_MAX_COLUMNS = 1000
_MAX_EMPTY_CELLS = 10_000_000


def sheets_as_csv(stream: IO[bytes], size: int) -> Iterator[tuple[str, str]]:
    workbook = CalamineWorkbook.from_filelike(stream)
    # Version 0.12 warns if this argument is left out, and 0.11 does not have it.
    parameters = inspect.signature(workbook.get_sheet_by_name).parameters
    options: dict[str, Any] = dict.fromkeys({"load_merged_cells"} & parameters.keys(), False)
    cells = 0
    for name in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name, **options)
        last_row, last_column = sheet.end or (0, 0)
        cells += sheet.height * (last_column + 1)
        if last_column >= _MAX_COLUMNS or cells > _MAX_EMPTY_CELLS + size:
            raise ValueError(f"{name!r} extends to row {last_row + 1}, column {last_column + 1}")
        # The rows start at the first column that is used, but --url-field counts from column A.
        padding = [""] * (last_column + 1 - sheet.width)
        text = StringIO()
        csv.writer(text).writerows([*padding, *row] for row in sheet.to_python() if any(row))
        yield name, text.getvalue()


if __name__ == "__main__":  # pragma: no cover (coverage does not follow the child process)
    unpacked_size = int(sys.argv[1])
    max_memory = 768 * 2**20 + 30 * unpacked_size
    # Windows has no resource module, and setrlimit() fails if the hard limit is already lower.
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (max_memory, max_memory))
    # The parent shows the first line of an error to the user, so print no traceback.
    sys.excepthook = lambda kind, error, traceback: print(error, file=sys.stderr)
    print(json.dumps(list(sheets_as_csv(sys.stdin.buffer, unpacked_size))))
