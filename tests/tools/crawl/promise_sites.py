"""Small sites on which a pass could be false, or a finding. See sites.py."""

from urllib.parse import quote, urlencode

from tests.tools.crawl.sites import BAD, LOGIN, case, file, linking, page, posts, site, status, word

PROMISE = {}


def feed(*items):
    return file(
        "application/rss+xml",
        f"<rss><channel>{''.join(f'<item>{item}</item>' for item in items)}</channel></rss>",
    )


def sitemap(*urls):
    return file(
        "application/xml",
        f"<urlset>{''.join(f'<url><loc>{url}</loc></url>' for url in urls)}</urlset>",
    )


def wiki(*links, is_logged_in=True):
    """It offers to create any page that is missing."""

    def create(query):
        if is_logged_in:
            return page("/", body=f'<form><input name="title" value="{query[0][1]}"></form>')
        return status(302, Location=f"/login?next={quote('/create?' + urlencode(query))}")

    routes = {
        "/create": create,
        "/login": lambda query: page(body=f'{LOGIN}<input type="hidden" value="{query[0][1]}">'),
    }
    return site(
        linking("/tags/New%20York", *links) | routes,
        lambda path, query: (
            status(302, Location=f"/create?title={quote(path[1:])}") if path != "/reset" else page()
        ),
    )


STRICT = ("--strict",)


# Meeting a link again never weakens what is done for it.


@case(PROMISE, 1, BAD)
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


@case(PROMISE, 1, BAD)
def a_guess_stands_before_the_same_link():
    gallery = "".join(
        f'<a data-url="/photo?id={n}" href="/photo?id={n}">photo</a>' for n in range(60)
    )
    return site(
        {
            "/": page(body=gallery),
            "/photo": lambda query: page("/", *["/tags/New+York"] * (query[0][1] == "55")),
        }
    )


@case(PROMISE, 1, {"/find?q=red+shoes": None}, flags=STRICT)
def a_redirect_reaches_a_link_first():
    routes = {
        "/": page("/old", "/post-0"),
        "/post-0": page("/post-1"),
        "/old": status(301, Location="/find?q=red+shoes"),
        "/find": status(302, Location="/gone"),
    }
    return site(linking("/find?q=red+shoes") | routes)


@case(PROMISE, 1, {"/img/red+shoe.png": "/img/red%20shoe.png"})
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


# No link with a space is dropped.


@case(PROMISE, 1, BAD, flags=("--host", "shop.example"))
def a_base_url_ends_in_a_slash():
    return site(linking("https://shop.example//tags/New+York"))


@case(PROMISE, 1, {"http://shop.example https://gifts.example/give": None}, flags=STRICT)
def two_addresses_were_pasted_into_one_link():
    return site(linking("http://shop.example https://gifts.example/give"))


@case(PROMISE, 0)
def the_same_without_strict():
    return two_addresses_were_pasted_into_one_link()


@case(PROMISE, 1, BAD)
def a_template_is_a_shadow_root():
    return site(
        linking(body='<x-menu><template shadowrootmode=open><a href="/tags/New+York"></template>')
    )


@case(PROMISE, 1, BAD)
def the_live_host_is_shared_with_other_projects():
    others = [f"https://lab.example/project-{word(n)}/" for n in range(5)]
    routes = {
        "/": page("/post-0", *others),
        "/post-0": page(*others),
        "/sitemap.xml": sitemap("https://lab.example/paper"),
        "/paper": page("/tags/New+York"),
    }
    return site(routes)


@case(PROMISE, 1, BAD)
def the_sitemap_of_the_live_host_is_out_of_date():
    gone = [f"https://lab.example/old-{word(n)}" for n in range(5)]
    routes = {"/": page("/post-0", *["https://lab.example/paper"] * 2), "/post-0": page()}
    return site(routes | {"/sitemap.xml": sitemap(*gone), "/paper": page("/tags/New+York")})


@case(PROMISE, 1, BAD, says="/feed")
def a_feed_has_half_an_emoji():
    routes = {
        "/": page("/post-0", head='<link rel="alternate" href="/feed">'),
        "/post-0": page("/post-2"),
        "/post-2": page("/post-1"),
    }
    return site(
        linking("/tags/New+York")
        | routes
        | {"/feed": feed("<description>Hi &#55357;&#56832;</description>")}
    )


@case(PROMISE, 1, {"/list/Hats%20/Wool%20caps": None}, flags=STRICT)
def a_dead_link_is_trimmed_by_the_middleware():
    return site(
        linking("/list/Hats%20/Wool%20caps")
        | {"/list/Hats /Wool caps": status(301, Location="/list/Hats/Wool%20caps")}
    )


# A site may answer a missing name with a page that repeats it.


@case(PROMISE, 1, BAD)
def a_wiki_offers_to_create_the_page():
    return wiki("/tags/New+York")


@case(PROMISE, 1, BAD)
def the_same_wiki_asks_for_a_login_first():
    return wiki("/tags/New+York", is_logged_in=False)


@case(PROMISE, 0, flags=STRICT, says="missing")
def the_same_wiki_has_a_link_with_no_repair():
    return wiki("/tags/Old%20Roadmap")


@case(PROMISE, 0, flags=STRICT)
def a_shortcut_leads_to_a_search_for_any_name():
    routes = linking("/go/C++", "/go/New+York", "/go/New%20York") | {
        "/search": lambda query: page("/", body=f"Results for {query[0][1]}")
    }
    return site(
        routes,
        lambda path, query: (
            status(302, Location=f"/search?q={quote(path[4:])}")
            if path.startswith("/go/")
            else status(404)
        ),
    )


@case(PROMISE, 0, flags=STRICT)
def a_folder_has_moved_with_any_name_in_it():
    def moved(path, query):
        if path.startswith("/go/"):
            return status(301, Location=quote(f"/search/{path[4:]}", "/+"))
        return page("/", body=f"Results for {path}") if "/search/" in path else status(404)

    return site(linking("/go/New+York"), moved)


@case(PROMISE, 1, {"/go/New+York": "/go/New%20York"})
def a_redirect_to_one_view_differs_only_in_its_words():
    routes = {"/go/New York": status(302, Location="/view?id=5")}
    routes["/view"] = lambda query: page("/", body="New York" if query else "Nothing")
    return site(
        linking("/go/New+York") | routes,
        lambda path, query: status(302, Location="/view") if "/go/" in path else status(404),
    )


# What no browser requests is no broken link.


@case(PROMISE, 0, flags=STRICT)
def a_span_has_a_src():
    picture = '<span src="Pasted image 1.png"><img src="pasted-image-1.png"></span>'
    return site(linking(body=picture) | {"/pasted-image-1.png": file("image/png")})


@case(PROMISE, 1, {"/img/red+shoe.png": "/img/red%20shoe.png"})
def a_custom_element_has_a_src():
    return site(
        linking(body='<amp-img src="/img/red+shoe.png"></amp-img>')
        | {"/img/red shoe.png": file("image/png")}
    )


@case(PROMISE, 0, flags=STRICT)
def a_feed_in_a_folder_has_links_that_are_meant_for_the_root():
    items = [f"<link>post-{n}</link>" for n in range(8)]
    return site(
        posts(8)
        | {
            "/": page("/post-0", head='<link rel="alternate" href="/lib/rss.xml">'),
            "/lib/rss.xml": feed(*items),
        }
    )
