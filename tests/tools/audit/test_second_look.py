"""`audit` passes only a file whose suspicious URLs it has read."""

import base64
import csv
import io
import json
import random
import tracemalloc
from pathlib import Path

import pytest

from urlnorm_middleware.tools.audit.formats import detection
from urlnorm_middleware.tools.audit.formats.second_look import SecondLook

FILES = Path(__file__).with_name("second_look")
RIGHT = json.loads((FILES / "right.json").read_text())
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


@pytest.mark.parametrize("command", RIGHT)
def test_a_small_export(urlnorm, command):
    name, *flags = command.split()
    run = urlnorm("audit", FILES / name, *flags, "--json")
    if RIGHT[command] == "no pass":
        assert (run.code, run.json["complete"]) == (2, False)
        assert f"{BAD} in '" in run.err
        assert "--url-field" in run.err
    else:
        found = {each["path"]: [each["verdict"], each["hits"]] for each in run.json["findings"]}
        assert (found, len(run.json["findings"])) == (RIGHT[command], len(found))
        assert "was not read" not in run.err


class Maker:
    """Makes files of random shape, in which one value can be replaced."""

    NAMES = "url URL path target link source referrer canonical location data item a b".split()
    SPACES = ("+", "%2520", "%C2%A0", "\u00a0", " ")

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.origin = self.chance.choice(["", "https://shop.example", "shop.example"])

    def url(self):
        name = self.chance.choice(["a", "b%20c", "K%C3%B6ln", "ö", "d?q=x+y", "e,f", "g#h+i"])
        return f"{self.origin}/p/{self.chance.randrange(99)}{name}"

    def mangled(self):
        url = f"{self.origin}/p/mangled{self.chance.choice(self.SPACES)}one"
        url += self.chance.choice(["", "", "/", ".pdf", "?a=b"])
        return log_line(url.removeprefix(self.origin).replace(" ", "+")) if self.maybe(0.2) else url

    def id(self):
        """Far more of these start with a slash and have a plus than by chance."""
        text = base64.b64encode(self.chance.randbytes(self.chance.choice([11, 24, 48]))).decode()
        return f"/{text[1:6]}+{text[7:]}" if self.maybe(0.5) else text

    def other(self):
        texts = ["Red hat", "a+b", "1/2 cup", "/ month", "text/html; charset=x", "", "/{proxy+}"]
        return self.chance.choice([*texts, "Mozilla/5.0 (X11) +http://bot.example/a", 7])

    def maybe(self, probability):
        return self.chance.random() < probability

    def table(self, is_mangled):
        kinds = [self.url] * self.chance.randint(1, 3) + [lambda: 200] * self.maybe(0.7)
        kinds += self.chance.choices([self.id, self.other], k=self.chance.randint(0, 2))
        self.chance.shuffle(kinds)
        rows = [[make() for make in kinds] for _ in range(self.chance.choice([1, 3, 20, 250]))]
        if is_mangled:
            is_whole = self.origin.startswith("https")  # Else it could be an ID or prose.
            columns = [at for at, make in enumerate(kinds) if make == self.url or is_whole]
            value = self.mangled()
            if self.maybe(0.15):
                value = f"{self.url()}\n{value}\n{self.url()}"
            self.chance.choice(rows)[self.chance.choice(columns)] = value
        names = self.chance.sample(
            [name for name in self.NAMES if not _is_referrer(name)], len(kinds)
        )
        header = ["Status" if type(rows[0][at]) is int else name for at, name in enumerate(names)]
        quoting = self.chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        rows = [header] * self.maybe(0.9) + rows
        return table(*rows, delimiter=self.chance.choice(",;\t|"), quoting=quoting)

    def json(self, is_mangled):
        self.containers = []
        records = [self._record(depth=0) for _ in range(self.chance.choice([1, 2, 5, 60]))]
        shape = self.chance.choice(["lines", "array", "wrapped", "by ID"])
        if is_mangled:
            self._plant(self.chance.choice(self.containers))
        options = {"ensure_ascii": self.maybe(0.5)}
        if shape == "lines":
            text = "".join(f"{json.dumps(record, **options)}\n" for record in records)
        else:
            by_id = {f"id{number}": record for number, record in enumerate(records)}
            whole = {"array": records, "wrapped": {"n": 1, "rows": records}, "by ID": by_id}[shape]
            text = json.dumps(whole, indent=self.chance.choice([None, 1]), **options)
        # As PHP and .NET write it.
        return text.replace(*self.chance.choice([("", ""), ("/", "\\/"), ("+", "\\u002B")]))

    def _record(self, depth):
        record = {"url": self.url()} | ({"status": 200} if self.maybe(0.6) else {})
        for name in self.chance.sample(self.NAMES[3:], self.chance.randint(0, 3)):
            if not _is_referrer(name):
                record[name] = self._value(depth + 1)
        self.containers.append(record)
        return record

    def _value(self, depth):
        kind = self.chance.choice(
            ["url", "id", "other"] + ["list", "object", "record"] * (depth < 3)
        )
        if kind == "record":
            return self._record(depth)
        if kind not in ("list", "object"):
            return getattr(self, kind)()
        values = [self._value(depth + 1) for _ in range(self.chance.randint(0, 3))]
        self.containers.append(values if kind == "list" else dict(zip("xyz", values, strict=False)))
        return self.containers[-1]

    def _plant(self, container):
        value = self.mangled()
        if type(container) is list:
            container.insert(self.chance.randint(0, len(container)), value)
        elif self.maybe(0.1):
            container[value] = 1
        elif "status" in container:  # The other fields of such a record need no second look.
            container |= self.chance.choice([{"more": [value]}, {"more": {"z": value}}])
        else:
            # A raw space in a request would be taken for a path that the log has decoded.
            container["z" if " one" in value else self.chance.choice(["url", "z"])] = value


