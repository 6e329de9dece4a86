"""`when="canonical"`: the page says where it lives."""

import gzip
import random
import re
import tracemalloc
import zlib
from html import escape
from urllib.parse import quote, unquote

import pytest

from tests.hard_names import MANGLINGS, NAMES
from tests.hosts import HOSTS, pages
from urlnorm_middleware import Policy
from urlnorm_middleware.core.head import HeadReader
from urlnorm_middleware.core.response import Response

CANONICAL = Policy(when="canonical")
HTML = {"Content-Type": "text/html; charset=utf-8"}
GZIPPED = HTML | {"Content-Encoding": "gzip"}
LINK = '<link rel="canonical" href="/a%20b">'
WSGI = HOSTS["wsgi"]


def page(head, headers=HTML):
    body = head if isinstance(head, bytes) else f"<!doctype html><head>{head}</head>Hi".encode()
    return lambda seen: (200, headers, body)


def naming(address):
    return page(f'<link rel="canonical" href="{escape(address)}">')


@pytest.mark.parametrize("method", ["GET", "HEAD"])
@pytest.mark.parametrize(
    "view",
    [
        page(LINK),
        page(gzip.compress(LINK.encode()), GZIPPED),
        page(gzip.compress(b"<head>") + gzip.compress(LINK.encode()), GZIPPED),
        page(b"%PDF" * 500_000, {"Link": '</a%20b>; rel="canonical"'}),
    ],
    ids=["html", "gzip", "two gzip members", "header"],
)
def test_a_duplicate_is_redirected_after_one_probe(host, view, method):
    reply = host("/a+b?c+d", CANONICAL, view, method=method)
    assert (reply.status, reply.location) == (301, "/a%20b?c+d")
    assert [seen.is_probe for seen in reply.seen if seen.path == "/a b"] == [True]


@pytest.mark.parametrize("method", ["GET", "HEAD"])
@pytest.mark.parametrize("address", ["/1+1", "/1%2B1", "/other", "", "http://[", "mailto:1 1"])
def test_any_other_page_goes_out_as_it_is(host, address, method):
    view, events = naming(address), []
    reply = host("/1+1", Policy(when="canonical", on_event=events.append), view, method=method)
    assert (reply.status, reply.body, {*reply.paths}) == (200, view(None)[2], {"/1+1"})
    assert [(event.outcome, event.probes) for event in events] == [("working", method == "HEAD")]


@pytest.mark.parametrize(
    ("target", "address", "location"),
    [
        ("/Q1+Q2+Results", "/Q1+Q2 Results", "/Q1+Q2%20Results"),
        ("/C+++a", "https://origin.example/C%2b%2b%20a?x#y", "/C%2b%2b%20a"),
        ("/x/a+b", " a%20b ", "/x/a%20b"),
        ("/x/a+b", "../x/a%20b", "/x/a%20b"),
        ("/K%25C3%25B6ln%2BHbf", "/Köln Hbf", "/K%C3%B6ln%20Hbf"),
        ("/K%25C3%25B6ln%2520Hbf", "/Köln Hbf", None),  # It may be a copy, and is never probed.
        ("/1%252B1", "/1+1", None),
        ("/a%2520b", "/a b", "/a%20b"),
        ("/a+%25C3", "/a %25C3", "/a%20%25C3"),
        ("/a%0D%0Ab+c", "/a b+c", "/a%20b+c"),
        ("/50%2520off%C2%A0x", "/50%2520off x", "/50%2520off%20x"),
        ("/K%25C3%25B6ln", "/Köln", None),
        ("/c%20%20", "/c++", "/c++"),
        ("/tags/%20/", "/tags/", "/tags/"),
        ("/K%25C3ln", "/Kln", None),
        ("/a+b", "/ab", None),
        ("/a+b", "/a b/", None),
        ("/a+b", "/A b", None),
        ("/a+b", "/a  b", None),
        ("/a+b", "/a\u00a0b", None),
        ("/a+b/c", "/a b", None),
        ("/a%20b+c", "/a+b c", None),
        ("/a+b+", "/a b ", None),
        ("/a%E2%80%8Bb", "/a b", None),
        ("/%2561+b", "/a b", None),
        ("/%20/a", "http://site//a", None),
        ("/a+b", "/a b" + "c" * 4000, None),
    ],
)
def test_only_a_repair_counts(target, address, location):
    assert WSGI(target, CANONICAL, naming(address)).location == location


