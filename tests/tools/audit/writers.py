"""Write small logs and exports."""

import csv
import io
import json
from pathlib import Path

import pytest

BLOG = "https://blog.example.org/"


def common(target, status, referrer=""):
    return f'::1 - - [25/Dec/2026:06:00:00 +0000] "GET {target} HTTP/1.1" {status} 153'


def combined(target, status, referrer=""):
    return f'{common(target, status)} "{referrer or "-"}" "curl/8"'


def log(*requests):
    return "".join(combined(*request) + "\n" for request in requests)


@pytest.mark.parametrize(
    ("text", "finding"),
    [
        (log(("/a b", 404), ("/a%20b", 200)), ("/a b", "repairable", "/a%20b", 1)),
        ("URL,Status\n/a b,200", ("/a b", "working", None, 1)),
        (log(("/a+b%20", 404), ("/a%20b", 200)), ("/a+b%20", "repairable", "/a%20b", 1)),
        (log(("/1+2+3", 404), ("/1+2%203", 200)), ("/1+2+3", "repairable", "/1+2%203", 1)),
        (log(("/a+b", 500), ("/a%20b", 200)), ("/a+b", "unconfirmed", "/a%20b", 1)),
        (log(("/a+b", 404), ("/a%20b", 302)), ("/a+b", "unconfirmed", "/a%20b", 1)),
        (log(("/../a+b", 404), ("/../a%20b", 200)), ("/../a+b", "unconfirmed", None, 1)),
        (log(("/a+b", 204)).replace("GET", "OPTIONS"), ("/a+b", "unconfirmed", "/a%20b", 1)),
        (log(("/a+b", 422), ("/a%20b", 200)), ("/a+b", "repairable", "/a%20b", 1)),
        (log(("/a+b", 301)), ("/a+b", "unconfirmed", "/a%20b", 1)),
        (log(("/a+b", 404), ("/a-b", 200)), ("/a+b", "unconfirmed", "/a%20b", 1)),
        *(
            (log(*(("/a+b", s) for s in statuses), ("/a%20b", 200)), ("/a+b", verdict, "/a%20b", 3))
            for statuses, verdict in {
                (301, 404, 301): "redirected",
                (404, 301, 404): "repairable",
            }.items()
        ),
        *(
            (log((link, 404), ("/%C3%B6%20b", 200)), (link, "repairable", "/%C3%B6%20b", 1))
            for link in ("/%25C3%25B6%2520b", "/ö%u0020b", "/ö%C3%82%C2%A0b", "/ö%A0b%E2%80%A8")
        ),
    ],
)
def test_verdicts(audit, text, finding):
    assert finding in summary(audit(text))


TRAFFIC = Path(__file__).with_name("traffic")


def verdicts(run):
    return {finding["path"]: finding["verdict"] for finding in run.json["findings"]}


GRANIAN = '[2026-03-01 10:00:00 +0000] 192.0.2.1 - "GET {} HTTP/1.1" {} 0.412\n'


BAD, FINE = "/p/red+hat", "/p/red%20hat"


def log_line(path, status=404):
    return (
        f'192.0.2.1 - - [03/Mar/2026:09:00:01 +0000] "GET {path} HTTP/1.1" {status} 12 "-" "curl"'
    )


def table(*rows, delimiter=",", quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator="\n").writerows(rows)
    return text.getvalue()


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


PAIR = [(BAD, 404), (FINE, 200)]


def found(run):
    assert "was not read" not in run.err
    return [(each["path"], each["verdict"], each["hits"]) for each in run.json["findings"]]


FOUND = {"/a+b": "repairable"}


def counts(run):
    return run.each("verdict"), run.json["requests"], run.json["skipped"]


CELLS = {
    "a combined line": log_line,
    "pairs": lambda path, status: f'at=info method=GET path="{path}" status={status}',
    "JSON": lambda path, status: json.dumps({"request": {"uri": path}, "status": status}),
    "several lines": lambda path, status: f"started\n{log_line(path, status)}",
}


def records(padding=0):
    """The finding rests on the last two."""
    plain = [{"url": f"/page/{n}", "status": 200} for n in range(padding + 1)]
    return [*plain, {"url": "/a+b", "status": 404}, {"url": "/a%20b", "status": 200}]


def summary(run):
    return [tuple(finding.values())[:4] for finding in run.json["findings"]]


LINK, REPAIR = "/a+b", "/a%20b"


def at(clock, path, status):
    return line(f"::1 - - [01/Mar/2026:{clock}]")(0, path, status) + "\n"


def line(prefix):
    return lambda day, path, status: f'{prefix.format(day=day)} "GET {path} HTTP/1.1" {status} 9'
