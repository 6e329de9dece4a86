"""A crawl ends, and loses no page by that."""

from urllib.parse import quote, urlencode

from tests.tools.crawl.sites.parts import (
    BAD,
    STRICT,
    case,
    file,
    linking,
    page,
    posts,
    site,
    status,
    word,
)


@case(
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


@case(1, BAD, most_requests=1500)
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


@case(0, most_requests=2500)
def an_endless_calendar():
    return calendar(lambda number: f"Month {word(number % 12)} of {number // 12}")


@case(2, flags=("--max-pages", "1200"), says="/events/", most_requests=1300)
def a_trap_that_keeps_saying_new_things_is_named():
    return calendar(word)


@case(0, flags=("--exclude", "^/events/"))
def a_trap_is_excluded():
    return calendar(word)


@case(1, BAD, most_requests=400)
def a_book_is_no_trap():
    chapters = {f"/chapter/{n}": page(f"/chapter/{n + 1}", body=word(n)) for n in range(300)}
    chapters["/chapter/250"] = page("/chapter/251", "/tags/New+York", body=word(250))
    chapters["/chapter/300"] = page(body=word(300))
    return site({"/": page("/chapter/0")} | chapters)


@case(0, flags=("--max-pages", "100"), most_requests=400)
def images_and_sheets_do_not_use_up_the_limit():
    images = "".join(f'<img src="/img/hat%20{n}.png">' for n in range(300))
    pages = {
        f"/{word(n)}": page(head=f'<link rel="stylesheet" href="/main.css?t={n}">')
        for n in range(70)
    }
    return site(
        {"/": page(*pages, body=images), "/main.css": file("text/css", "p { color: red }")} | pages
    )


@case(2, flags=("--max-pages", "50"), most_requests=600)
def the_limit_also_bounds_what_is_judged():
    return site({"/": page(*(f"/tags/no+such+{n}" for n in range(3000)))})


@case(1, BAD, most_requests=400)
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


@case(0)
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


@case(1, BAD, most_requests=400)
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


@case(1, BAD, most_requests=400)
def pages_have_a_cursor_that_ends_in_an_equals_sign():
    def listing(query):
        number = int(dict(query).get("cursor", "0=").rstrip("="))
        return page(
            f"/item/{number}",
            *([f"/?cursor={number + 1}%3D"] if number < 80 else ["/tags/New+York"]),
        )

    return site({"/": listing} | {f"/item/{n}": page() for n in range(81)})


@case(1, BAD, most_requests=400)
def only_one_product_has_a_review():
    def product(number):
        return lambda query: page(
            f"/hat/{number}?tab=reviews", *["/tags/New+York"] * (bool(query) and number == 77)
        )

    return site(
        {"/": page(*(f"/hat/{n}" for n in range(80)))}
        | {f"/hat/{n}": product(n) for n in range(80)}
    )


@case(1, {"/download?file=/docs/Zoo%2520Map.pdf": None}, flags=STRICT)
def downloads_have_their_path_in_the_query():
    links = [f"/download?file=/docs/{word(n)}%20plan.pdf" for n in range(60)]
    routes = {
        "/download": lambda query: status(404) if "%" in query[0][1] else file("application/pdf")
    }
    return site(linking(*links, "/download?file=/docs/Zoo%2520Map.pdf") | routes)


@case(0, flags=STRICT, most_requests=120)
def each_login_page_has_a_return_url_to_itself():
    def login(query):
        here = f"/login?{urlencode(query)}"
        return page(f"/login?{urlencode({'next': here})}")

    ways_in = (f"/login?next=/tags/{word(n)}%2520York" for n in range(10))
    return site(linking(*ways_in) | {"/login": login})