@pytest.mark.parametrize("target", ["/a+b%20", "/%E2%80%8Ba%C2%AD+b", "/a%0A+b"])
def test_a_trim_takes_one_hop_and_no_probe(host, target):
    reply = host(target, CANONICAL, page(LINK))
    assert (reply.location, len(reply.seen)) == ("/a%20b", 1)


COPIES = {
    "the path": lambda path: naming(path),
    "the path without its line breaks": lambda path: naming(re.sub("[\t\r\n]", "", path)),
    "the URL": lambda path: naming(f"https://example.org{path}"),
    "under a base": lambda path: page(f'<base href=/x/><link rel=canonical href="{path}">'),
    "with escaped letters": lambda path: naming(quote(path, "/% \t\n\f")),
}


@pytest.mark.parametrize("slug", [None, "-"])
@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
@pytest.mark.parametrize(
    "target",
    [
        *("/doc/Draft%20", "/doc/Draft%0C", "/doc/Draft%0A/", "/doc/a%09b", "/doc/a%0A%20b"),
        *("/K%C3%B6ln%20", "/a%C2%A0b%20", "/a%2520b%20", "/a+b%20%20", "/tags/%20"),
    ],
)
def test_a_link_that_is_copied_from_the_request_names_the_page_itself(target, copy, slug):
    reply = WSGI(target, Policy(when="canonical", slug=slug), lambda seen: copy(seen.path)(seen))
    assert (reply.status, len(reply.seen)) == (200, 1)


def test_a_copy_under_a_mount_and_in_a_header_names_the_page_itself(host):
    view = page("", HTML | {"Link": "</my app/Draft >; rel=canonical"})
    assert host("/Draft%20", CANONICAL, view, mount="/my app").status == 200


@pytest.mark.parametrize(("other", "status"), [(200, 301), (404, 200)])
def test_a_copy_of_a_link_that_is_encoded_twice_looks_true_and_is_probed(host, other, status):
    view = pages({"/a%20b": naming("/a%20b")(None), "/a b": other})
    reply = host("/a%2520b", CANONICAL, view)
    assert (reply.status, reply.paths) == (status, ["/a%20b", "/a b"])


def test_on_generated_names_a_copied_link_moves_no_page():
    pieces = [*"ab/+ö \t\n\r\v\f\xa0\u200b\u3000\xad", "%20", "%C3%B6"]
    rng = random.Random(3)
    for _ in range(1000):
        name = "/x" + "".join(rng.choices(pieces, k=rng.randint(1, 6)))
        reply = WSGI(quote(name, "/+"), CANONICAL, pages({name: naming(name)(None)}))
        assert reply.status == 200, name


@pytest.mark.parametrize(
    "head",
    [
        "<LINK HREF=/a%20b REL=Canonical>",
        "<link\nhref='/a b' data-x='>' rel='alternate canonical' />",
        '<link rel=canonical href="/a&#32;b" href="/other">',
        '<base href="/x/"><base href="/y/"><link rel=canonical href="../x/../a%20b">',
        f"<title>a < b <p></title><style>a>b{{}}</style><script>'<body>'</script>\n{LINK}",
        f"<noscript><img></noscript><meta charset=utf-8><link rel=icon href=x><link>{LINK}",
        f"<template><template></template><p></template></b>{LINK}",
        f"{LINK}<link rel=canonical href=/other>",
        f"<!-- {'x' * 65_000} -->{LINK}",
        f"\ufeff{LINK}".encode(),
    ],
    ids=lambda head: repr(head[:40]),
)
def test_links_that_count(head):
    assert WSGI("/a+b", CANONICAL, page(head)).location == "/a%20b"


@pytest.mark.parametrize(
    "head",
    [
        *(f"<{tag}>{LINK}</{tag}>" for tag in ("script", "title", "noscript", "template")),
        *(f"{start}{LINK}" for start in ("</head>", "<body>", "<div>", "text", "<script>")),
        f"<!-- {LINK} -->",
        f"<!-- {'x' * 65_536} -->{LINK}",
        f"<![bogus[ ]]><p>{LINK}",
        '<link rel="canonical-ish" href="/a%20b">',
        '<meta rel="canonical" href="/a%20b">',
        '<base href="/x/"><link rel=canonical href="a%20b">',
        '<base href="http://["><link rel=canonical href="a%20b">',
        b"<head><meta",
        b"",
    ],
    ids=lambda head: repr(head[:40]),
)
def test_links_that_do_not(host, head):
    reply = host("/a+b", CANONICAL, page(head))
    assert (reply.status, reply.body) == (200, page(head)(None)[2])


