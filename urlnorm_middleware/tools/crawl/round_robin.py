"""Order items so that the first few are as varied as possible."""

from collections.abc import Callable, Hashable, Iterable
from itertools import zip_longest
from typing import TypeVar

_T = TypeVar("_T")


def round_robin(items: Iterable[_T], key: Callable[[_T], Hashable]) -> list[_T]:
    """Group the items by a key. Return the first of each group, then the second, and so on."""
    groups: dict[Hashable, list[_T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return [item for row in zip_longest(*groups.values()) for item in row if item is not None]
