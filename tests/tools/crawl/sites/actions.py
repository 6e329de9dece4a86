"""A link that looks like an action is not requested."""

from tests.tools.crawl.sites.parts import (
    BAD,
    STRICT,
    case,
    file,
    linking,
    page,
    site,
    sitemap,
    status,
)


@case(1, BAD)
def a_name_only_ends_like_a_logout():
    return site(linking("/parts/analog-out") | {"/parts/analog-out": page("/tags/New+York")})


def acting(body, **routes):
    """The last page has this markup, and a bad link that must still be found."""
    return site(
        linking("/tags/New+York", body=body, **routes),
        lambda path, query: status(302, Location="/") if "/t/" in path or query else status(404),
    )


@case(1, BAD, never="delete|move-up|Remove")
def its_words_say_that_it_acts():
    return acting(
        page(
            "/t/delete/5", "/t/5/delete/", "/t/5/move-up/", "/t/5?action=delete", "/t/postRemove/5"
        )[2]
    )


@case(1, BAD, never="/t/")
def its_markup_says_that_it_acts():
    marks = 'data-method="post"', """onclick="return confirm('Sure?')\"""", 'class="btn btn-danger"'
    return acting("".join(f'<a href="/t/{n}/x" {mark}>x</a>' for n, mark in enumerate(marks)))


@case(1, BAD, never="/t/")
def only_a_script_would_request_it():
    body = '<button data-url="/t/Old Barn/x">x</button><i data-url="/t/2/x"></i>'
    body += '<i data-delete-url="/t/Old%20Barn/y"></i><a href="/api">api</a>'
    return acting(body, **{"/api": file("application/json", '[{"id": 1, "delete_url": "/t/3/x"}]')})


@case(0, flags=STRICT, never="/delete")
def a_stale_link_that_acts_gets_no_other_spelling():
    return site(
        linking("/files/old%20barn.jpg/delete")
        | {"/files/old-barn.jpg/delete": status(302, Location="/")}
    )


@case(1, BAD)
def a_title_has_the_word():
    return site(
        linking("/how-to-delete-a-branch", "/Cancel%20Policy")
        | {"/how-to-delete-a-branch": page("/tags/New+York"), "/Cancel Policy": page()}
    )


@case(1, BAD)
def the_sitemap_lists_it_as_a_page():
    return site(
        linking("/api/delete/")
        | {"/api/delete/": page("/tags/New+York"), "/sitemap.xml": sitemap("/api/delete/")}
    )


@case(1, BAD, flags=("--follow-actions",))
def the_user_asks_for_it():
    return site(linking("/api/delete/") | {"/api/delete/": page("/tags/New+York")})


@case(1, BAD, never="delete", says="--follow-actions")
def a_redirect_leads_to_it():
    return acting('<a href="/go">x</a>', **{"/go": status(302, Location="/t/5/delete")})


@case(1, BAD)
def another_place_shows_no_sign():
    body = '<a class="text-danger" href="/hidden">x</a>'
    return site(linking("/later", body=body) | {"/later": page("/hidden"), "/hidden": page(*BAD)})


@case(1, {"/icons/star/a+b.png": "/icons/star/a%20b.png"})
def an_image_has_the_word():
    body = '<img src="/icons/star/a+b.png">'
    return site(linking(body=body) | {"/icons/star/a b.png": file("image/png")})


@case(1, BAD, never="/t/")
def an_element_that_loads_nothing_has_an_href():
    return acting('<tr href="/t/a%20b/delete"><button href="/t/c%20d" data-confirm="Sure?">')


@case(1, BAD, never="/t/")
def an_object_in_json_is_named_for_it():
    links = '{"_links": {"cancel": {"href": "/t/3"}, "self": {"href": "/api"}}}'
    return acting('<a href="/api">api</a>', **{"/api": file("application/json", links)})


@case(1, BAD, never="/t/")
def it_is_on_a_host_that_is_tried():
    live = "https://blog.example"
    body = "".join(f'<a data-method=post href="{live}/t/{n}">x</a>' for n in range(9))
    head = f'<link rel=canonical href="{live}/">'
    return site({"/": page(f"{live}/u", head=head, body=body), "/u": page(*BAD)})


@case(0, flags=("--follow-actions", "--header", "X-Api-Key: k"), never="logout")
def even_on_request_it_never_logs_out():
    return site(linking("/logout", "/log%6Fut/", "/logout%20"))


@case(1, BAD, flags=("--follow-actions",))
def with_no_login_a_page_may_be_called_logout():
    return site(linking("/docs/logout.html") | {"/docs/logout.html": page("/tags/New+York")})


@case(2, says="--follow-actions", never="star-wars")
def a_mangled_link_looks_like_an_action():
    return site(linking("/shop/star-wars/Red+Mug") | {"/shop/star-wars/Red Mug": page()})


@case(0, flags=("--exclude", "star-wars"), never="star-wars")
def a_mangled_action_is_excluded():
    return site(linking("/shop/star-wars/Red+Mug"))


@case(0, flags=STRICT, never="delete")
def an_action_has_a_real_plus_or_a_right_space():
    return site(linking("/tags/c++/delete", "/to/ann+news@example.org/delete", "/a%20b/delete?c+d"))


def named_like_actions(server):
    pages = {"/": page("/github-actions.html", "/restore.html"), "/restore.html": page("/")}
    app = site(pages | {"/github-actions.html": page("/tags/New+York")})
    return lambda environ, start_response: app(
        environ, lambda status, headers: start_response(status, [*headers, ("Server", server)])
    )


@case(1, BAD)
def a_folder_of_files_has_no_actions():
    return named_like_actions("SimpleHTTP/0.6 Python/3.11.9")


@case(0, never="actions|restore")
def another_server_may_have_them():
    return named_like_actions("nginx")
