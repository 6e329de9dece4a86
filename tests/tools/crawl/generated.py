"""Make a small site from a seed, and know what a strict crawl has to say of it.

A site is first a tree of ordinary links, with one bad link or none. Then it names its own URLs
again, at random, in every role. That gives a crawl no right to do less for any of them.
"""

import json
import random
from collections import Counter
from dataclasses import dataclass, field
from html import escape
from urllib.parse import parse_qsl, quote, unquote

from tests.tools.crawl.sites.parts import HTML, LOGIN, word
from urlnorm_middleware import Policy, URLNormWSGIMiddleware

LIVE = "https://live.example"
# For each kind of document, how it writes a link in each role.
MARKUP = {
    "page": {
        "a": '<a href="{}">link</a>',
        "iframe": '<iframe src="{}"></iframe>',
        "shadow": '<x-y><template shadowrootmode=open><a href="{}">link</a></template></x-y>',
        "alternate": '<link rel=alternate href="{}">',
        "refresh": '<meta http-equiv=refresh content="9; url={}">',
        "img": '<img src="{}">',
        "prefetch": '<link rel=prefetch href="{}">',
        "stylesheet": '<link rel=stylesheet href="{}">',
        "data-href": '<p data-href="{}">',
        "data-src": '<img data-src="{}">',
        "json-ld": '<script type=application/ld+json>{{"url": {}}}</script>',
        "data-url": '<p data-url="{}">',
        "method": '<a data-method=delete href="{}">link</a>',
        "confirm": '<a href="{}" onclick="return confirm()">link</a>',
        "danger": '<a href="{}" class="btn btn-danger">link</a>',
        "button": '<button data-href="{}">',
        "json key": '<script type=application/ld+json>{{"deleteUrl": {}}}</script>',
        "span": '<span src="{}"></span>',
        "next header": "<{}>; rel=next",
        "preload header": "<{}>; rel=preload",
    },
    "sheet": {"url": 'p {{ background: url("{}") }}', "import": '@import "{}";'},
    "feed": {
        "item": "<item><link>{}</link></item>",
        "enclosure": '<item><enclosure url="{}"/></item>',
    },
    "sitemap": {
        "loc": "<url><loc>{}</loc></url>",
        "child": "<sitemap><loc>{}</loc></sitemap>",
    },
    "robots": {"named": "Sitemap: {}\n"},
}
PAGE_ROLES = ["a", "iframe", "shadow", "alternate", "refresh", "next header", "item", "loc"]
FILE_ROLES = ["img", "prefetch", "preload header", "url", "enclosure"]
SHEET_ROLES = ["stylesheet", "import"]
SITEMAP_ROLES = ["child", "named"]
SPECULATIVE_ROLES = ["data-href", "data-src", "json-ld"]
REAL_ROLES = PAGE_ROLES + FILE_ROLES + SHEET_ROLES
MARKED_ROLES = ["method", "confirm", "danger", "button", "json key"]
ALL_ROLES = (
    REAL_ROLES + SITEMAP_ROLES + SPECULATIVE_ROLES + ["span", "data-url", "method", "button"]
)
# Where words make a link an action. What a sitemap lists is a page.
WORDED_ROLES = [role for role in PAGE_ROLES if role != "loc"] + ["data-href", "json-ld", "data-url"]
ACTIONS = ["/{}/delete", "/%64elete/{}", "/{}/move-up/", "/{}?do=postRemove", "/{}/Toggle%20"]
ORDINARY_ROLES = {
    "page": PAGE_ROLES,
    "feed": PAGE_ROLES,
    "file": FILE_ROLES,
    "sheet": SHEET_ROLES,
    "sitemap": SITEMAP_ROLES,
}
# What a site answers for a name that it does not have.
MISSING = ["404", "404", "404", "410", "403", "sorry", "home", "create", "create after login"]
MANGLINGS = ["+", "%2520", "%C2%A0", " "]


@dataclass(eq=False)
class Node:
    kind: str
    url: str
    links: list = field(default_factory=list)  # Each with its role.
    answer: tuple | None = None  # For a node that is no document.
    text: str = ""

    @property
    def has_space(self):
        return "%20" in self.url or "+" in self.url


