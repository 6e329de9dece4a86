"""`urlnorm audit` on generated logs: half the lines have a path of their own."""

import json
import os
import tempfile
from itertools import chain
from pathlib import Path
from statistics import median

from tests.benchmarks import baseline
from tests.benchmarks.timing import measure

AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0"


def combined(target, status, referrer):
    request = f'"GET {target} HTTP/1.1" {status} 5120 "{referrer}" "{AGENT}"'
    return f"203.0.113.7 - - [25/Dec/2026:06:00:00 +0000] {request}\n"


def json_line(target, status, referrer):
    headers = {"Referer": [referrer], "User-Agent": [AGENT]}
    request = {"method": "GET", "host": "example.org", "uri": target, "headers": headers}
    return json.dumps({"level": "info", "request": request, "status": status}) + "\n"


def csv_row(target, status, referrer):
    return f"https://example.org{target};{status}\n"


def csv_row_with_referrer(target, status, referrer):
    return f"https://example.org{target};{status};{referrer.replace('from', 'my%20page')}\n"


def json_item(target, status, referrer):
    return f"{json_line(target, status, referrer)},"


# What stands before and after the lines.
FRAMES = {csv_row_with_referrer: ("URL;Status;Referrer\n", ""), json_item: ("[", "[]]")}


def requests(count):
    """One in twenty is one of 1,000 mangled links, and another is its repair."""
    for number in range(count):
        referrer, report = f"https://example.org/from/{number}", number // 20 % 1000
        if number % 2:
            yield f"/item/{number}?ref=a+b", 200, referrer
        elif number % 20 == 0:
            yield f"/docs/Annual+Report+{report}.pdf", 404, referrer
        elif number % 20 == 2:
            yield f"/docs/Annual%20Report%20{report}.pdf", 200, referrer
        else:
            yield f"/static/{number % 300}.css", 200, referrer


def distinct(count):
    """Every path is suspicious. A third were served, and a third have a repair that was."""
    for number in range(count):
        yield f"/docs/Annual+Report+{number}+final.pdf", 200 if number % 3 == 0 else 404, "-"
        if number % 3 == 1:
            yield f"/docs/Annual%20Report%20{number}%20final.pdf", 200, "-"


def on_many_hosts(count):
    for number in range(count // 2):
        yield f".{number}.example/a+b", 404, "-"
        yield f".{number}.example/a%20b", 200, "-"


def audit(write, requests, program=baseline.COMMAND):
    """Return the report, the seconds and the peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        with log.open("w") as file:
            head, tail = FRAMES.get(write, ("", ""))
            file.writelines(chain([head], (write(*request) for request in requests), [tail]))
        output, *cost = measure([*program, "audit", "--json", log])
        return json.loads(output), *cost


def compare(revision):
    old = baseline.command(revision)
    for write in (combined, json_line, json_item, csv_row, csv_row_with_referrer):
        ratios = [
            audit(write, requests(200_000))[1] / audit(write, requests(200_000), old)[1]
            for _ in range(7)
        ]
        print(f"{write.__name__:22}{median(ratios):5.2f}x the time of {revision}")


def main():
    if revision := os.environ.get("BASELINE"):
        compare(revision)
    for write, count in [
        (combined, 10**6),
        (combined, 10**7),
        (json_line, 10**6),
        (csv_row, 10**6),
        (csv_row_with_referrer, 10**6),
    ]:
        result, seconds, megabytes = audit(write, requests(count))
        assert result["requests"] == count
        assert [finding["verdict"] for finding in result["findings"]] == ["repairable"] * 1000
        print(f"{write.__name__:22}{count:11,} lines {seconds:5.1f} s, peak {megabytes:.0f} MB")
    result, seconds, megabytes = audit(combined, distinct(60_000))
    assert len(result["findings"]) == 60_000
    print(f"60,000 suspicious paths     {seconds:5.1f} s, peak {megabytes:.0f} MB")
    result, seconds, megabytes = audit(csv_row, on_many_hosts(200_000))
    assert len(result["findings"]) == 100_000
    print(f"one path on 100,000 hosts   {seconds:5.1f} s, peak {megabytes:.0f} MB")
