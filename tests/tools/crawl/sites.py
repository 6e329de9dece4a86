"""Small sites, each with what a crawl should say of it."""

import itertools
import json
import random
import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, urlencode

HTML = "text/html; charset=utf-8"
BAD = {"/tags/New+York": "/tags/New%20York"}
LOGIN = '<form><input type="password" name="secret"></form><a href="/reset">Forgot it?</a>'


class Case(NamedTuple):
    make: Callable  # Returns the WSGI app.
    code: int
    found: dict  # Each finding's path and its repair.
    flags: tuple
    says: str  # Somewhere on standard error.
    most_requests: int


EARNED, REACH, GATE = {}, {}, {}


def case(group, code, found=(), flags=(), says="", most_requests=200):
    return lambda make: (
        group.setdefault(
            make.__name__, Case(make, code, dict(found), flags, says, most_requests)
        ).make
    )


def page(*links, head="", body=""):
    anchors = "".join(f'<a href="{link}">link</a> ' for link in links)
    return (
        200,
        {"Content-Type": HTML},
        f"<!doctype html><html><head><title>t</title>{head}</head><body>{anchors}{body}",
    )


def file(kind, body="data"):
    return 200, {"Content-Type": kind}, body


def status(number, **headers):
    return number, {"Content-Type": HTML, **headers}, "<p>no"


def site(routes, otherwise=lambda path, query: status(404)):
    """A route is an answer, or a function of the query's pairs that returns one."""
    routes = {
        "/tags/New York": page("/", body="New York"),
        "/robots.txt": status(404),
        "/sitemap.xml": status(404),
    } | routes

    def app(environ, start_response):
        path, query = (
            environ["PATH_INFO"].encode("latin-1").decode(),
            parse_qsl(environ.get("QUERY_STRING", "")),
        )
        answer = routes.get(path) or otherwise(path, query)
        number, headers, body = answer(query) if callable(answer) else answer
        body = body if isinstance(body, bytes) else body.encode()
        start_response(f"{number} X", [*headers.items(), ("Content-Length", str(len(body)))])
        return [body]

    return app


def posts(count):
    return {"/": page(*(f"/post-{n}" for n in range(count)))} | {
        f"/post-{n}": page("/", body=f"Post {n}") for n in range(count)
    }


def word(number):
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


def turning(app, after, answer):
    """After so many requests, every page but /login gets this answer."""
    asked, other = (
        itertools.count(),
        site({"/login": page(body=LOGIN), "/reset": page()}, lambda path, query: answer),
    )
    return lambda environ, start_response: (app if next(asked) < after else other)(
        environ, start_response
    )


# A pass is earned.


def built_for_the_live_host(head):
    live = "https://blog.example"
    return site(
        {
            "/": page(
                f"{live}/about",
                f"{live}/trips",
                f"{live}/archive",
                "https://code.example/me",
                head=head,
            ),
            "/about": page(f"{live}/"),
            "/archive": page(f"{live}/trips"),
            "/trips": page(f"{live}/tags/New+York"),
        }
    )


@case(EARNED, 1, BAD, says="blog.example")
def absolute_links_with_a_canonical():
    return built_for_the_live_host('<link rel="canonical" href="https://blog.example/">')


@case(EARNED, 1, BAD, says="blog.example")
def absolute_links_and_nothing_else():
    return built_for_the_live_host("")


@case(EARNED, 0)
def a_parent_site_has_the_same_pages():
    shared = {
        "/about": page(body="About"),
        "/contact": page(body="Contact"),
        "/privacy": page(body="Privacy"),
    }
    return site(
        {
            "/": page("/news", *(f"https://parent.example{path}" for path in shared)),
            "/news": page("https://parent.example/tags/New+York"),
        }
        | shared
    )


@case(EARNED, 0)
def one_page_that_links_only_to_other_sites():
    return site(
        {
            "/": page(
                "https://code.example/",
                "https://code.example/me",
                "https://code.example/tags/New+York",
            )
        }
    )


@case(EARNED, 2, says="JavaScript")
def links_are_made_by_a_script():
    return site({"/": page(body='<div id="app"></div><script src="/app.js"></script>')})


@case(EARNED, 2, says="--header")
def the_start_page_asks_for_a_login():
    return site(
        {
            "/": status(302, Location="/login?next=/"),
            "/login": page(body=LOGIN),
            "/reset": page("/login"),
        }
    )


