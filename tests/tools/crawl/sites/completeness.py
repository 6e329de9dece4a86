"""A pass means that the site was seen, under whatever name and behind whatever login."""

from tests.tools.crawl.sites.parts import (
    BAD,
    LOGIN,
    STRICT,
    case,
    feed,
    file,
    linking,
    page,
    posts,
    site,
    sitemap,
    status,
    turning,
    word,
)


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


@case(1, BAD, says="blog.example")
def absolute_links_with_a_canonical():
    return built_for_the_live_host('<link rel="canonical" href="https://blog.example/">')


@case(1, BAD, says="blog.example")
def absolute_links_and_nothing_else():
    return built_for_the_live_host("")


@case(0)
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


@case(0)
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


@case(2, says="JavaScript")
def links_are_made_by_a_script():
    return site({"/": page(body='<div id="app"></div><script src="/app.js"></script>')})


@case(2, says="--header")
def the_start_page_asks_for_a_login():
    return site(
        {
            "/": status(302, Location="/login?next=/"),
            "/login": page(body=LOGIN),
            "/reset": page("/login"),
        }
    )


@case(2, says="--ignore-robots")
def robots_hides_all_but_the_start_page():
    return site(posts(5) | {"/robots.txt": file("text/plain", "User-agent: *\nDisallow: /post")})


@case(2)
def the_start_page_leads_to_a_download():
    return site({"/": status(302, Location="/cv.pdf"), "/cv.pdf": file("application/pdf")})


@case(2)
def a_firewall_locks_the_crawl_out():
    return turning(site(posts(40)), 15, status(403))


@case(2)
def the_session_ends_midway():
    return turning(site(posts(40)), 15, status(302, Location="/login"))


@case(0)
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


@case(2)
def both_ends_of_a_redirect_loop_are_linked():
    return site(
        posts(3)
        | {
            "/post-1": page("/a", "/b"),
            "/a": status(301, Location="/b"),
            "/b": status(301, Location="/a"),
        }
    )


@case(1, BAD, says="diary.example")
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


@case(2, says=".html")
def the_live_host_adds_html_and_this_server_does_not():
    guide = {f"/guide/{word(n)}.html": page("/", body=word(n)) for n in range(8)}
    return site(
        {"/": page("/guide/"), "/guide/": page(*(path.removesuffix(".html") for path in guide))}
        | guide
    )


@case(2, says="under /diary/")
def the_site_was_built_for_a_folder():
    pages = {f"/{word(n)}/": page("/diary/", body=word(n)) for n in range(6)}
    return site({"/": page(*(f"/diary{path}" for path in pages))} | pages)


@case(0)
def most_links_lead_to_a_part_that_is_deployed_elsewhere():
    return site(linking(*(f"/api/{word(n)}" for n in range(40))))


@case(0, says="robots.txt")
def robots_is_on_another_host():
    return site(posts(2) | {"/robots.txt": status(301, Location="https://cdn.example/robots.txt")})


@case(1, BAD)
def the_live_host_is_shared_with_other_projects():
    others = [f"https://lab.example/project-{word(n)}/" for n in range(5)]
    routes = {
        "/": page("/post-0", *others),
        "/post-0": page(*others),
        "/sitemap.xml": sitemap("https://lab.example/paper"),
        "/paper": page("/tags/New+York"),
    }
    return site(routes)


@case(1, BAD)
def the_sitemap_of_the_live_host_is_out_of_date():
    gone = [f"https://lab.example/old-{word(n)}" for n in range(5)]
    routes = {"/": page("/post-0", *["https://lab.example/paper"] * 2), "/post-0": page()}
    return site(routes | {"/sitemap.xml": sitemap(*gone), "/paper": page("/tags/New+York")})


@case(1, BAD, says="/feed")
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


@case(2, flags=STRICT)
def the_start_page_has_no_link():
    return site({"/": page(body="<h1>Back soon</h1>")})
