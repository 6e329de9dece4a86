"""Files of random shape."""

import base64
import csv
import json
import random

from tests.tools.audit.writers import log_line, table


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
            if " one" in value:  # In a column of prose, a raw space ends a URL.
                columns = [at for at in columns if kinds[at] == self.url]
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