@pytest.mark.parametrize(
    ("header", "counts"),
    [
        ("</s.css>; rel=preload, <https://x.example/a%20b>;REL=Canonical", True),
        ('<a%20b>; title="x, <y>; rel=next"; rel="alternate canonical"', True),
        ("</s.css>; rel=preload", True),  # Then the head tells.
        ('</x>; title="; rel=canonical"', True),
        ('</x>; rel=canonical; anchor="/y"', True),
        ("</x>; rel=next; rel=canonical", True),
        ("</a+b>; rel=canonical", False),
        ("<http://[>; rel=canonical", False),
    ],
)
def test_the_link_header_comes_first(header, counts):
    view = page("" if "a%20b" in header else LINK, HTML | {"Link": header})
    assert WSGI("/a+b", CANONICAL, view).status == (301 if counts else 200)


@pytest.mark.parametrize(
    ("headers", "encoding", "status"),
    [
        ({"Content-Type": "Application/XHTML+XML"}, "utf-8", 301),
        ({"Content-Type": 'text/html;charset="ISO-8859-1"'}, "latin-1", 301),
        ({"Content-Type": "text/html; charset=utf-16"}, "utf-16", 301),
        ({"Content-Type": "text/html; charset=unknown"}, "utf-8", 301),
        ({"Content-Type": "text/html; charset=hex"}, "utf-8", 200),
        ({"Content-Type": "text/html; charset=zlib"}, "utf-8", 301),
        ({"Content-Type": "text/html; charset*=a; charset*0=b"}, "utf-8", 301),
        ({"Content-Type": "text/plain"}, "utf-8", 200),
        ({"Content-Type": "text/html-ish"}, "utf-8", 200),
        (HTML | {"Content-Encoding": "br"}, "utf-8", 200),
        (GZIPPED, "utf-8", 200),
        ({}, "utf-8", 200),
    ],
    ids=str,
)
def test_types_and_encodings(headers, encoding, status):
    body = "<link rel=canonical href='/ö b'>".encode(encoding)
    assert WSGI("/%C3%B6+b", CANONICAL, page(body, headers)).status == status


@pytest.mark.slow
def test_a_gzip_bomb_is_not_unpacked():
    packer = zlib.compressobj(wbits=31)
    bomb = b"".join(packer.compress(b" " * 2**20) for _ in range(20)) + packer.flush()
    view = page(bomb, GZIPPED)
    tracemalloc.start()
    reply = WSGI("/a+b", CANONICAL, view)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert reply.body == bomb
    assert peak < 5 * 2**20


@pytest.mark.parametrize(
    ("coding", "start", "chunk", "most"),
    [
        ("identity", b"<!--", b"x" * 1000, 66),
        ("identity", b"<link ", b"a=b " * 1000, 17),
        ("identity", b"", b"<meta>" * 100, 110),
        ("gzip", gzip.compress(b"", mtime=0)[:10], b"\0\0\0\xff\xff" * 100, 132),  # Empty blocks.
    ],
    ids=["comment", "tag", "tags", "gzip"],
)
def test_an_endless_head_is_given_up(coding, start, chunk, most):
    reader = HeadReader(Response(200, [*HTML.items(), ("Content-Encoding", coding)]))
    assert reader.feed(start)
    assert not all(reader.feed(chunk) for _ in range(most))


def test_a_head_may_be_cut_anywhere():
    body = f"<!-- {'x' * 200} --><link rel=canonical href='/ö b'>".encode()
    reader = HeadReader(Response(200, [*HTML.items()]))
    assert all(reader.feed(bytes([byte])) for byte in body[:-1])
    reader.feed(body[-1:])
    assert reader.close() == "/ö b".encode().decode("latin-1")