@case(EARNED, 2, says="--ignore-robots")
def robots_hides_all_but_the_start_page():
    return site(posts(5) | {"/robots.txt": file("text/plain", "User-agent: *\nDisallow: /post")})


@case(EARNED, 2)
def the_start_page_leads_to_a_download():
    return site({"/": status(302, Location="/cv.pdf"), "/cv.pdf": file("application/pdf")})


@case(EARNED, 2)
def a_firewall_locks_the_crawl_out():
    return turning(site(posts(40)), 15, status(403))


@case(EARNED, 2)
def the_session_ends_midway():
    return turning(site(posts(40)), 15, status(302, Location="/login"))


@case(EARNED, 0)
def a_members_area_is_counted_and_is_no_failure():
    return site(
        posts(5)
        | {
            "/post-1": page("/members", "/admin"),
            "/members": status(403),
            "/admin": status(302, Location="/login"),
            "/login": page(body=LOGIN),
        }
    )


@case(EARNED, 2)
def both_ends_of_a_redirect_loop_are_linked():
    return site(
        posts(3)
        | {
            "/post-1": page("/a", "/b"),
            "/a": status(301, Location="/b"),
            "/b": status(301, Location="/a"),
        }
    )


def says_missing_with(answer):
    return site(
        {
            "/": page("/tags/New+York", "/tags/c++", "/about"),
            "/about": page(),
            "/tags/c++": page(body="A language"),
        },
        lambda path, query: answer,
    )


@case(EARNED, 1, BAD)
def missing_is_403_as_on_a_bucket():
    return says_missing_with(status(403))


@case(EARNED, 1, BAD)
def missing_is_a_page_that_says_sorry():
    return says_missing_with(page("/", body="Sorry, there is nothing here."))


@case(EARNED, 1, BAD)
def missing_is_a_redirect_home():
    return says_missing_with(status(302, Location="/"))


@case(
    EARNED,
    1,
    {
        "/files/Big+Film.mp4": "/files/Big%20Film.mp4",
        "/files/Pay+Slip.pdf": "/files/Pay%20Slip.pdf",
    },
)
def the_repair_is_sent_elsewhere_or_guarded():
    return site(
        posts(2)
        | {
            "/post-1": page("/files/Big+Film.mp4", "/files/Pay+Slip.pdf"),
            "/files/Big Film.mp4": status(302, Location="https://cdn.example/1?signature=2"),
            "/files/Pay Slip.pdf": status(401),
        }
    )


@case(EARNED, 0)
def a_dead_link_on_a_site_that_adds_slashes():
    routes = {"/": page("/about/", "/tags/No+Such"), "/about/": page()}
    return site(
        routes,
        lambda path, query: (
            status(404)
            if path.endswith("/")
            else status(301, Location=quote(path, safe="/+") + "/")
        ),
    )


@case(EARNED, 1, BAD)
def a_language_is_added_and_the_link_is_redirected():
    return site(
        {
            "/": page("/tags/New+York", "/about"),
            "/about": page(),
            "/en/tags/New York": page(body="New York"),
            "/tags/New+York": status(302, Location="/en/tags/New+York"),
            "/tags/New York": status(302, Location="/en/tags/New%20York"),
            "/en/tags/New+York": status(301, Location="/en/tags/New%20York"),
        }
    )


@case(EARNED, 1, BAD)
def the_first_link_to_a_path_has_a_dead_query():
    return site(
        {
            "/": page("/tags/New+York?page=9", "/about"),
            "/about": page("/tags/New+York?page=1"),
            "/tags/New York": lambda query: (
                status(404) if ("page", "9") in query else page(body="New York")
            ),
        }
    )


@case(EARNED, 0, most_requests=4000)
def a_catch_all_page_varies_by_itself():
    chance = random.Random(1)
    links = [f"/app/{n}+1" for n in range(200)]
    return site(
        {"/": page(*links)},
        lambda path, query: page("/", body=f"<p>Tip: {chance.choice(['sleep', 'walk', 'read'])}"),
    )


@case(EARNED, 1, BAD)
def a_byte_is_outside_the_declared_charset():
    text = b'<meta charset="shift_jis"><a href="/about">a</a> \x87\x40 \xff '
    text += b'<a href="/tags/New+York">b</a>'
    return site({"/": file("text/html", text), "/about": page()})


