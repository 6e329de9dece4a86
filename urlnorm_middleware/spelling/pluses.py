"""Guess which pluses of a name are real, once its spaces have become pluses too.

A *run* is one or more pluses in a row, and an *expansion* is the text that it may have been:
``A+++B`` was ``A + B``, but ``C+++Primer`` was ``C++ Primer``. An expansion's cost says how unusual
it is between the words around it. Costs only order the guesses; the app decides which is right.
"""

import re
from collections.abc import Iterator
from functools import cache
from heapq import nsmallest
from itertools import chain, combinations, product
from operator import itemgetter
from urllib.parse import unquote

# Limits on the work for one path. Past them, a guess would hardly ever be right.
_MAX_PLUSES = 64
_MAX_RUN = 5
_MAX_ALTERNATIVES = 5

_CONTEXT_LENGTH = 24  # How much of the path is read on each side of a run.
_COST_OF_REAL_PLUSES_IN_FOLDERS = 4.5
ENDS_IN_TWO_PLUSES = frozenset({"c", "g", "clang", "libc", "libstdc", "msvc", "notepad", "vc"})
_MODIFIER_KEYS = frozenset({"alt", "cmd", "ctrl", "shift", "strg"})
_HINT_OF_A_REAL_PLUS = re.compile(r"[^A-Za-z0-9/.+\-]|\+\+")
_KNOWN_NOTATION = re.compile(
    r"(?<![\w.+-])[\w.+-]{1,64}+@[\w-]++\.[a-z]"  # ann+news@example.org
    r"|\d\.\d++(?:[.-]?(?:a|b|rc|alpha|beta|dev|post)\.?\d*+)?\+(?=[a-z0-9])"  # 2.1+cpu
    r"|(?:\b(?:utc|gmt)|\d:\d\d(?:\.\d++)?|\dt\d{4,6})\+[01]?\d(?::?\d\d)?(?![\d:])"  # 09:30+02:00
    rf"|(?<![^\W_])(?:{'|'.join(sorted(ENDS_IN_TWO_PLUSES))})\+\+",
    re.IGNORECASE,
)
_FIRST_WORD = re.compile(r"[^\W_]+|.?", re.DOTALL)
_OPENING = frozenset("([{_")
_CLOSING = frozenset(")]},._")

_Run = tuple[str, int, str]  # The word before, the number of pluses, the word after.


def has_plain_words(path: str) -> bool:
    """Tell quickly whether the best guess is sure to be a space for every plus."""
    if _HINT_OF_A_REAL_PLUS.search(path):
        return False
    lowered = path.lower()
    return not any(key in lowered for key in _MODIFIER_KEYS)


def without_known_notations(text: str) -> str:
    """Replace each notation that has real pluses, such as ``2.1+cpu``, in decoded text by ``x``."""
    return _KNOWN_NOTATION.sub("x", text)


def guess_spaces(path: str, spans: list[tuple[int, int]]) -> Iterator[list[int]]:
    """Yield guesses, likeliest first. Each lists the indexes of the spans that are spaces."""
    all_spaces = list(range(len(spans)))
    if len(spans) > _MAX_PLUSES:
        yield all_spaces
        return

    runs = _find_runs(path, spans)
    expansions = {run: _expansions(*run) for run in runs}
    likeliest = {run: _spaces_in(starts, expansions[run][0][1]) for run, starts in runs.items()}

    def spaces(choices: dict[_Run, str]) -> list[int]:
        chosen = {run: _spaces_in(runs[run], expansion) for run, expansion in choices.items()}
        return sorted(chain.from_iterable((likeliest | chosen).values()))

    yield spaces({})
    yield all_spaces  # Most names hold no plus at all.

    # Then the guesses that differ from the first in one run or in two, by their extra cost.
    alternatives = (
        (cost - expansions[run][0][0], run, expansion)
        for run in runs
        for cost, expansion in expansions[run][1:]
    )
    cheapest = nsmallest(_MAX_ALTERNATIVES, alternatives)
    choices = [(cost, {run: expansion}) for cost, run, expansion in cheapest]
    choices += [(one[0] + two[0], one[1] | two[1]) for one, two in combinations(choices, 2)]
    # Perhaps the folders are right, and only the file's name was mangled.
    last_slash = path.rfind("/")
    in_folders = {run: "+" * run[1] for run in runs if spans[runs[run][0]][0] < last_slash}
    choices.append((_COST_OF_REAL_PLUSES_IN_FOLDERS, in_folders))
    for _, choice in sorted(choices, key=itemgetter(0)):
        yield spaces(choice)


