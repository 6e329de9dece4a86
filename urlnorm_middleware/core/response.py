"""The status and headers of a response, which is all that most decisions need."""

from collections.abc import Iterable
from dataclasses import dataclass

Headers = list[tuple[str, str]]


@dataclass(slots=True)
class Response:
    status: int
    headers: Headers
    is_raised: bool = False  # Some apps raise their 404, for an outer layer to render.

    def values(self, name: str) -> list[str]:
        """Return the values of a header, whose name is given in lower case."""
        return [value for each, value in self.headers if each.lower() == name]

    @property
    def media_type(self) -> str:
        values = self.values("content-type")
        return values[0].partition(";")[0].strip().lower() if values else ""


def response_from_bytes(status: int, headers: Iterable[tuple[bytes, bytes]]) -> Response:
    pairs = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]
    return Response(status, pairs)