@case(EARNED, 1, {"/K%C3%B6ln+Hbf": "/K%C3%B6ln%20Hbf"})
def text_stands_before_the_charset():
    text = '<title>Köln</title><meta charset="utf-8"><a href="/Köln+Hbf">a</a>'
    return site({"/": file("text/html", text), "/Köln Hbf": page()})


@case(EARNED, 1, BAD)
def a_template_is_left_open_inside():
    return site(
        {
            "/": page(
                "/about", body='<template><tr><td>x</template><a href="/tags/New+York">b</a>'
            ),
            "/about": page(),
        }
    )


@case(EARNED, 0)
def a_srcset_has_a_wrong_unit():
    return site(
        posts(2)
        | {"/post-1": page(body='<img srcset="/hat.png 480px">'), "/hat.png": file("image/png")}
    )


# It ends, and it reaches every place.


@case(
    REACH,
    1,
    {f"/img/hat+{n}.png": f"/img/hat%20{n}.png" for n in (3, 170, 299)},
    most_requests=1500,
)
def a_shop_with_filters():
    choices = (
        [("size", n) for n in "12345"]
        + [("colour", n) for n in "abcdefgh"]
        + [("sort", n) for n in ("new", "price")]
    )

    def listing(query):
        number, chosen = (
            int(dict(query).get("page", 1)),
            [pair for pair in query if pair[0] != "page"],
        )
        hats = [
            n
            for n in range(300)
            if all((n + ord(value[0])) % 3 for name, value in chosen if name != "sort")
        ]
        more = [[*chosen, pair] for pair in choices if pair not in chosen]
        if number * 20 < len(hats):
            more.append([*chosen, ("page", number + 1)])
        return page(
            *(f"/hat-{n}" for n in hats[number * 20 - 20 : number * 20]),
            *(f"/hats?{urlencode(each)}" for each in more),
        )

    hats = {
        f"/hat-{n}": page(
            "/hats", body=f'<img src="/img/hat{"+" if n in (3, 170, 299) else "%20"}{n}.png">'
        )
        for n in range(300)
    }
    return site(
        {"/": page("/hats"), "/hats": listing}
        | hats
        | {f"/img/hat {n}.png": file("image/png") for n in range(300)}
    )


@case(REACH, 1, BAD, most_requests=1500)
def every_page_is_a_query():
    def index(query):
        asked = {name: int(value) for name, value in query if value.isdigit()}
        if "id" in asked:
            planted = ["/tags/New+York"] if asked["id"] == 297 else []
            return page("/", *planted, body=f"Thread {asked['id']}")
        if "forum" not in asked:
            return page(*(f"/?forum={n}&page=0" for n in range(5)))
        first = asked["forum"] * 60 + asked["page"] * 2
        targets = [f"/?do=read&id={first}", f"/?do=read&id={first + 1}"]
        if asked["page"] < 29:
            targets.append(f"/?forum={asked['forum']}&page={asked['page'] + 1}")
        return page(*targets)

    return site({"/": index})


def calendar(text):
    def month(path, query):
        if not path.startswith("/events/"):
            return status(404)
        number, _, day = path.removeprefix("/events/").partition("/")
        days = [f"/events/{number}/{day}" for day in range(1, 4)]
        return (
            page("/")
            if day
            else page(
                f"/events/{int(number) - 1}",
                f"/events/{int(number) + 1}",
                *days,
                body=text(int(number)),
            )
        )

    return site(posts(5) | {"/post-1": page("/events/24000")}, month)


@case(REACH, 0, most_requests=2500)
def an_endless_calendar():
    return calendar(lambda number: f"Month {word(number % 12)} of {number // 12}")


@case(REACH, 2, flags=("--max-pages", "1200"), says="/events/", most_requests=1300)
def a_trap_that_keeps_saying_new_things_is_named():
    return calendar(word)


@case(REACH, 0, flags=("--exclude", "^/events/"))
def a_trap_is_excluded():
    return calendar(word)


@case(REACH, 1, BAD, most_requests=400)
def a_book_is_no_trap():
    chapters = {f"/chapter/{n}": page(f"/chapter/{n + 1}", body=word(n)) for n in range(300)}
    chapters["/chapter/250"] = page("/chapter/251", "/tags/New+York", body=word(250))
    chapters["/chapter/300"] = page(body=word(300))
    return site({"/": page("/chapter/0")} | chapters)