def key_of(url):
    path, _, query = url.partition("?")
    return unquote(path), tuple(parse_qsl(query))


def path_of(link):
    return unquote(link.partition("?")[0])


class Site:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.nodes = {}
        self.requested = Counter()
        self.starts = ["/"]
        self.bad_link = None
        self.has_repair = False
        self.is_complete = True
        self.witnesses = []
        """Stylesheets that only one document names. A request for one shows that it was read."""
        self.missing = self.chance.choice(MISSING)
        self.policy = Policy()
        if self.missing.startswith("create") and self.maybe(0.5):
            self.policy = Policy(missing=_is_sent_to_create)
        self._has_middleware = self.maybe(0.2)
        self._has_live_host = self.maybe(0.3)
        self.outage = None
        """The role in which many links fail in a row, if any."""
        self.acted = []
        """The requests that would have changed data."""
        self._actions = set()  # A word that only the paths of one action have, in any spelling.
        self._names = 0
        self._roles = {}  # For each URL that may be named again, the roles that it may have.
        self._build()

    def maybe(self, probability):
        return self.chance.random() < probability

    @property
    def keywords(self):
        hosts = [LIVE] if self._has_live_host else []
        return {"start": self.starts, "hosts": hosts, "policy": self.policy, "strict": True}

    def leads_to_bad_link(self, link):
        """A redirect that has a space may be blamed for where it leads."""
        redirects = {
            path_of(node.url): node.answer[1]["Location"]
            for node in self.nodes.values()
            if node.kind == "redirect"
        }
        while path_of(link) != path_of(self.bad_link or "") and path_of(link) in redirects:
            link = redirects[path_of(link)]
        return path_of(link) == path_of(self.bad_link or "")

    def __str__(self):
        lines = [f"missing: {self.missing}; bad link: {self.bad_link}; {self.keywords}"]
        lines += [f"{n.kind} {n.url} {n.answer or n.links}" for n in self.nodes.values()]
        return "\n".join(lines)

    # Building it

    def _build(self):
        self._home = self._add(Node("page", "/"), ALL_ROLES)
        self._documents = [self._add(Node("robots", "/robots.txt")), self._home]
        self._second_page = self._add_document("page")
        self._link(self._second_page, ["a"], [self._home])
        for _ in range(self.chance.choice([0, 0, 2, 3, 4, 5, 7])):
            self._grow(self.chance.choice(["page"] * 4 + ["file", "sheet", "feed", "sitemap"]))
        for add in (self._dead_end, self._members_area, self._failure):
            if self.maybe(0.25):
                add()
        for add in (self._series, self._gallery, self._outage, self._speculative_page):
            if self.maybe(0.1):
                add()
        while self.maybe(0.4):
            self._action()
        if self.maybe(0.6):
            self._add_bad_link()
        for _ in range(self.chance.randint(0, 8)):
            self._name_again(self.chance.choice(list(self._roles)))
        if self.maybe(0.8):
            self._add_witnesses()
        for node in self._documents:
            self.chance.shuffle(node.links)

    def _new_url(self, separator=None, extension=None, query=None):
        choice = self.chance.choice
        self._names += 1
        name = word(self._names)
        if separator is None:
            separator = choice(["-", "-", "%20", "%20", "+", "%C3%B6"])
        if extension is None:  # A download is requested only if it has a space.
            extension = choice(["", "", "/", ".html", ".pdf" if separator == "%20" else ""])
        if query is None:
            has_spaces = separator in ("%20", "+")
            query = choice(["", "", "", f"?id={self._names}", "?q=x+y" if has_spaces else ""])
        folder = choice(["", "", "/docs", {"%20": "/my%20files", "+": "/c++"}.get(separator, "")])
        return f"{folder}/{name}x{separator}y{name}{extension}{query}"

    def _add(self, node, roles=None):
        self.nodes[key_of(node.url)] = node
        if roles:
            self._roles[node.url] = roles
        return node

    def _add_document(self, kind, url=None, **name):
        extension = {"sheet": ".css", "sitemap": ".xml", "feed": ""}.get(kind)
        url = url or self._new_url(**{"extension": extension} | name)
        self._names += 1
        return self._add(Node(kind, url, text=word(self._names)), ALL_ROLES)

    def _grow(self, kind, **name):
        if kind == "file":
            name = {"extension": self.chance.choice([".png", ""])} | name
            answer = 200, {"Content-Type": "image/png"}, word(self._names)
            node = self._add(Node(kind, self._new_url(**name), answer=answer), ALL_ROLES)
        else:
            node = self._add_document(kind, **name)
        self._link(node, ORDINARY_ROLES[kind])
        return node

    def _link(self, node, roles, sources=None, redirects=None):
        """Name a node in a document that a crawl has to read. Then it has to read the node too."""
        self._name_late(node.url, roles, sources, redirects)
        if node.kind in MARKUP:
            self._documents.append(node)

    def _name_late(self, url, roles, sources=None, redirects=None):
        """Order matters most if a URL is met early in any role, and late in the one that counts."""
        able = [each for each in self._documents if MARKUP[each.kind].keys() & roles]
        self._name(url, roles, sources or (able[-1:] if self.maybe(0.6) else able), redirects)
        while self.maybe(0.45):
            self._name_again(url, [self._home])

    def _name(self, url, roles, sources=None, redirects=None):
        pairs = [(d, role) for d in sources or self._documents for role in MARKUP[d.kind]]
        pairs = [(source, role) for source, role in pairs if role in roles]
        if not pairs:
            return
        source, role = self.chance.choice(pairs)
        if redirects is None:
            redirects = self.chance.choice([0, 0, 0, 1, 1, 2])
        for _ in range(redirects):
            url = self._redirect_to(url, must_be_requested=role in FILE_ROLES)
        if self._has_live_host and self.maybe(0.4):
            url = LIVE + self.chance.choice(["", "", "/"]) + url
        source.links.append((role, url))

    def _redirect_to(self, url, must_be_requested):
        """A redirect with a space answers for where it leads, so only a sound URL gets one."""
        roles = self._roles.get(url, ALL_ROLES)
        may_have_space = roles is ALL_ROLES
        has_space = may_have_space and (must_be_requested or self.maybe(0.4))
        old = self._new_url("%20" if has_space else "-", extension="")
        answer = self.chance.choice([301, 302]), {"Location": url}, ""
        return self._add(Node("redirect", old, answer=answer), roles).url

    def _add_answer(self, answer, roles, **name):
        return self._add(Node("other", self._new_url(**name), answer=answer), roles)

    def _dead_end(self):
        """A dead link with no space is none of the crawl's business."""
        node = self._add_answer((404, {}, ""), [*ALL_ROLES], separator="-")
        self._link(node, REAL_ROLES)

    def _members_area(self):
        has_login_page = self.maybe(0.6)
        for _ in range(3):
            node = self._add_answer((403, {}, ""), ALL_ROLES)
            login = f"/login?next={quote(node.url)}"
            if has_login_page:
                node.answer = 302, {"Location": login}, ""
            self._link(node, REAL_ROLES, self.chance.choice([None, [self._home], [self._home]]))
        if self.maybe(0.3):
            self.starts.append(node.url)
            self.is_complete = False
        elif has_login_page and not node.has_space:
            page = self._add_document("page", login)
            self._name(login, ["a"], [self._grow("page")], redirects=0)
            self._documents.append(page)

    def _failure(self):
        answer = self.chance.choice([500, 502, 503]), {}, ""
        if self.maybe(0.2):  # The crawl can do without these.
            roles = FILE_ROLES + SHEET_ROLES + SPECULATIVE_ROLES
            self._link(self._add_answer(answer, roles, separator="-"), roles)
            return
        self.is_complete = False
        node = self._add_answer(answer, ALL_ROLES)
        if self.maybe(0.4):
            node.answer = 200, {"Content-Type": "text/xml"}, "<rss><channel></rss>"
            self._link(node, PAGE_ROLES)
        elif node.has_space:
            self._link(node, REAL_ROLES)
        elif self.maybe(0.5):
            self._link(node, PAGE_ROLES)
        else:
            self._name(self._redirect_to(node.url, must_be_requested=True), FILE_ROLES)

    def _outage(self):
        """So many files or speculative links fail in a row that the crawl may give them up."""
        role = self.chance.choice(["img", "data-href", "data-src"])
        source = self.chance.choice([each for each in self._documents if each.kind == "page"])
        for _ in range(self.chance.randint(10, 14)):
            node = self._add_answer((502, {}, ""), None, separator="%20", extension="")
            source.links.append((role, node.url))
        self.outage = role
        if role == "img":
            self.is_complete = False

    def _speculative_page(self):
        """No real link leads to it as to a page, but it is read all the same."""
        if self.outage != "data-href":
            node = self._add_document("page", extension="")
            self._roles[node.url] = FILE_ROLES + SHEET_ROLES
            self._link(node, ["data-href"], redirects=0)

    def _action(self):
        """It may be stale or mangled, so that only a guess at its name would act."""
        self._names += 1
        self._actions.add(key := f"act{word(self._names)}q")
        name = key + self.chance.choice(["", "%20x", "+x", "%2520x"])
        if self.maybe(0.5):
            url, roles = f"/{name}", MARKED_ROLES
        else:
            url, roles = self.chance.choice(ACTIONS).format(name), WORDED_ROLES + MARKED_ROLES
        is_suspicious = "+" in name or "%25" in name or url.endswith("%20")
        if is_suspicious:  # The crawl cannot tell whether it is mangled.
            self.is_complete = False
        if roles is not MARKED_ROLES and self.maybe(0.3):
            if is_suspicious:  # The redirect has to be followed for the crawl to see that.
                roles = ["a"]
            answer = 302, {"Location": url}, ""
            url = self._add(Node("redirect", self._new_url("-", ""), answer=answer)).url
        self._name(url, roles, redirects=0)

    def _series(self):
        pattern = self.chance.choice(["/list?page={}", "/list/{}/", "/my%20list/{}"])
        sources = None
        for number in range(self.chance.randint(3, 15)):
            node = self._add_document("page", pattern.format(number))
            self._link(node, ["a", "next header"], sources, redirects=0)
            sources = [node]

    def _gallery(self):
        """Its pages differ only in their queries, and each is also named in a lesser role."""
        source = self.chance.choice([each for each in self._documents if each.kind == "page"])
        lesser = self.chance.choice(["data-href", "json-ld", "img", "stylesheet"])
        pattern = self.chance.choice(["/photo?id={}", "/photo?id={}&of=x+y"])
        photos = [self._add(Node("page", pattern.format(number))) for number in range(90)]
        source.links += [("a", node.url) for node in photos]
        self.chance.choice([source, self._home]).links += [(lesser, node.url) for node in photos]
        self._documents += self.chance.sample(photos, 2)

    def _add_bad_link(self):
        says_missing = self.missing in ("404", "410") or self.policy.missing is _is_sent_to_create
        # Files with %20 may have been given up, and the crawl is then not complete anyway.
        roles = PAGE_ROLES if self.outage == "img" else REAL_ROLES
        if says_missing and self.maybe(0.4):
            self.bad_link = self._dead_link()
        else:
            kind = self.chance.choice(["page", "page", "file"])
            path, mark, query = self._grow(kind, separator="%20").url.partition("?")
            mangled = path.replace("%20", self.chance.choice(MANGLINGS))
            if not path.endswith("/") and self.maybe(0.2):
                mangled = path + self.chance.choice(["%20", "%E2%80%8B"])
            self.bad_link, self.has_repair = mangled + mark + query, True
            if kind == "page" and self.missing.isdecimal() and self.maybe(0.2):
                self.starts.append(self.bad_link)
        self._roles[self.bad_link] = ALL_ROLES
        self._name_late(self.bad_link, roles)

    def _dead_link(self):
        if self.maybe(0.3):
            url = self._new_url("-", query="?q=x+y")
            if self.maybe(0.5):
                gone = self._add_answer((404, {}, ""), None, separator="-")
                self._add(Node("redirect", url, answer=(302, {"Location": gone.url}, "")))
            return url
        return self._new_url(self.chance.choice(["%20", *MANGLINGS]))

    def _name_again(self, url, sources=None):
        node = self.nodes.get(key_of(url))
        # A crawl has to get past its start pages, so the second page is never one.
        may_start = node and node.kind == "page" and node is not self._second_page
        if may_start and self._roles[url] is ALL_ROLES and self.maybe(0.1):
            self.starts.insert(self.chance.randint(0, len(self.starts)), url)
        else:
            lesser = [role for role in self._roles[url] if role not in PAGE_ROLES]
            roles = self.chance.choice([self._roles[url], lesser, SPECULATIVE_ROLES])
            self._name(url, roles, sources)

    def _add_witnesses(self):
        for node in self._documents:
            if node.kind in ("page", "sheet"):
                self.witnesses.append(f"/seen/{word(len(self.witnesses))}.css")
                role = "stylesheet" if node.kind == "page" else "import"
                node.links.append((role, self.witnesses[-1]))

    # Serving it

    def app(self):
        return URLNormWSGIMiddleware(self._app, self.policy) if self._has_middleware else self._app

    def _app(self, environ, start_response):
        path = environ["PATH_INFO"].encode("latin-1").decode()
        query = tuple(parse_qsl(environ.get("QUERY_STRING", "")))
        self.requested[path] += 1
        self.acted += [path for key in self._actions if key in path]
        node = self.nodes.get((path, query))
        if node is None:
            status, headers, body = self._otherwise(path, dict(query))
        else:
            status, headers, body = node.answer or _render(node, f"http://{environ['HTTP_HOST']}")
        start_response(f"{status} X", [*({"Content-Type": HTML} | headers).items()])
        return [body.encode()]

    def _otherwise(self, path, query):
        if path.startswith("/seen/"):
            return 200, {"Content-Type": "text/css"}, ""
        if path == "/login":
            return 200, {}, f'{LOGIN}<input value="{escape(query.get("next", ""))}">'
        if path == "/reset":
            return 200, {}, "Reset"
        if path == "/create" and self.missing == "create":
            return 200, {}, f'<input value="{escape(query.get("title", ""))}">'
        if path == "/create":
            return_url = quote(f"/create?title={quote(query.get('title', ''))}")
            return 302, {"Location": f"/login?next={return_url}"}, ""
        if self.missing.isdecimal():
            return int(self.missing), {}, "No"
        if self.missing == "sorry":
            return 200, {}, "Sorry"
        place = "/" if self.missing == "home" else f"/create?title={quote(path)}"
        return 302, {"Location": place}, ""


