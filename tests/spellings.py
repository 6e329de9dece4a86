"""Spellings, names and generated paths for the tests of the middleware and of the tools."""

import unicodedata
from urllib.parse import quote

from hypothesis import strategies as st

from urlnorm_middleware.spelling.candidates import MarkedPath


def candidates(path):
    return [candidate.path for candidate in MarkedPath(path).candidates()]


def trim(path):
    return MarkedPath(path).trim() or path


CHARACTERS = [chr(code) for code in range(0x10000) if not 0xD800 <= code < 0xE000]

# Python also counts the four information separators, which lack the property White_Space.
WHITE_SPACE = [each for each in CHARACTERS if each.isspace() and not "\x1c" <= each <= "\x1f"]

EXPLICIT = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}

BIDI_CONTROL = [*"\u061c\u200e\u200f"]

BIDI_CONTROL += [each for each in CHARACTERS if unicodedata.bidirectional(each) in EXPLICIT]

# Each spelling: its kind inside a segment, and its kind at a segment's edge.
SPELLINGS = {
    **dict.fromkeys(["+", "%2B", "%2b", "%252B", "%25252B"], ("plus", None)),
    **dict.fromkeys(["%2520", "%252520", "%25252520", "%25u0020"], ("encoded", "edge")),
    **dict.fromkeys(["%25C2%25A0", "%2525c2%2525a0"], ("encoded", "edge")),
    **dict.fromkeys([*map(quote, WHITE_SPACE), "%A0", "%C3%82%C2%A0"], ("unicode", "edge")),
    **dict.fromkeys(map(quote, [" ", *BIDI_CONTROL]), (None, "edge")),
    **dict.fromkeys(map(quote, "\t\r\n"), ("invisible", "edge")),
    **dict.fromkeys(map(quote, "\u200b\u2060\ufeff\xad\u180e\ufffc"), ("invisible", "invisible")),
    # The last six have a byte 0xA0, in each place where UTF-8 allows one.
    **dict.fromkeys(map(quote, "\u200c\u200d%à\u0800\u4e20\U00020000\U0001f800😠"), (None, None)),
}


SPACES = "+ + + %20 %2B %2520 %252520 %252B %C2%A0 %e3%80%80 %E2%80%8B %EF%BB%BF %09 %0D%0A".split()

SPACES += "%C2%AD %E2%80%A8 %E2%81%A9 %EF%BF%BC %25C2%25A0 %A0 %20%20".split()

NAMES = "a a b C 3 admin / / . %2F %2e %7e %5C %3F %C3%b6 %E9 : @".split()


def text(*alphabets):
    pieces = [piece for alphabet in alphabets for piece in alphabet]
    return st.lists(st.sampled_from(pieces), max_size=8).map("".join)