@case(REACH, 0, flags=("--max-pages", "100"), most_requests=400)
def images_and_sheets_do_not_use_up_the_limit():
    images = "".join(f'<img src="/img/hat%20{n}.png">' for n in range(300))
    pages = {
        f"/{word(n)}": page(head=f'<link rel="stylesheet" href="/main.css?t={n}">')
        for n in range(70)
    }
    return site(
        {"/": page(*pages, body=images), "/main.css": file("text/css", "p { color: red }")} | pages
    )


@case(REACH, 2, flags=("--max-pages", "50"), most_requests=600)
def the_limit_also_bounds_what_is_judged():
    return site({"/": page(*(f"/tags/no+such+{n}" for n in range(3000)))})


PLACES = [
    "style",
    "block",
    "sheet",
    "import",
    "bare",
    "lazy",
    "lazyset",
    "card",
    "data",
    "logo",
    "item",
]


@case(
    REACH,
    1,
    {
        f"/img/{name}{' ' if name == 'bare' else '+'}one.png": f"/img/{name}%20one.png"
        for name in PLACES
    },
)
def links_stand_in_other_places():
    head = """
        <style>h1 { background: url("/img/block+one.png") } /* url(/img/old+one.png) */</style>
        <link rel="stylesheet" href="/css/main.css">
        <link rel="alternate" type="application/rss+xml" href="/feed">
        <meta name="twitter:image" content="/img/card+one.png">
        <script type="application/ld+json">
        {"image": ["/img/data+one.png"], "name": "/ is a slash"}</script>"""
    body = """
        <p style="background: url('/img/style+one.png')">
        <p style="background: url(/img/bare one.png)">
        <img data-src="/img/lazy+one.png" data-srcset="/img/lazyset+one.png 2x"
             data-title="/ or not">"""
    feed = """<rss version="2.0"><channel><image><url>/img/logo+one.png</url></image>
        <item><description>&lt;img src="/img/item+one.png"&gt;</description></item>
        </channel></rss>"""
    return site(
        {f"/img/{name} one.png": file("image/png") for name in [*PLACES, "old"]}
        | {
            "/": page("/about", head=head, body=body),
            "/about": page(),
            "/feed": file("application/rss+xml", feed),
            "/css/main.css": file(
                "text/css", '@import "more.css"; p { background: url(../img/sheet+one.png) }'
            ),
            "/css/more.css": file("text/css", "p { background: url(../img/import+one.png) }"),
        }
    )


@case(REACH, 1, BAD)
def an_api_answers_in_json():
    return site(
        {
            "/": file(
                "application/json", json.dumps({"cities": "/cities", "about": "/ is the index"})
            ),
            "/cities": file(
                "application/json",
                json.dumps(
                    {"next": None, "results": [{"name": "New York", "url": "/tags/New+York"}]}
                ),
            ),
        }
    )


@case(
    REACH,
    1,
    {
        "/topic/Old%20Barns": "/topic/old-barns",
        "/topic/night shift": "/topic/night-shift",
        "/media/red+shoe.jpg": "/media/red_shoe.jpg",
    },
)
def the_page_has_a_hyphen_or_an_underscore():
    return site(
        {
            "/": page(
                "/topic/Old%20Barns",
                "/topic/night shift",
                "/topic/no%20such",
                body='<img src="/media/red+shoe.jpg">',
            ),
            "/topic/old-barns": page(body="Barns"),
            "/topic/night-shift": page(body="Nights"),
            "/media/red_shoe.jpg": file("image/jpeg"),
        }
    )


@case(REACH, 0)
def a_route_serves_any_slug():
    return site(
        posts(2) | {"/post-1": page("/tag/no%20such")},
        lambda path, query: (
            page(body="No posts") if re.fullmatch(r"/tag/[\w-]+", path) else status(404)
        ),
    )


@case(REACH, 0)
def a_catch_all_serves_text_that_is_no_link():
    return site(
        {
            "/": page(
                "/about",
                body='<script type="application/ld+json">{"name": "/r/hats is a forum"}</script>',
            )
        },
        lambda path, query: page("/"),
    )


@case(REACH, 0, flags=("--ignore", "literal"))
def a_raw_space_that_works_can_be_ignored():
    return site({"/": page("/tags/New York")})