def _is_sent_to_create(path, status, headers):
    return status == 404 or headers.get("location", "").startswith("/create")


def _render(node, origin):
    parts, header = [], []
    for role, url in node.links:
        markup = MARKUP[node.kind][role]
        if node.kind in ("sitemap", "robots") and url.startswith("/"):
            url = origin + url
        if role.endswith("header"):
            header.append(markup.format(url))
        elif node.kind in ("sheet", "robots"):
            parts.append(markup.format(url))
        else:
            parts.append(markup.format(json.dumps(url) if "json" in role else escape(url)))
    media, frame = {
        "page": (HTML, "<!doctype html><title>{text}</title>{links}"),
        "sheet": ("text/css", "/* {text} */ {links}"),
        "feed": ("application/rss+xml", "<rss><channel>{links}</channel><!--{text}--></rss>"),
        "sitemap": ("application/xml", "<urlset>{links}<!--{text}--></urlset>"),
        "robots": ("text/plain", "{links}"),
    }[node.kind]
    if node.kind == "sitemap" and node.text.endswith(tuple("acegi")):
        media = HTML  # As a view gives it that names no type.
    headers = {"Content-Type": media} | ({"Link": ", ".join(header)} if header else {})
    return 200, headers, frame.format(text=node.text, links="".join(parts))
