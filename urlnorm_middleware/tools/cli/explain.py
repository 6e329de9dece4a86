"""``urlnorm explain``: what happens to this link?"""

import re
import unicodedata
from argparse import Namespace
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote

from ...core.request import Request
from ...links import split_url
from ...policy import Policy
from ...spelling.escapes import decode
from ...spelling.legal import as_a_browser_reads
from ...spelling.marks import Mark, Meaning, extra_layers
from ..audit.formats.fields import BARE_HOST
from ..errors import CannotRun
from ..offline.masking import without_secrets
from ..offline.repairs import likeliest_repair, may_have_real_pluses, repairs_of
from ..offline.simulation import SimulatedHop, Simulation
from .output import print_json, print_table, say

_CONTROL_NAMES = {"\t": "tab", "\n": "line feed", "\v": "vertical tab", "\f": "form feed"}
_CONTROL_NAMES |= {"\r": "carriage return", "\x85": "next line"}
_OTHER_KINDS = {"literal": "literal space", "query": "other spelling in the query"}
# Stands in for the event of a served path. There is none if only the option slug concerns it.
_SERVED = SimpleNamespace(outcome="working", result=None, applied=True, reason="the page exists")
_BARE_HOST = re.compile(rf"{BARE_HOST}(?=[/?]|\Z)")


def run(arguments: Namespace, policy: Policy) -> bool:
    simulation = Simulation(policy)
    links = [_explain(without_secrets(url), simulation) for url in arguments.inputs]
    if arguments.format == "json":
        print_json({"links": links})
    else:
        for link in links:
            _print(link, simulation)
    return any(map(_is_suspicious, links))


def _is_suspicious(link: dict[str, Any]) -> bool:
    """True for a suspicious spelling, and for a correct ``%20`` that ``slug`` may redirect."""
    return bool(link["kinds"]) or len(link["decisions"]) > 1


def _target_of(pasted: str) -> str:
    url = as_a_browser_reads(pasted)
    if url.startswith("<") and url.endswith(">"):  # RFC 3986 appendix C
        url = as_a_browser_reads(url[1:-1])
    origin, target, _ = split_url(url)
    if not origin and (host := _BARE_HOST.match(target)):
        target = target[host.end() :]
    elif not origin and re.match(r"[^/?]*:|\Z", target):
        shown = pasted.rpartition("@")[2]  # What stands before may be a password.
        raise CannotRun(f"{shown!r} is neither a web address nor a path")
    return target if target.startswith("/") else f"/{target}"


def _explain(url: str, simulation: Simulation) -> dict[str, Any]:
    sent = _target_of(url)
    request = simulation.request_for(sent)
    target = request.target
    nothing_exists = simulation.run(sent, ())
    decisions = [_describe(path, simulation.run(sent, [path])) for path in nothing_exists.asked]
    trimmed = request.path.trim()
    likeliest = simulation.follow(sent, [decode(_likeliest_page(request))])[-1].event
    return {
        "url": url,
        "path": target.mount + target.path,
        "kinds": sorted(nothing_exists.event.kinds) if nothing_exists.event else [],
        "marks": [
            {
                "kind": mark.kind,
                "spelling": target.path[mark.start : mark.end],
                "name": _name(mark),
                "offset": len(target.mount) + mark.start,
            }
            for mark in request.path.marks
        ],
        "readings": [target.mount + candidate.path for candidate in request.path.candidates()],
        "removal": None if trimmed is None else target.mount + trimmed,
        "decisions": [*decisions, _describe(None, nothing_exists)] if nothing_exists.event else [],
        "likeliest": likeliest and likeliest.result,
    }


def _likeliest_page(request: Request) -> str:
    return (likeliest_repair(request) or "").removeprefix(request.target.mount) or request.path.text


def _name(mark: Mark) -> str:
    if mark.meaning is Meaning.LINE_BREAK:
        return "tab or line break"
    if mark.meaning is Meaning.LAYER:
        return f"an escape, encoded {extra_layers(mark.spelling) + 1} times"
    character, times = unquote(mark.spelling)[0], extra_layers(mark.spelling) + 1
    if mark.spelling.endswith("U0020"):
        name = "space as a legacy %u escape"
    elif mark.spelling.startswith("%25"):
        what = {"2B": "plus", "A0": "no-break space"}.get(mark.spelling[-2:], "space")
        name = f"{what}, encoded {times} times"
    elif mark.kind == "plus":
        name = "plus" if mark.spelling == "+" else "plus, encoded"
    elif mark.spelling in ("%A0", "%C3%82%C2%A0"):
        name = "no-break space, by way of Latin-1"
    else:
        known = _CONTROL_NAMES.get(character) or unicodedata.name(character).lower()
        name = f"{known} (U+{ord(character):04X})"
    return f"{name} at a segment's edge" if mark.kind == "edge" else name


def _describe(existing: str | None, simulated: SimulatedHop) -> dict[str, Any]:
    event = simulated.event or _SERVED
    return {
        "if_exists": existing,
        "outcome": event.outcome,
        "status": simulated.status,
        "result": event.result,
        "applied": event.applied,
        "reason": event.reason,
    }


def _print(link: dict[str, Any], simulation: Simulation) -> None:
    if not _is_suspicious(link):
        say(f"{link['url']}: nothing suspicious")
        say()
        return
    say(_headline(link, simulation))
    say()
    say(link["path"])
    underline = ""
    for mark in link["marks"]:
        underline = underline.ljust(mark["offset"]) + "^" * len(mark["spelling"])
    names = [mark["name"] for mark in link["marks"]]
    names += [name for kind, name in _OTHER_KINDS.items() if kind in link["kinds"]]
    legend = "; ".join(dict.fromkeys(names)) or "a space, where the option slug is set"
    say(f"{underline}  {legend}" if underline else legend)
    say()
    print_table(["if this exists", "the policy would"], _outcomes(link, simulation))
    say()


def _headline(link: dict[str, Any], simulation: Simulation) -> str:
    request = simulation.request_for(link["path"])
    depends = len(link["decisions"]) > 1
    if depends and not link["kinds"]:
        return f"stays as it is if that page exists, or else ends at {link['likeliest'] or 'a 404'}"
    if link["likeliest"]:
        return f"most likely ends at {link['likeliest']}"
    if depends and may_have_real_pluses(request.path):
        return "stays as it is if that page exists, and its plus may well be real"
    return "stays as it is"


def _outcomes(link: dict[str, Any], simulation: Simulation) -> list[tuple[str, str]]:
    sent = _target_of(link["url"])
    otherwise = _in_words(simulation.follow(sent, ()), None)
    if len(link["decisions"]) == 1:
        return [("(nobody is asked)", otherwise)]
    request = simulation.request_for(sent)
    pages = [request.target.path, _likeliest_page(request)]
    pages += [repair.removeprefix(request.target.mount) for repair in repairs_of(request)]
    rows = []
    for page in dict.fromkeys(pages):
        address = request.target.mount + page
        rows.append((address, _in_words(simulation.follow(sent, [decode(page)]), address)))
    return [*rows, ("none of these", otherwise)]


def _in_words(hops: list[SimulatedHop], page: str | None) -> str:
    last = _describe(None, hops[-1])
    if last["result"] is None:
        return f"leave it alone: {last['reason']}"
    where = "there" if last["result"] == page else f"to {last['result']}"
    if not last["applied"]:
        return f"only report a redirect {where}"
    how = f"redirect ({hops[0].status})" if hops[0].status else "rewrite"
    return f"{how} {where}, in {len(hops)} hops" if len(hops) > 1 else f"{how} {where}"