@pytest.mark.parametrize("status", [404, 301, 401, 500])
def test_a_mirror_that_names_its_origin_keeps_its_page(host, status):
    reply = host("/a+b", CANONICAL, pages({"/a+b": page(LINK)(None), "/a b": status}))
    assert (reply.status, reply.body, len(reply.seen)) == (200, page(LINK)(None)[2], 2)


@pytest.mark.parametrize(
    ("public_prefix", "address", "location"),
    [
        (None, "/my%20app/a%20b", "/my%20app/a%20b"),
        (None, "a%20b", "/my%20app/a%20b"),
        (None, "/a%20b", None),
        (None, "/other/a%20b", None),
        ("/x+y", "/x%2By/a%20b", "/x+y/a%20b"),
        ("/x+y", "/my app/a%20b", "/x+y/a%20b"),
        ("/x+y", "/x y/a%20b", None),
    ],
)
def test_mounts(host, public_prefix, address, location):
    policy = Policy(when="canonical", public_prefix=public_prefix)
    assert host("/a+b", policy, naming(address), mount="/my app").location == location


@pytest.mark.parametrize(
    ("options", "request_", "calls"),
    [
        ({"action": "rewrite"}, {}, 1),
        ({"action": "report"}, {}, 2),
        ({"exclude": ["/a b"]}, {}, 1),
        ({"when": "missing"}, {}, 1),
        ({"missing": lambda *_: 1 / 0}, {}, 1),
        ({"exists": lambda path: True}, {"method": "POST"}, 1),
        ({"exists": lambda path: path == "/a+b"}, {}, 1),
        ({"exists": lambda path: path == "/a+b" or 1 / 0}, {}, 1),
        ({}, {"method": "POST"}, 1),
    ],
)
def test_when_a_duplicate_stays(host, options, request_, calls):
    reply = host("/a+b", Policy(**{"when": "canonical"} | options), page(LINK), **request_)
    assert (reply.status, reply.body, len(reply.seen)) == (200, page(LINK)(None)[2], calls)


def test_only_a_200_is_asked_for_its_address(host):
    assert host("/a+b", CANONICAL, pages({"/a+b": (206, HTML, LINK.encode())})).paths == ["/a+b"]


def test_a_location_that_is_too_long_leaves_the_page():
    assert WSGI("/a+b?" + "q" * 3100, CANONICAL, page(LINK)).status == 200


def test_exists_confirms_in_place_of_the_probe(host):
    reply = host("/a+b", Policy(when="canonical", exists=lambda path: True), page(LINK))
    assert (reply.location, len(reply.seen)) == ("/a%20b", 1)


def test_what_exists_knows_is_not_searched_for():
    policy = Policy(when="canonical", exists=lambda path: True)
    assert WSGI("/a+b", policy, pages({"/a b": 200})).status == 404


def test_it_does_all_that_missing_does(host):
    assert host("/wiki/New+York", CANONICAL).location == "/wiki/New%20York"


@pytest.mark.no_cover
@pytest.mark.slow
def test_on_a_shop_every_duplicate_takes_one_hop_and_no_own_address_moves():
    def slug(path):
        return "".join(filter(str.isalnum, unquote(path)))

    shop = {slug(name): name for name in sorted(NAMES)}

    def view(seen):
        return naming(quote(shop[slug(seen.path)], "/+"))(seen)

    get, rng = WSGI.client(CANONICAL, view), random.Random(10)
    for name in shop.values():
        own = quote(name, "/+")
        assert get(own).status == get(quote(name)).status == 200
        for mangle in rng.sample([*MANGLINGS.values()], 2):
            link = mangle(name) + rng.choice(["", "%E2%80%8B"])
            may_be_a_copy = unquote(unquote(link)) == name and link.count("%25") > link.count(
                "%2520"
            )
            assert get(link).location == (None if may_be_a_copy else own), link


@pytest.mark.parametrize("target", ["/K%25C3%25B6ln", "/k7Qx2Mf9/a+b"])
def test_exists_confirms_what_no_probe_may_but_a_page_with_a_token_is_left_alone(target):
    policy = Policy(when="canonical", exists=bool)
    reply = WSGI(target, policy, naming("/Köln" if "K" in target else "a b"))
    assert (reply.location, len(reply.seen)) == ("/K%C3%B6ln" if "K" in target else None, 1)