def _is_referrer(name):
    return name in ("source", "referrer")


@pytest.mark.parametrize("form", ["table", "json"])
@pytest.mark.parametrize("seed", range(250))
def test_a_mangled_url_anywhere_is_listed_or_named(audit, seed, form):
    text = getattr(Maker(seed), form)(is_mangled=True)
    run = audit(text)
    assert "/p/mangled" in run.out + run.err or "found no request" in run.err, text
    # A path that was served, and whose repair was not, works.
    assert run.code != 0 or {*run.each("verdict").values()} == {"working"}, text


@pytest.mark.parametrize("form", ["table", "json"])
@pytest.mark.parametrize("seed", range(250))
def test_a_file_with_nothing_suspicious_raises_no_alarm(audit, seed, form):
    text = getattr(Maker(seed), form)(is_mangled=False)
    assert "was not read" not in audit(text).err, text


@pytest.mark.parametrize(
    "text",
    [table(["URL", "Status"], ["/", 200], [BAD, 404]), lines({"url": "/"}, {"url": BAD})],
    ids=["a table", "JSON"],
)
def test_a_reader_that_loses_a_row_cannot_hide_it(audit, monkeypatch, text):
    def losing(pieces):
        return (line for line in whole_lines(pieces) if BAD not in line)

    whole_lines = detection.whole_lines
    monkeypatch.setattr(detection, "whole_lines", losing)
    run = audit(text)
    assert (run.code, BAD in run.err) == (2, True)


OK = {"url": "/", "status": 200}
ALARMS = {
    "a list beside a status": (lines(OK | {"links": ["/", BAD]}), "in 'links'"),
    "a key": (lines(OK | {"counts": {BAD: 1}}), f"{BAD} was"),
    "a string behind an object": (json.dumps([OK, BAD]), f"{BAD} was"),
    "JSON in a string": (lines({"url": "/", "text": json.dumps({"uri": BAD})}), "in 'uri'"),
    "no row but this": (json.dumps({"rows": [], "first": BAD}), "in 'first'"),
    "no request at all": (lines({"where": BAD}), "in 'where'"),
    "a line that is too long": (lines(OK, {"x": "x" * 2**21, "url": BAD}, OK), "in 'url'"),
    "no headings": (
        "/a\t/\t200\n" * 2 + f"/b\t{BAD}\t200\n/c\t/\t200\n/d\t/\t200\n",
        "in column 2",
    ),
    "a sparse column": (table(["URL", "Final"], *[["/", ""]] * 300, ["/", BAD]), "in 'Final'"),
    "a few lines among others": (
        table(["URL", "Text"], *[["/", "started"]] * 20, ["/", log_line(BAD)]),
        "in 'Text'",
    ),
    "pairs in a cell": (
        table(["URL", "Text"], ["/", f'at=info path="{BAD}" status=404']),
        "'Text'",
    ),
    "a table that is read as a log": (f"Line\tFinal\n{log_line('/', 200)}\t{BAD}\n", "in 'Final'"),
    "a row that starts like a comment": (
        table(["Number", "URL", "Final"], ["#1", "/", BAD]),
        "in 'Final'",
    ),
    "a second one": (table(["URL", "Final"], ["/", BAD], ["/", "/a+b"]), "not read, and 1 more"),
    "Windows-1252": (b"URL,Final\n/,/K\xf6ln\xa0Hbf\n", "/Köln%C2%A0Hbf in 'Final'"),
}


@pytest.mark.parametrize(("text", "message"), ALARMS.values(), ids=ALARMS)
def test_a_url_that_was_not_read_is_named(audit, text, message):
    run = audit(text)
    assert (run.code, BAD in run.err or "Köln" in run.err) == (2, True)
    assert message in run.err


