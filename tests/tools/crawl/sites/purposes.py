"""Meeting a link again never weakens what is done for it."""

from tests.tools.crawl.sites.parts import (
    BAD,
    STRICT,
    case,
    file,
    linking,
    page,
    site,
    status,
    word,
)


@case(1, BAD)
def a_redirect_is_first_seen_as_a_file():
    home = page("/post-0", "/post-1", head='<link rel="prefetch" href="/old%20name">')
    return site(
        linking("/old%20name")
        | {
            "/": home,
            "/old name": status(301, Location="/new%20name"),
            "/new name": page("/tags/New+York"),
        }
    )


@case(1, BAD)
def a_speculative_link_stands_before_the_same_link():
    gallery = "".join(
        f'<a data-href="/photo?id={n}" href="/photo?id={n}">photo</a>' for n in range(60)
    )
    return site(
        {
            "/": page(body=gallery),
            "/photo": lambda query: page("/", *["/tags/New+York"] * (query[0][1] == "55")),
        }
    )


@case(1, {"/find?q=red+shoes": None}, flags=STRICT)
def a_redirect_reaches_a_link_first():
    routes = {
        "/": page("/old", "/post-0"),
        "/post-0": page("/post-1"),
        "/old": status(301, Location="/find?q=red+shoes"),
        "/find": status(302, Location="/gone"),
    }
    return site(linking("/find?q=red+shoes") | routes)


@case(1, {"/img/red+shoe.png": "/img/red%20shoe.png"})
def failing_images_do_not_hide_a_stylesheet():
    images = "".join(f'<img src="/thumbs/{word(n)}%20small.png">' for n in range(12))
    routes = {
        "/": page("/post-0", body=images),
        "/post-0": page("/post-1"),
        "/main.css": file("text/css", "p { background: url(/img/red+shoe.png) }"),
        "/img/red shoe.png": file("image/png"),
    }
    return site(
        linking(body='<link rel="stylesheet" href="/main.css">') | routes,
        lambda path, query: status(502 if path.startswith("/thumbs/") else 404),
    )
