"""A link is found wherever a browser would follow it, and nowhere else."""

import json

from tests.tools.crawl.sites.parts import (
    BAD,
    STRICT,
    case,
    feed,
    file,
    linking,
    page,
    posts,
    site,
)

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


@case(1, BAD)
def a_byte_is_outside_the_declared_charset():
    text = b'<meta charset="shift_jis"><a href="/about">a</a> \x87\x40 \xff '
    text += b'<a href="/tags/New+York">b</a>'
    return site({"/": file("text/html", text), "/about": page()})


@case(1, {"/K%C3%B6ln+Hbf": "/K%C3%B6ln%20Hbf"})
def text_stands_before_the_charset():
    text = '<title>Köln</title><meta charset="utf-8"><a href="/Köln+Hbf">a</a>'
    return site({"/": file("text/html", text), "/Köln Hbf": page()})


@case(1, BAD)
def a_template_is_left_open_inside():
    return site(
        {
            "/": page(
                "/about", body='<template><tr><td>x</template><a href="/tags/New+York">b</a>'
            ),
            "/about": page(),
        }
    )


@case(0)
def a_srcset_has_a_wrong_unit():
    return site(
        posts(2)
        | {"/post-1": page(body='<img srcset="/hat.png 480px">'), "/hat.png": file("image/png")}
    )


@case(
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


@case(1, BAD)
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


@case(1, BAD)
def a_page_about_a_file_has_the_name_of_that_file():
    return site(linking("/view/old%20notes.txt") | {"/view/old notes.txt": page("/tags/New+York")})


@case(1, BAD, flags=("--exhaustive",))
def the_same_with_a_plain_name():
    return site(linking("/view/notes.txt") | {"/view/notes.txt": page("/tags/New+York")})


@case(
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


@case(1, {"/documents/plan.pdf%C2%A0": "/documents/plan.pdf"})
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


@case(1, BAD, flags=("--host", "shop.example"))
def a_base_url_ends_in_a_slash():
    return site(linking("https://shop.example//tags/New+York"))


@case(1, BAD)
def a_template_is_a_shadow_root():
    return site(
        linking(body='<x-menu><template shadowrootmode=open><a href="/tags/New+York"></template>')
    )


@case(0, flags=STRICT)
def a_span_has_a_src():
    picture = '<span src="Pasted image 1.png"><img src="pasted-image-1.png"></span>'
    return site(linking(body=picture) | {"/pasted-image-1.png": file("image/png")})


@case(1, {"/img/red+shoe.png": "/img/red%20shoe.png"})
def a_custom_element_has_a_src():
    return site(
        linking(body='<amp-img src="/img/red+shoe.png"></amp-img>')
        | {"/img/red shoe.png": file("image/png")}
    )


@case(0, flags=STRICT)
def a_feed_in_a_folder_has_links_that_are_meant_for_the_root():
    items = [f"<link>post-{n}</link>" for n in range(8)]
    return site(
        posts(8)
        | {
            "/": page("/post-0", head='<link rel="alternate" href="/lib/rss.xml">'),
            "/lib/rss.xml": feed(*items),
        }
    )


@case(1, {"/user/Mira Holt": "/user/Mira%20Holt"})
def a_space_cuts_an_attribute_that_has_no_quotes():
    return site(linking(body="<a href=/user/Mira Holt>Mira</a>") | {"/user/Mira Holt": page()})


@case(0, flags=STRICT)
def minified_html_has_attributes_with_no_value():
    return site(linking(body="<a href=/post-0 download>a</a><script src=/app.js defer></script>"))


@case(1, {"/img/Red Shoe.png": "/img/Red%20Shoe.png", "/img/a & b.png": "/img/a%20&%20b.png"})
def a_space_cuts_a_style_and_a_src_that_have_no_quotes():
    body = "<p style=background:url(/img/Red Shoe.png) hidden><img src=/img/a &amp; b.png/>"
    images = {f"/img/{name}.png": file("image/png") for name in ("Red Shoe", "a & b")}
    return site(linking(body=body) | images)


@case(0, flags=STRICT)
def an_unknown_attribute_follows_a_link_on_a_route_that_serves_any_name():
    body = '<a href=/any/Mira v-cloak>a</a><a href="/any/b" Holt><p style=a:url(/b) c>'
    body += "<!-- <a href=/tags/New York> -->"
    return site(linking(body=body), lambda path, query: page(body=f"This is {path}"))
