"""Which links fail a crawl: by default, with --ignore, and with --strict."""

from tests.tools.crawl.sites.parts import (
    STRICT,
    case,
    file,
    linking,
    page,
    site,
    status,
)


@case(0, flags=("--ignore", "literal"))
def a_raw_space_that_works_can_be_ignored():
    return site({"/": page("/tags/New York")})


@case(1, {"/topic/night shift": "/topic/night-shift"}, flags=("--ignore", "literal"))
def a_raw_space_that_is_broken_cannot():
    return site({"/": page("/topic/night shift"), "/topic/night-shift": page(body="Nights")})


@case(0)
def a_file_that_fails_is_no_reason_to_fail():
    return site(linking("/export/all%20rows.csv") | {"/export/all rows.csv": status(500)})


@case(1, {"/files/50% off.pdf": "/files/50%25%20off.pdf"}, flags=("--ignore", "literal"))
def a_name_has_a_percent_sign_that_the_server_refuses():
    app, refusal = (
        site(linking("/files/50% off.pdf") | {"/files/50% off.pdf": file("application/pdf")}),
        site({}, lambda path, query: status(400)),
    )
    return lambda environ, start_response: (
        refusal if "%%" in (environ.get("RAW_URI") or environ["test.target"]) else app
    )(environ, start_response)


def media_is_not_served():
    return site(linking("/media/Price+List.pdf", "/gone", body='<img src="/media/old%20barn.jpg">'))


@case(0)
def dead_links_pass_by_default():
    return media_is_not_served()


@case(1, {"/media/Price+List.pdf": None, "/media/old%20barn.jpg": None}, flags=("--strict",))
def dead_links_with_a_space_do_not_pass_strict():
    return media_is_not_served()


@case(1, {"/get?file=old%2520barn": None}, flags=("--strict",))
def a_query_is_encoded_twice():
    return site(
        linking("/get?file=old%2520barn", "/get?file=old+barn")
        | {"/get": lambda query: page() if query == [("file", "old barn")] else status(404)}
    )


@case(0, flags=("--strict",))
def strict_passes_a_healthy_site():
    return site(
        linking("/gone", "/tags/c++", "/tags/New%20York", "/staff/pay%20slips")
        | {"/tags/c++": page(body="A language"), "/staff/pay slips": status(401)}
    )


@case(1, {"http://shop.example https://gifts.example/give": None}, flags=STRICT)
def two_addresses_were_pasted_into_one_link():
    return site(linking("http://shop.example https://gifts.example/give"))


@case(0)
def the_same_without_strict():
    return two_addresses_were_pasted_into_one_link()


@case(1, {"/list/Hats%20/Wool%20caps": None}, flags=STRICT)
def a_dead_link_is_trimmed_by_the_middleware():
    return site(
        linking("/list/Hats%20/Wool%20caps")
        | {"/list/Hats /Wool caps": status(301, Location="/list/Hats/Wool%20caps")}
    )


@case(0, flags=STRICT)
def a_dead_link_lies_below_a_real_plus():
    return site(linking("/C++", "/C++/Discussion") | {"/C++": page()})