def _spaces_in(starts: list[int], expansion: str) -> list[int]:
    """Return the indexes of the spaces, if the runs at these starts have this expansion."""
    if expansion == " ":  # A shortcut for the commonest case.
        return starts
    offsets = [offset for offset, each in enumerate(expansion) if each == " "]
    return [start + offset for start in starts for offset in offsets]


def _find_runs(path: str, spans: list[tuple[int, int]]) -> dict[_Run, list[int]]:
    """Map each run to the indexes of its first pluses. Equal runs get the same expansion."""
    runs: dict[_Run, list[int]] = {}
    first = 0
    for last, (_, end) in enumerate(spans):
        if last + 1 < len(spans) and spans[last + 1][0] == end:
            continue
        start = spans[first][0]
        before = _word_before(path[max(start - _CONTEXT_LENGTH, 0) : start])
        after = _word_after(path[end : end + _CONTEXT_LENGTH])
        runs.setdefault((before, last + 1 - first, after), []).append(first)
        first = last + 1
    return runs


def _word_after(text: str) -> str:
    """Return the word that follows a run, or else the next character."""
    text = text.partition("+")[0] or text[:1]  # Only this much has to be decoded.
    return _first_word(_decode(text))


def _word_before(text: str) -> str:
    """Return the word that precedes a run, or else the previous character."""
    text = text.rpartition("+")[2] or text[-1:]
    return _first_word(_decode(text)[::-1])[::-1]


def _decode(text: str) -> str:
    return unquote(unquote(text)) if "%" in text else text


def _first_word(text: str) -> str:
    if text.isalnum():
        return text
    return _FIRST_WORD.match(text)[0]  # type: ignore[index]


def _expansions(before: str, length: int, after: str) -> list[tuple[float, str]]:
    """Return the expansions of a run with their costs, cheapest first."""
    if length == 1:
        return sorted([(0, " "), (_cost_of_real_pluses(before, 1, after), "+")])
    if length > _MAX_RUN:
        return [(0, " " * length), (1, "+" * length)]
    with_spaces = _costs_with_spaces(
        length,
        after_cpp=before.lower() in ENDS_IN_TWO_PLUSES,
        after_word=before.isalnum(),
        before_digit=after[:1].isdigit(),
        before_closing=after in _CLOSING,
    )
    return sorted([*with_spaces, (_cost_of_real_pluses(before, length, after), "+" * length)])


@cache  # There are only a few dozen combinations of arguments.
def _costs_with_spaces(
    length: int, *, after_cpp: bool, after_word: bool, before_digit: bool, before_closing: bool
) -> list[tuple[float, str]]:
    """Return the cheapest expansions that have a space, with their costs."""
    expansions = []
    for expansion in map("".join, product(" +", repeat=length)):
        if " " not in expansion:
            continue
        suffix, *between, prefix = expansion.split(" ")
        cost = sum({"+": 1, "": 3}.get(word, 6) for word in between)
        if suffix == "++" and after_cpp:  # C++ Primer
            cost -= 1
        elif suffix:  # Disney+ Hotstar
            cost += 2 * len(suffix) + (0 if after_word else 2)
        if prefix:  # Spectrum +3
            cost += 3 * len(prefix) - (2 if before_digit else 0)
        elif before_closing:
            cost += 3
        expansions.append((cost, expansion))
    return nsmallest(_MAX_ALTERNATIVES + 1, expansions)


def _cost_of_real_pluses(before: str, length: int, after: str) -> float:
    """Return the cost of keeping all pluses of a run. For comparison, a single space costs 0."""
    if "+" in (before, after):  # The run goes on to the start or end of its segment: C++/
        return -3
    if length > 1:
        if length == 2 and before.lower() in ENDS_IN_TWO_PLUSES:
            return -1
        return length if after in _CLOSING else 3 * length
    if before in _OPENING or after in _CLOSING or before.lower() in _MODIFIER_KEYS:
        return 0.5 if after == "." or "_" in (before, after) else -1
    if not (before.isalnum() and after.isalnum()):
        return 6
    # A real plus tends to join short words that look alike: Q1+Q2, 1+1, Tom+Jerry.
    look_alike = before[0].isdigit() == after[0].isdigit() and before.isupper() == after.isupper()
    return (2 if look_alike else 3) + min(len(before) + len(after), 10) / 10