CALM = {
    "a field beside a status": lines(OK | {"location": BAD}),
    "a field beside a nested URL": lines({"req": {"url": "/", "next": BAD}, "status": 200}),
    "a field beside a wrapped line": lines({"message": log_line("/", 200), "file": "/my logs/a"}),
    "a referrer in a list": lines(OK | {"headers": {"Referer": [f"https://a.example{BAD}"]}}),
    "a referrer in a wrapped line": lines({"log": log_line("/", 200).replace('"-"', f'"{BAD}"')}),
    "one of several referrers": table(["URL", "Status", "From"], ["/", 200, f"/a\n{BAD}\n/b"]),
    "a request that also stands elsewhere": table(
        ["URL", "Status", "Final"], ["/c++x", 200, "/c++x"]
    ),
    "a decoded copy in a table": table(["URL", "Status", "Final"], [FINE, 200, "/p/red hat"]),
    "a decoded copy in JSON": lines(OK | {"url": FINE, "more": {"a": "/p/red hat", "b": FINE}}),
    "a chain of URLs": table(["URL", "Status", "Redirects"], ["/", 200, "/a > /b, /c"]),
    "a column of prose": table(
        ["URL", "Status", "Title"], *[["/", 200, "Hat"]] * 2, ["/", 200, "/a b"]
    ),
    "an ID that looks like words": lines(
        *(OK | {"t": [i]} for i in ["/Ab3+xQ9z="] * 2 + ["/abcdefgh+ijklmn/oP1q"])
    ),
    "a pattern": lines(OK | {"routes": ["/p/[0-9]+/x", "/(.+)/x", "/\\d+/x"]}),
    "a comment in a list": f"/a\n#\t{BAD}\n/b\n",
    "text between lines of JSON": lines(OK, OK) + f'cannot open "{BAD}"\n',
    "a plain log": f'{log_line("/", 200)}\nerror: "GET {BAD} HTTP/1.1"\n',
    "a plain log with bars": "".join(
        f"web-1 | {line}\n" for line in ["Started", log_line("/", 200), f'"GET {BAD} HTTP/1.1"']
    ),
    "a plain log with commas": "".join(
        f"10:00:0{n},123 {line}\n"
        for n, line in enumerate(["Started", log_line("/", 200), f'"GET {BAD} HTTP/1.1"'])
    ),
    "a path in a message": lines(OK | {"more": {"text": f"Not Found: {BAD}"}}),
    "an app's agent": lines(OK | {"headers": {"User-Agent": ["com.example.shop/12 Darwin/25"]}}),
    "an XPath": table(["URL", "Status", "Link Path"], ["/", 200, "//body/div[@class='a b']/a"]),
    "a made-up name": lines(OK | {"links": ["/p/red+zqxjhat"]}),
    "a broken escape": lines(OK, OK) + '{"a": "/\\u12"}\n',
}


@pytest.mark.parametrize("text", CALM.values(), ids=CALM)
def test_what_needs_no_second_look(audit, text):
    run = audit(text)
    assert (run.code, "was not read" in run.err) == (0, False), run.err


def test_the_policy_and_the_host_count_in_the_second_look(audit):
    text = table(["URL", "Status", "Final"], ["https://a.example/", 200, f"https://b.example{BAD}"])
    assert audit(text).code == 2
    assert audit(text, exclude=["/p/"]).code == audit(text, flags=["--host", "a.example"]).code == 0


@pytest.mark.parametrize(
    ("text", "field"),
    [
        (table(["URL", "Status", "Final"], ["/", 200, BAD]), "url"),
        (table(["URL", "Status", "Final"], ["/", 200, BAD]), "1"),
        (lines({"from": {"url": BAD}, "to": OK}), "to.url"),
    ],
)
def test_with_url_field_a_url_elsewhere_is_only_a_note(audit, text, field):
    run = audit(text, flags=["--url-field", field])
    assert (run.code, f"{BAD} in '" in run.err) == (0, True)


def test_with_url_field_a_url_in_that_field_still_has_to_be_read(audit):
    run = audit(lines({"urls": ["/", BAD], "status": 200}), flags=["--url-field", "urls"])
    assert (run.code, "cut out one URL a line" in run.err) == (2, True)


def test_a_long_list_keeps_its_key(audit):
    text = json.dumps(OK | {"urls": [f"/page/{n}" for n in range(200_000)] + [BAD]})
    assert f"{BAD} in 'urls'" in audit(text).err


@pytest.mark.no_cover
def test_ids_and_fields_that_are_excused_take_no_memory(audit):
    def peak(count):
        maker = Maker(0)
        text = lines(*(OK | {"id": maker.id(), "next": f"/a+b/{n}"} for n in range(count))).encode()
        tracemalloc.start()
        code, size = audit(text).code, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return code, size

    (code, small), (_, large) = peak(5500), peak(9000)
    assert (code, large < 1.2 * small) == (0, True)


def test_what_is_remembered_to_save_time_is_bounded():
    look = SecondLook()
    for text in ["/" + "a" * 1000, *(f"/a%20{n}" for n in range(5000))]:
        assert not look.has_news(text)
    assert (len(look._settled) < 5000, max(map(len, look._settled)) < 1000) == (True, True)


def test_a_list_whose_urls_all_have_a_comma_is_read_whole(audit):
    run = audit("/a+b,c\n/d+e,f\n")
    assert ([*run.each("verdict")], "was not read" in run.err) == (["/a+b,c", "/d+e,f"], False)
