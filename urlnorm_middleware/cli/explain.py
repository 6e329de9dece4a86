"""``urlnorm explain``: what happens to this link?"""

import re
import unicodedata
from argparse import Namespace
from typing import Any
from urllib.parse import unquote

from ..core.request import Request
from ..links import split_url
from ..policy import Policy
from ..spelling.candidates import MarkedPath
from ..spelling.escapes import decode
from ..spelling.legal import as_a_browser_reads
from ..spelling.marks import Mark, Role, extra_layers
from .errors import CannotRun
from .output import print_json, print_table, say
from .rehearsal import Rehearsal, Rehearsed

_CONTROL_NAMES = {"\t": "tab", "\n": "line feed", "\v": "vertical tab", "\f": "form feed"}
_CONTROL_NAMES |= {"\r": "carriage return", "\x85": "next line"}
_OTHER_KINDS = {"literal": "literal space", "query": "other spelling in the query"}
_BARE_HOST = re.compile(
    r"(?:[\w-]+(?:\.[\w-]+)+|localhost|[\w-]+(?=:[0-9]))(?::[0-9]+)?(?=[/?]|\Z)"
)


def run(arguments: Namespace, policy: Policy) -> bool:
    rehearsal = Rehearsal(policy)
    links = [_explain(url, rehearsal) for url in arguments.inputs]
    if arguments.format == "json":
        print_json({"links": links})
    else:
        for link in links:
            _print(link, rehearsal)
    return any(link["kinds"] for link in links)


def _target_of(pasted: str) -> str:
    url = as_a_browser_reads(pasted)
    if url.startswith("<") and url.endswith(">"):  # RFC 3986 appendix C
        url = as_a_browser_reads(url[1:-1])
    origin, target, _ = split_url(url)
    if not origin and (host := _BARE_HOST.match(target)):
        target = target[host.end() :]
    elif not origin and re.match(r"[^/?]*:|\Z", target):
        raise CannotRun(f"{pasted!r} is neither a web address nor a path")
    return target if target.startswith("/") else f"/{target}"


def _explain(url: str, rehearsal: Rehearsal) -> dict[str, Any]:
    sent = _target_of(url)
    request = rehearsal.click(sent)
    target = request.target
    nothing_exists = rehearsal.run(sent, ())
    decisions = [_describe(path, rehearsal.run(sent, [path])) for path in nothing_exists.asked]
    trimmed = request.path.trim()
    likeliest = rehearsal.follow(sent, [decode(_likeliest_page(request))])[-1].event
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
    """Few names hold blank or a soft hyphen, so the page is a candidate of what is left."""
    path = request.path
    while (trimmed := path.trim()) and {Role.STRAY, Role.HYPHEN} & {m.role for m in path.marks}:
        path = MarkedPath(trimmed)
    return next((candidate.path for candidate in request.allowed(path.candidates())), path.text)


def _name(mark: Mark) -> str:
    if mark.role is Role.LINE_BREAK:
        return "tab or line break"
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


def _describe(existing: str | None, rehearsed: Rehearsed) -> dict[str, Any]:
    event = rehearsed.event
    assert event is not None  # The site is asked only about a suspicious request.
    return {
        "if_exists": existing,
        "outcome": event.outcome,
        "status": rehearsed.status,
        "result": event.result,
        "applied": event.applied,
        "reason": event.reason,
    }


def _print(link: dict[str, Any], rehearsal: Rehearsal) -> None:
    if not link["kinds"]:
        say(f"{link['url']}: nothing suspicious")
        say()
        return
    say(f"most likely ends at {link['likeliest']}" if link["likeliest"] else "stays as it is")
    say()
    say(link["path"])
    underline = ""
    for mark in link["marks"]:
        underline = underline.ljust(mark["offset"]) + "^" * len(mark["spelling"])
    names = [mark["name"] for mark in link["marks"]]
    names += [name for kind, name in _OTHER_KINDS.items() if kind in link["kinds"]]
    legend = "; ".join(dict.fromkeys(names))
    say(f"{underline}  {legend}" if underline else legend)
    say()
    print_table(["if this exists", "the policy would"], _outcomes(link, rehearsal))
    say()


def _outcomes(link: dict[str, Any], rehearsal: Rehearsal) -> list[tuple[str, str]]:
    sent = _target_of(link["url"])
    otherwise = _in_words(rehearsal.follow(sent, ()), None)
    if len(link["decisions"]) == 1:
        return [("(nobody is asked)", otherwise)]
    request = rehearsal.click(sent)
    pages = [request.target.path, _likeliest_page(request)]
    pages += [repair.path for repair in request.possible_repairs()]
    rows = []
    for page in dict.fromkeys(pages):
        address = request.target.mount + page
        rows.append((address, _in_words(rehearsal.follow(sent, [decode(page)]), address)))
    return [*rows, ("none of these", otherwise)]


def _in_words(hops: list[Rehearsed], page: str | None) -> str:
    last = _describe(None, hops[-1])
    if last["result"] is None:
        return f"leave it alone: {last['reason']}"
    where = "there" if last["result"] == page else f"to {last['result']}"
    if not last["applied"]:
        return f"only report a redirect {where}"
    how = f"redirect ({hops[0].status})" if hops[0].status else "rewrite"
    return f"{how} {where}" + f", in {len(hops)} hops" * (len(hops) > 1)
