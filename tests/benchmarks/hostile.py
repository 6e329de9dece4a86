"""The dearest requests that a client can make up, as multiples of Flask's plain 404."""

from string import ascii_letters

from tests.benchmarks.probes import flask_app
from tests.benchmarks.timing import best_times, wsgi
from urlnorm_middleware import Policy, URLNormWSGIMiddleware

BUDGET = 20
UNITS = [
    *("+", "a+", "a++", "C+++1+", "/a+b", "%2B", "a%2520", "a+b%2Bc%2520d%C2%A0e%E3%80%80"),
    *("%20", "%20/", "%E2%80%8B", "a%E2%80%8B", "a%0A", "a%0A%20", "%E2%80%8C", "a%C2%AD"),
    *("%25", "25", "%", "%A0", "%25C2%25A0", "%C3%B6", "\xf6", " ", "%2F"),
    *("%25C3", "a%20%20/", "a%20b/"),
]
POLICIES = {
    "default": Policy(),
    "with on_event": Policy(on_event=id),
    "with on_event and slug": Policy(on_event=id, slug="-"),
    "with slug and exists": Policy(on_event=id, slug="-", exists=lambda path: False),
    'when="canonical", with slug': Policy(on_event=id, slug="-", when="canonical"),
    'when="always", with on_event': Policy(when="always", on_event=id),
}


def paths():
    for unit in UNITS:
        # Just within what is ranked, what is repaired, and what any server lets in.
        for times in (20, 30, 60, 125, 1000 // len(unit), 3000 // len(unit), 65_000 // len(unit)):
            yield f"{unit!r} x {times}", f"/a+b{unit * times}c"
    for count in (12, 20, 30, 60):
        runs = (
            f"{number}{'+' * (5 - number % 2 if count < 30 else 1 + (count == 30))}w"
            for number in range(count)
        )
        path = "/" + "".join(runs)
        yield f"{count} different runs", path
        yield f"{count} different runs, and nested hyphens", path + nested_hyphens(10)
        yield f"{count} different runs, and two blanks", path + nested_hyphens(10) + "%25C2%25A0%20"
    names = [first + second for first in ascii_letters for second in ascii_letters]
    for space, count in (("+", 600), ("%20", 430)):
        path = "".join(f"/{first}{space}{second}" for first, second in names[:count])
        yield f"{count} different segments with {space}", path
    for times in (5, 50, 500):
        yield f"{times} nested hyphens", f"/a{nested_hyphens(times)}"
        for count in (30, 60, 120):
            path = f"/a{'+b' * count}{nested_hyphens(times // 2)}"
            yield f"{count} pluses and {times // 2} nested hyphens", path


def nested_hyphens(times):
    """Trimming the soft hyphen in the middle makes another."""
    return "%C2" * times + "%AD" * times + "b"


def not_found(environ, start_response):
    start_response("404 Not Found", [])
    return []


def page_with_a_canonical_link(environ, start_response):
    start_response("200 OK", [("Link", "</other>; rel=canonical")])
    return []


def main():
    plain = wsgi(flask_app(), "/docs/missing.pdf")
    for name, policy in POLICIES.items():
        # Around an app that costs nothing, so that all the time is the middleware's.
        app = page_with_a_canonical_link if policy.when == "canonical" else not_found
        ours = URLNormWSGIMiddleware(app, policy)
        timers = {label: wsgi(ours, path) for label, path in paths()}
        rough = best_times(timers, times=1, rounds=3)
        dearest = {label: timers[label] for label in sorted(rough, key=rough.get)[-5:]}
        best = best_times(dearest | {"404": plain}, times=10, rounds=20)
        worst = max(dearest, key=best.get)
        ratio = best[worst] / best["404"]
        over = "  OVER" if ratio > BUDGET else ""
        print(f"{name:30}{ratio:5.1f}x  budget {BUDGET}{over}  {worst}")