@case(REACH, 1, {"/topic/night shift": "/topic/night-shift"}, flags=("--ignore", "literal"))
def a_raw_space_that_is_broken_cannot():
    return site({"/": page("/topic/night shift"), "/topic/night-shift": page(body="Nights")})


def linking(*links, body="", **routes):
    """Three pages, the last of which has these links."""
    return posts(2) | {"/post-1": page(*links, body=body)} | routes


# Every link with a space is requested.


@case(GATE, 1, {"/media/old%20barn.jpg": "/media/old_barn.jpg"})
def an_upload_is_stored_with_an_underscore():
    images = '<img src="/media/old%20barn.jpg"><img src="/media/new%20barn.jpg">'
    return site(
        linking(body=images)
        | {"/media/old_barn.jpg": file("image/jpeg"), "/media/new barn.jpg": file("image/jpeg")}
    )


@case(GATE, 1, BAD)
def a_page_about_a_file_has_the_name_of_that_file():
    return site(linking("/view/old%20notes.txt") | {"/view/old notes.txt": page("/tags/New+York")})


@case(GATE, 1, BAD, flags=("--exhaustive",))
def the_same_with_a_plain_name():
    return site(linking("/view/notes.txt") | {"/view/notes.txt": page("/tags/New+York")})


@case(GATE, 0)
def a_file_that_fails_is_no_reason_to_fail():
    return site(linking("/export/all%20rows.csv") | {"/export/all rows.csv": status(500)})


@case(
    GATE,
    1,
    {
        "/about/%C2%A0/contact": "/contact",
        "/about/%20https://maps.example/barn": "https://maps.example/barn",
    },
)
def a_blank_before_a_link_makes_it_relative():
    return site(
        {
            "/": page("/about/"),
            "/about/": page("&nbsp;/contact", "%20https://maps.example/barn"),
            "/contact": page("/", body="Write to us"),
        }
    )


@case(GATE, 1, {"/files/50% off.pdf": "/files/50%25%20off.pdf"}, flags=("--ignore", "literal"))
def a_name_has_a_percent_sign_that_the_server_refuses():
    app, refusal = (
        site(linking("/files/50% off.pdf") | {"/files/50% off.pdf": file("application/pdf")}),
        site({}, lambda path, query: status(400)),
    )
    return lambda environ, start_response: (
        refusal if "%%" in (environ.get("RAW_URI") or environ["test.target"]) else app
    )(environ, start_response)


@case(GATE, 1, {"/documents/plan.pdf%C2%A0": "/documents/plan.pdf"})
def a_download_names_an_encoding_that_does_not_exist():
    return site(
        linking("/documents/plan.pdf%C2%A0")
        | {
            "/documents/plan.pdf": (
                200,
                {"Content-Type": "application/pdf", "Content-Encoding": "None"},
                "data",
            )
        }
    )


@case(GATE, 1, BAD)
def the_link_is_gone_while_a_made_up_name_is_not_found():
    return site(linking("/tags/New+York") | {"/tags/New+York": status(410)})


@case(GATE, 1, BAD)
def a_path_is_served_only_under_its_first_query():
    return site(
        linking("/tags/New+York?page=2", "/tags/New+York")
        | {"/tags/New+York": lambda query: page("/", body="Page two") if query else status(404)}
    )


@case(GATE, 1, BAD)
def a_name_only_ends_like_a_logout():
    return site(linking("/parts/analog-out") | {"/parts/analog-out": page("/tags/New+York")})


# --strict


def media_is_not_served():
    return site(linking("/media/Price+List.pdf", "/gone", body='<img src="/media/old%20barn.jpg">'))


@case(GATE, 0)
def dead_links_pass_as_before():
    return media_is_not_served()


@case(GATE, 1, {"/media/Price+List.pdf": None, "/media/old%20barn.jpg": None}, flags=("--strict",))
def dead_links_with_a_space_do_not_pass_strict():
    return media_is_not_served()


@case(GATE, 1, {"/get?file=old%2520barn": None}, flags=("--strict",))
def a_query_is_encoded_twice():
    return site(
        linking("/get?file=old%2520barn", "/get?file=old+barn")
        | {"/get": lambda query: page() if query == [("file", "old barn")] else status(404)}
    )