def test_the_redirect_carries_the_cookies_of_the_page_and_none_of_its_probes():
    def view(seen):
        return 200, HTML | {"Set-Cookie": f"probe={seen.is_probe}"}, LINK.encode()

    reply = WSGI("/a+b", CANONICAL, view, method="HEAD", headers={"Cookie": "probe=0"})
    assert reply.cookies == ["probe=False"]
    assert [seen.headers.get("cookie") for seen in reply.seen] == ["probe=0", None, None]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(("excess", "link"), [(0, "/a%20b"), (1, None)])
@pytest.mark.parametrize("size", [7, 50_000])
def test_exactly_64_kib_are_read(pack, excess, link, size):
    body = b"<!--\xff-->".ljust(65_536 + excess - len(LINK)) + LINK.encode()
    packed = pack(body[:30_000]) + pack(body[30_000:60_000]) + pack(body[60_000:])
    reader = HeadReader(Response(200, [*(HTML if pack is bytes else GZIPPED).items()]))
    assert not all(reader.feed(packed[at : at + size]) for at in range(0, len(packed), size))
    assert reader.close() == link


def test_a_broken_gzip_stream_is_given_up_at_once():
    assert not HeadReader(Response(200, [*GZIPPED.items()])).feed(b"no gzip")


@pytest.mark.parametrize(
    "link",
    [
        '<link rel=canonical href="/hat&nbsp;">',
        '<link rel=canonical href="\t /hat\u00a0 \n">',
        "<link rel=canonical href=/hat\u00a0>",
        '<base href="/hat&nbsp;"><link rel=canonical href="?">',
    ],
)
def test_a_no_break_space_is_part_of_a_link(host, link):
    assert host("/hat%C2%A0", CANONICAL, page(link)).status == 200


def hiding(first, link=LINK):
    """A page whose head shows only in an unconditional, uncompressed response."""

    def view(seen):
        is_plain = seen.headers.get("accept-encoding") == "identity"
        return page(link)(seen) if is_plain and "if-none-match" not in seen.headers else first

    return lambda seen: 200 if seen.path == "/a b" else view(seen)


HIDDEN = {
    "brotli": (200, HTML | {"Content-Encoding": "br"}, b"packed"),
    "zstandard": (200, HTML | {"Content-Encoding": "zstd"}, b"packed"),
    "not modified": (304, {}, b""),
}
BROWSER = {"Accept-Encoding": "gzip, br, zstd", "If-None-Match": '"1"'}


@pytest.mark.parametrize("first", HIDDEN.values(), ids=HIDDEN)
def test_one_more_probe_reads_a_head_that_is_hidden(host, first):
    reply = host("/a+b", CANONICAL, hiding(first), headers=BROWSER)
    assert (reply.location, reply.paths) == ("/a%20b", ["/a+b", "/a+b", "/a b"])
    reply = host("/a+b", CANONICAL, hiding(first, ""), headers=BROWSER)
    assert (reply.status, reply.body, len(reply.seen)) == (first[0], first[2], 2)


def test_a_compressed_file_that_is_no_page_costs_no_probe(host):
    view = hiding((200, {"Content-Type": "text/css", "Content-Encoding": "br"}, b""))
    assert host("/a+b", CANONICAL, view, headers=BROWSER).paths == ["/a+b"]


def test_the_head_of_an_error_page_does_not_count(host):
    def view(seen):
        return (500, HTML, LINK.encode()) if seen.is_probe else HIDDEN["brotli"]

    reply = host("/a+b", CANONICAL, view)
    assert (reply.body, len(reply.seen)) == (b"packed", 2)


def test_a_page_that_has_waited_long_enough_gets_no_probe(host, monkeypatch):
    monkeypatch.setattr("urlnorm_middleware.core.decision._PAGE_SECONDS", -1)
    reply = host("/a+b", CANONICAL, hiding(HIDDEN["brotli"]))
    assert (reply.body, len(reply.seen)) == (b"packed", 1)


def test_a_probe_as_the_client_reads_the_head_of_a_members_page(host):
    def view(seen):
        return hiding(HIDDEN["brotli"])(seen) if "cookie" in seen.headers else 401

    policy = Policy(when="canonical", probe_as="client")
    assert host("/a+b", policy, view, headers=BROWSER | {"Cookie": "a=b"}).location == "/a%20b"
