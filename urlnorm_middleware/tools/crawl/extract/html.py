"""The links in HTML.

It only tokenizes, since building a tree takes quadratic time on deeply nested pages. Unlike
lxml, turbohtml gives the same tokens on every platform.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import pairwise

from turbohtml import Tokenizer

from ...site.actions import actions_in, is_action_in_data, is_marked_as_action
from .css import links_in_css
from .headers import links_in_refresh
from .json import links_in_json_ld
from .parsing import Deadline, ParsedBody, looks_like_a_link
from .places import ACTION_ANCHOR, ANCHOR, LinkKind, RawLink, kind_by_rel, place_of, variant_of
from .unquoted import CUT_ATTRIBUTES, UnquotedValues

Attributes = Mapping[str, str]
_Pairs = list[tuple[str, str]]
_CodeReader = Callable[[str], Iterable[RawLink]]

_CHARACTERS_AT_A_TIME = 32_768
_LONGEST_LABEL = 40
# Where each attribute of a tag causes a search of the others, only this many are searched. A huge
# tag would otherwise take quadratic time.
_MOST_ATTRIBUTES = 50
_URL_ATTRIBUTES = frozenset(["href", "src", "poster", "xlink:href"])
_LINK_ATTRIBUTES = _URL_ATTRIBUTES | {"data", "srcset", "imagesrcset", "style"}
_TAGS_OF_PAGES = frozenset(["a", "area", "frame", "iframe"])
_TAGS_THAT_LOAD_SRC = frozenset(
    "audio embed frame iframe image img input script source track video".split()
)
_TAGS_THAT_LOAD_HREF = frozenset(["link", "image", "feimage", "script", "use"])
_SPECIAL_TAGS = frozenset(["base", "link", "meta", "script", "style", "template"])
_SOCIAL_CARDS = {"og:url": LinkKind.PAGE, "og:image": LinkKind.FILE, "twitter:image": LinkKind.FILE}
# The tokenizer would skip the links in <noscript> and <noframes>, so these tags are renamed.
_FALLBACK = re.compile(r"<(?=no(?:script|frames)\b)", re.IGNORECASE)
# XHTML's <script/> is an empty element. In HTML, the rest of the page would be its content.
_EMPTY_IN_XHTML = re.compile(r"<(script|style|title|textarea|iframe)\b[^<>]*+(?<=/)>")
# The HTML Standard: "parse a srcset attribute".
_IMAGE_CANDIDATE = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|([^,]*+))|[\s,]++", re.ASCII)
_DESCRIPTOR = re.compile(r"\s[\d.]++[wxh]\Z", re.ASCII)
_BLANKS = " \t\n\f\r"


async def parse_html(text: str, deadline: Deadline, *, wants_text: bool = False) -> ParsedBody:
    text = _FALLBACK.sub("<x-", text)
    tokenizer, collector = Tokenizer(), _Collector(UnquotedValues(text), wants_text=wants_text)
    for start in range(0, len(text), _CHARACTERS_AT_A_TIME):
        tokenizer.feed(text[start : start + _CHARACTERS_AT_A_TIME])
        tokenizer.dispatch(collector)
        collector.forget_unwanted_text()
        await deadline.check()
    tokenizer.close()
    tokenizer.dispatch(collector)
    return collector.finish()


def xhtml_as_html(text: str) -> str:
    return _EMPTY_IN_XHTML.sub(r"\g<0></\1>", text)


class _Collector:
    """Collects the links and the text of a page. The tokenizer calls its ``handle_`` methods."""

    def __init__(self, unquoted: UnquotedValues, *, wants_text: bool) -> None:
        self._unquoted = unquoted
        self.parsed = ParsedBody()
        self._links = self.parsed.links
        self._has_base = False
        self._open_templates = 0  # What a template holds is not part of the page.
        self._wants_text = wants_text
        self._texts: list[str] = []
        self._code_start: int | None = None  # Where in _texts an open script or style starts.
        self._read_code: _CodeReader | None = None
        self.handle_data = self._texts.append  # A method of our own would be much slower.

    def handle_starttag(self, tag: str, pairs: _Pairs) -> None:
        if self._code_start is not None:  # In SVG, a <style/> has no end tag.
            self._end_code()
        if tag in _SPECIAL_TAGS:
            self._handle_special_tag(tag, dict(pairs))
        if not pairs or self._open_templates or tag == "base":
            return
        for name, value in pairs:
            if name == "class":  # For speed: it is the commonest attribute, and never a link.
                continue
            if name == "href" and tag == "a":  # For speed: it is by far the commonest link.
                self._links.append((value, ACTION_ANCHOR if is_marked_as_action(pairs) else ANCHOR))
            elif name in _LINK_ATTRIBUTES or name.startswith("data-"):
                self._links += _links_in_attribute(tag, name, value, pairs)
            elif not value:
                self._links += self._links_cut_before(name, tag, pairs)

    def _links_cut_before(self, flag: str, tag: str, pairs: _Pairs) -> Iterator[RawLink]:
        """Yield ``/a b`` for ``<a href=/a b>``, where a browser sees ``/a`` and the flag ``b``.

        The link is speculative, since the flag may be a real attribute.
        """
        for (name, value), (next_name, _) in pairwise(pairs[:_MOST_ATTRIBUTES]):
            if next_name == flag and name in CUT_ATTRIBUTES:
                for whole in self._unquoted.joined(value, flag):
                    for text, place in _links_in_attribute(tag, name, whole, pairs):
                        if " " in text:
                            yield text, variant_of(place, is_speculative=True, forbids_spaces=True)

    def handle_endtag(self, tag: str) -> None:
        if self._code_start is not None:
            self._end_code()
        if self._open_templates and tag == "template":
            self._open_templates -= 1

    def _ignore(self, text: str) -> None:
        pass

    handle_startendtag = handle_starttag
    handle_comment = handle_decl = handle_pi = _ignore

    def forget_unwanted_text(self) -> None:
        if not self._wants_text and self._code_start is None:
            self._texts.clear()

    def finish(self) -> ParsedBody:
        if self._code_start is not None:
            self._end_code()
        self.forget_unwanted_text()
        self.parsed.text = " ".join(self._texts)
        return self.parsed

    def _end_code(self) -> None:
        if self._read_code:
            self._links += self._read_code("".join(self._texts[self._code_start :]))
        del self._texts[self._code_start :]
        self._code_start = self._read_code = None

    def _handle_special_tag(self, tag: str, attributes: Attributes) -> None:
        parsed = self.parsed
        if tag in ("script", "style"):
            self._code_start = len(self._texts)
        if tag == "template":
            # A shadow root is part of the page, unless it stands in a plain template.
            if self._open_templates or "shadowrootmode" not in attributes:
                self._open_templates += 1
        elif self._open_templates:
            return
        elif tag == "style":
            self._read_code = partial(links_in_css, label="style")
        elif tag == "script":
            media_type = attributes.get("type", "").lower()
            if "ld+json" in media_type:
                self._read_code = links_in_json_ld
            elif "json" not in media_type:
                parsed.has_script = True
        elif tag == "base" and "href" in attributes and not self._has_base:
            parsed.base = attributes["href"]
            self._has_base = True
        elif tag == "link" and "canonical" in attributes.get("rel", "").lower().split():
            parsed.own_urls.append(attributes.get("href", ""))
        elif tag == "meta":
            self._handle_meta(attributes)

    def _handle_meta(self, attributes: Attributes) -> None:
        content = attributes.get("content", "")
        name = attributes.get("property") or attributes.get("name", "")
        if name == "og:url":
            self.parsed.own_urls.append(content)
        if content and name in _SOCIAL_CARDS:
            self._links.append((content, place_of(name, _SOCIAL_CARDS[name])))
        elif attributes.get("http-equiv", "").lower() == "refresh":
            self._links += links_in_refresh(content, "meta refresh")


def _links_in_attribute(tag: str, name: str, value: str, pairs: _Pairs) -> Iterator[RawLink]:
    is_custom_element = "-" in tag
    if name == "src" and not (tag in _TAGS_THAT_LOAD_SRC or is_custom_element):
        return
    if name in _URL_ATTRIBUTES or (tag, name) == ("object", "data"):
        kind = LinkKind.PAGE if tag in _TAGS_OF_PAGES else kind_by_rel(dict(pairs).get("rel", ""))
        # An embedded resource is never an action, since browsers load it unasked. Any other href
        # may be one, such as that of a button or a table row, which a script follows.
        is_embedded = name != "href" or tag in _TAGS_THAT_LOAD_HREF
        acts = not is_embedded and (is_marked_as_action(pairs) or bool(actions_in(value)))
        yield value, place_of(_label(tag, name), kind, marks_action=acts)
    elif name == "style":
        yield from links_in_css(value, _label(tag, name))
    elif name in ("srcset", "imagesrcset"):
        for text in _srcset_urls(value):
            # Speculative if it has a space: the rest may be a size with a wrong unit.
            has_space = " " in text
            yield (
                text,
                place_of(
                    _label(tag, name),
                    LinkKind.FILE,
                    is_speculative=has_space,
                    forbids_spaces=has_space,
                ),
            )
    elif name.startswith("data-") and "/" in value:
        is_srcset = name.endswith("srcset")
        kind = LinkKind.FILE if is_srcset or tag == "img" else LinkKind.PAGE
        place = place_of(
            _label(tag, name),
            kind,
            is_speculative=True,
            marks_action=is_action_in_data(tag, name)
            or is_marked_as_action(pairs[:_MOST_ATTRIBUTES]),
            is_for_scripts=name != "data-href",
        )
        for text in _srcset_urls(value) if is_srcset else [value]:
            if looks_like_a_link(text):
                yield text, place


def _srcset_urls(value: str) -> Iterator[str]:
    for url, rest in _IMAGE_CANDIDATE.findall(value):
        if url:
            text = url.rstrip(",") + rest.rstrip(_BLANKS)
            yield _DESCRIPTOR.sub("", text).rstrip(_BLANKS)


def _label(tag: str, attribute: str) -> str:
    return f"{tag[:_LONGEST_LABEL]}[{attribute[:_LONGEST_LABEL]}]"