@case(GATE, 0, flags=("--strict",))
def strict_passes_a_healthy_site():
    return site(
        linking("/gone", "/tags/c++", "/tags/New%20York", "/staff/pay%20slips")
        | {"/tags/c++": page(body="A language"), "/staff/pay slips": status(401)}
    )


# It sees the site, or says why not.


@case(GATE, 1, BAD, says="diary.example")
def some_links_are_relative_and_some_name_the_live_host():
    names = ["cows", "goats", "hens", "pigs", "sheep", "tractors"]
    pages = {
        f"/{name}": page("/", *["/tags/New+York"] * (name == "pigs"), body=name)
        for name in names[:5]
    }
    return site(
        linking(
            *(f"https://diary.example/{name}" for name in names),
            *(f"https://wiki.example/wiki/{name}" for name in names),
        )
        | pages
    )


@case(GATE, 2, says=".html")
def the_live_host_adds_html_and_this_server_does_not():
    guide = {f"/guide/{word(n)}.html": page("/", body=word(n)) for n in range(8)}
    return site(
        {"/": page("/guide/"), "/guide/": page(*(path.removesuffix(".html") for path in guide))}
        | guide
    )


@case(GATE, 2, says="under /diary/")
def the_site_was_built_for_a_folder():
    pages = {f"/{word(n)}/": page("/diary/", body=word(n)) for n in range(6)}
    return site({"/": page(*(f"/diary{path}" for path in pages))} | pages)


@case(GATE, 0)
def most_links_lead_to_a_part_that_is_deployed_elsewhere():
    return site(linking(*(f"/api/{word(n)}" for n in range(40))))


@case(GATE, 0, says="robots.txt")
def robots_is_on_another_host():
    return site(posts(2) | {"/robots.txt": status(301, Location="https://cdn.example/robots.txt")})


# It ends, and loses no page by that.


@case(GATE, 1, BAD, most_requests=400)
def a_table_sorts_by_several_columns():
    def table(query):
        keys = [key for key in dict(query).get("o", "").split(".") if key]
        orders = [
            ["-" * (column in keys) + column, *(key for key in keys if key.lstrip("-") != column)]
            for column in "123456"
        ]
        return page(
            *(f"/rows?o={'.'.join(order)}" for order in orders),
            *(f"/rows/{n}?back={quote(urlencode(query))}" for n in "123"),
        )

    return site(
        {
            "/": page("/rows"),
            "/rows": table,
            "/rows/1": page("/"),
            "/rows/2": page("/"),
            "/rows/3": page("/tags/New+York"),
        }
    )


@case(GATE, 0)
def filters_are_joined_by_semicolons():
    def app(environ, start_response):
        chosen = dict(pair.split("=") for pair in environ["QUERY_STRING"].split(";") if pair)
        queries = (
            ";".join(map("=".join, sorted((chosen | {name: value}).items())))
            for name in "abcd"
            for value in "uvwxyz"
        )
        return site({"/": page(*(f"/?{query}" for query in queries))})(environ, start_response)

    return app


@case(GATE, 1, BAD, most_requests=400)
def a_diary_has_its_dates_in_the_query():
    days = [f"2025-{month:02}-{day:02}" for month in range(1, 9) for day in range(1, 29)]
    return site(
        {
            "/": page(*(f"/day?d={day}" for day in days)),
            "/day": lambda query: page(
                *["/tags/New+York"] * (query[0][1] == days[-1]), body=word(days.index(query[0][1]))
            ),
        }
    )


@case(GATE, 1, BAD, most_requests=400)
def pages_have_a_cursor_that_ends_in_an_equals_sign():
    def listing(query):
        number = int(dict(query).get("cursor", "0=").rstrip("="))
        return page(
            f"/item/{number}",
            *([f"/?cursor={number + 1}%3D"] if number < 80 else ["/tags/New+York"]),
        )

    return site({"/": listing} | {f"/item/{n}": page() for n in range(81)})


@case(GATE, 1, BAD, most_requests=400)
def only_one_product_has_a_review():
    def product(number):
        return lambda query: page(
            f"/hat/{number}?tab=reviews", *["/tags/New+York"] * (bool(query) and number == 77)
        )

    return site(
        {"/": page(*(f"/hat/{n}" for n in range(80)))}
        | {f"/hat/{n}": product(n) for n in range(80)}
    )
