"""Sites say "missing" in many ways, and some serve any name."""

import random
import re
from urllib.parse import quote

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
    wiki,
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


@case(1, BAD)
def missing_is_403_as_on_a_bucket():
    return says_missing_with(status(403))


@case(1, BAD)
def missing_is_a_page_that_says_sorry():
    return says_missing_with(page("/", body="Sorry, there is nothing here."))


@case(1, BAD)
def missing_is_a_redirect_home():
    return says_missing_with(status(302, Location="/"))


@case(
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


@case(0)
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


@case(1, BAD)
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


@case(1, BAD)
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


@case(0, most_requests=4000)
def a_catch_all_page_varies_by_itself():
    chance = random.Random(1)
    links = [f"/app/{n}+1" for n in range(200)]
    return site(
        {"/": page(*links)},
        lambda path, query: page("/", body=f"<p>Tip: {chance.choice(['sleep', 'walk', 'read'])}"),
    )


@case(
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


@case(0)
def a_route_serves_any_slug():
    return site(
        posts(2) | {"/post-1": page("/tag/no%20such")},
        lambda path, query: (
            page(body="No posts") if re.fullmatch(r"/tag/[\w-]+", path) else status(404)
        ),
    )


@case(0)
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


@case(1, {"/media/old%20barn.jpg": "/media/old_barn.jpg"})
def an_upload_is_stored_with_an_underscore():
    images = '<img src="/media/old%20barn.jpg"><img src="/media/new%20barn.jpg">'
    return site(
        linking(body=images)
        | {"/media/old_barn.jpg": file("image/jpeg"), "/media/new barn.jpg": file("image/jpeg")}
    )


@case(1, BAD)
def the_link_is_gone_while_a_made_up_name_is_not_found():
    return site(linking("/tags/New+York") | {"/tags/New+York": status(410)})


@case(1, BAD)
def a_path_is_served_only_under_its_first_query():
    return site(
        linking("/tags/New+York?page=2", "/tags/New+York")
        | {"/tags/New+York": lambda query: page("/", body="Page two") if query else status(404)}
    )


@case(1, BAD)
def a_wiki_offers_to_create_the_page():
    return wiki("/tags/New+York")


@case(1, BAD)
def the_same_wiki_asks_for_a_login_first():
    return wiki("/tags/New+York", is_logged_in=False)


@case(0, flags=STRICT, says="missing")
def the_same_wiki_has_a_link_with_no_repair():
    return wiki("/tags/Old%20Roadmap")


@case(0, flags=STRICT)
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


@case(0, flags=STRICT)
def a_folder_has_moved_with_any_name_in_it():
    def moved(path, query):
        if path.startswith("/go/"):
            return status(301, Location=quote(f"/search/{path[4:]}", "/+"))
        return page("/", body=f"Results for {path}") if "/search/" in path else status(404)

    return site(linking("/go/New+York"), moved)


@case(1, {"/go/New+York": "/go/New%20York"})
def a_redirect_to_one_view_differs_only_in_its_words():
    routes = {"/go/New York": status(302, Location="/view?id=5")}
    routes["/view"] = lambda query: page("/", body="New York" if query else "Nothing")
    return site(
        linking("/go/New+York") | routes,
        lambda path, query: status(302, Location="/view") if "/go/" in path else status(404),
    )
