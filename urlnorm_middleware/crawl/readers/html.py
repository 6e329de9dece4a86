"""The links in HTML.

lxml's tokenizer calls a collector, and builds no tree: that takes quadratic time on some pages.
"""

import re
from collections.abc import Iterator, Mapping
from io import StringIO
from typing import Any

from lxml import etree

from ..links import (
    ANCHOR,
    Deadline,
    Document,
    Link,
    LinkKind,
    kind_by,
    looks_like_a_link,
    place_of,
    refresh_link,
)
from .css import links_in_css
from .json import links_in_json_ld

Attributes = Mapping[str, str]

_CHARACTERS_AT_A_TIME = 8192
_LONGEST_LABEL = 40
_LINK_ATTRIBUTES = frozenset(["href", "src", "poster", "srcset", "style"])
_TAGS_OF_PAGES = frozenset(["a", "area", "frame", "iframe"])
_TAGS_OF_NOTE = frozenset(["base", "input", "link", "meta", "script", "style", "template", "br"])
_CARDS = {"og:url": LinkKind.PAGE, "og:image": LinkKind.FILE, "twitter:image": LinkKind.FILE}
# lxml loses a </template> that follows an open <td>, so a tag of our own marks each of them.
_TEMPLATE_END = re.compile(r"</template\b(?!-)", re.IGNORECASE)
_STYLE_OR_JSON_LD = re.compile(r"<(?:style|script[^<>]{0,500}ld\+json)", re.IGNORECASE)
_END_MARK = "urlnorm-template-end"
# The HTML Standard: "parse a srcset attribute".
_IMAGE_CANDIDATE = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|([^,]*+))|[\s,]++", re.ASCII)
_DESCRIPTOR = re.compile(r"\s[\d.]++[wxh]\Z", re.ASCII)
_BLANKS = " \t\n\f\r"


async def read_html(text: str, deadline: Deadline, *, wants_text: bool = False) -> Document:
    text = _TEMPLATE_END.sub(f"<br {_END_MARK}></template", text)
    needs_text = wants_text or _STYLE_OR_JSON_LD.search(text)
    collector: Any = _TextCollector() if needs_text else _Collector()
    parser = etree.HTMLParser(target=collector, huge_tree=True)
    for start in range(0, len(text) + 1, _CHARACTERS_AT_A_TIME):
        parser.feed(text[start : start + _CHARACTERS_AT_A_TIME])
        await deadline.check()
    parser.close()
    document: Document = collector.document
    return document


class _Collector:
    """lxml calls ``start`` for each start tag, and ``close`` at the end."""

    def __init__(self) -> None:
        self.document = Document(is_page=True, is_html=True)
        self._links = self.document.links
        self._has_base = False
        self._open_templates = 0  # What a template holds is not part of the page.

    def start(self, tag: str, attributes: Attributes) -> None:
        if tag in _TAGS_OF_NOTE:
            self._note_tag(tag, attributes)
        if not attributes or self._open_templates or tag == "base":
            return
        for name in attributes:
            if name == "href" and tag == "a":  # By far the commonest.
                self._links.append((attributes[name], ANCHOR))
            elif name in _LINK_ATTRIBUTES or name.startswith("data-"):
                self._links += _links_in_attribute(tag, name, attributes)

    def close(self) -> None:
        pass

    def _note_tag(self, tag: str, attributes: Attributes) -> None:
        document = self.document
        if tag == "template":
            self._open_templates += 1
        elif self._open_templates:
            if _END_MARK in attributes:
                self._open_templates -= 1
        elif tag == "script":
            if "json" not in attributes.get("type", "").lower():
                document.has_script = True
        elif tag == "base" and "href" in attributes and not self._has_base:
            document.base = attributes["href"]
            self._has_base = True
        elif tag == "input" and attributes.get("type", "").lower() == "password":
            document.has_password_field = True
        elif tag == "link" and "canonical" in attributes.get("rel", "").lower().split():
            document.own_addresses.append(attributes.get("href", ""))
        elif tag == "meta":
            self._note_meta(attributes)

    def _note_meta(self, attributes: Attributes) -> None:
        content = attributes.get("content", "")
        name = attributes.get("property") or attributes.get("name", "")
        if name == "og:url":
            self.document.own_addresses.append(content)
        if content and name in _CARDS:
            self._links.append((content, place_of(name, _CARDS[name])))
        elif attributes.get("http-equiv", "").lower() == "refresh":
            self._links += refresh_link(content, "meta refresh")


class _TextCollector(_Collector):
    """It also hears of text, by ``data``, and of end tags. That takes half as long again."""

    def __init__(self) -> None:
        super().__init__()
        self._text = StringIO()
        self.data = self._text.write
        self._code_start = 0
        self._is_json_ld = False

    def end(self, tag: str) -> None:
        if tag != "script" and tag != "style":
            self._text.write(" ")  # The words of two elements are not one word.
            return
        self._text.seek(self._code_start)
        code = self._text.read()
        self._text.seek(self._code_start)
        self._text.truncate()  # A visitor does not see it.
        if self._open_templates:
            return
        if tag == "style":
            self._links += links_in_css(code, "style")
        elif self._is_json_ld:
            self._links += links_in_json_ld(code)

    def close(self) -> None:
        self.document.text = self._text.getvalue()

    def _note_tag(self, tag: str, attributes: Attributes) -> None:
        super()._note_tag(tag, attributes)
        if tag in ("script", "style"):
            self._code_start = self._text.tell()
            self._is_json_ld = "ld+json" in attributes.get("type", "").lower()


def _links_in_attribute(tag: str, name: str, attributes: Attributes) -> Iterator[Link]:
    value = attributes[name]
    if name in ("href", "src", "poster"):
        kind = LinkKind.PAGE if tag in _TAGS_OF_PAGES else kind_by(attributes.get("rel", ""))
        yield value, place_of(_label(tag, name), kind)
    elif name == "style":
        yield from links_in_css(value, _label(tag, name))
    elif name == "srcset":
        for text in _srcset_urls(value):
            # What follows a space may be the rest of the URL, or a size with a wrong unit.
            has_space = " " in text
            yield text, place_of(_label(tag, name), LinkKind.FILE, has_space, has_space)
    elif "/" in value:  # In a data attribute.
        is_srcset = name.endswith("srcset")
        kind = LinkKind.FILE if is_srcset or tag == "img" else LinkKind.PAGE
        for text in _srcset_urls(value) if is_srcset else [value]:
            if looks_like_a_link(text):
                yield text, place_of(_label(tag, name), kind, is_guess=True)


def _srcset_urls(value: str) -> Iterator[str]:
    for url, rest in _IMAGE_CANDIDATE.findall(value):
        if url:
            text = url.rstrip(",") + rest.rstrip(_BLANKS)
            yield _DESCRIPTOR.sub("", text).rstrip(_BLANKS)


def _label(tag: str, attribute: str) -> str:
    return f"{tag[:_LONGEST_LABEL]}[{attribute[:_LONGEST_LABEL]}]"
