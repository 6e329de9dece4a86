"""Tell a link that may change something when it is requested, by its words or by its markup.

No list of words is complete. ``rel="nofollow"`` is no sign: sites put it on ordinary pages too.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from ...spelling.escapes import decode_all_layers
from ...spelling.marks import strip_blanks

_VERBS = (
    "delete|remove|destroy|purge|clear|restore|revert|toggle|approve|reject|cancel|take|move|modify"
    "|actions|enable|disable|(?:de)?activate|(?:up|down)?vote"
    "|(?:un)?(?:bookmark|star|quicklink|subscribe|follow|like|publish)"
)
_ACTION = re.compile(rf"(?:\w+ )?(?:{_VERBS})|(?:{_VERBS}) \w+|add to .+")
# Most links have none of these, and need no closer look. An escape may hide any letter.
_HINT = re.compile(f"{_VERBS}|add|%")
# "UserLogout" is one, but "analog-out" is not.
_LOG_OUT = re.compile(
    r"(?:log|sign|(?<![a-z])(?:log|sign)[-_])(?:out|off)(?:\.\w+)?[\s/]*+(?:[?&;=]|\Z)",
    re.IGNORECASE,
)
_NAME_BREAK = re.compile("[/?&;=]")
_WAY_BACK = re.compile(r"=(?:/|https?:)[^&;]*+", re.IGNORECASE)
_SPACE = re.compile(r"[\s+]")  # It joins no words: "Cancel Policy" is a title.
_EXTENSION = re.compile(r"\.[a-z]{2,4}\Z")
_WORD_BREAK = re.compile(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])")
_SAYS_URL = re.compile(r"(?:ur[il]|href|link|path)\Z", re.IGNORECASE)
_DANGER = re.compile(r"(?<![a-z])danger")


def logs_out(target: str) -> bool:
    """Such a link would end the session that a tool was given, so it is never requested."""
    return bool(_LOG_OUT.search(decode_all_layers(target)))


@lru_cache(1024)  # A link is looked at several times on its way.
def actions_in(target: str) -> frozenset[str]:
    """Return the segments, and the names and values of the query, that name an action."""
    if not _HINT.search(target.lower()):
        return frozenset()
    # A value such as "?next=/post/7/delete" only says where to go afterwards.
    names = _NAME_BREAK.split(_WAY_BACK.sub("", decode_all_layers(target)))
    return frozenset(filter(names_an_action, names))


@lru_cache(4096)
def names_an_action(name: str) -> bool:
    """True for a verb, alone or with one other word: ``move-up``, ``postRemove``."""
    bare = strip_blanks(name.strip("+")).strip("+")
    if _SPACE.search(bare):
        return False
    words = filter(None, _WORD_BREAK.split(_EXTENSION.sub("", bare)))
    return bool(_ACTION.fullmatch(" ".join(words).lower()))


def is_marked_as_action(attributes: Iterable[tuple[str, str]]) -> bool:
    """Tell whether an element says that a script sends its link otherwise, or asks first."""
    for name, value in attributes:
        if name == "class":
            if "danger" in value and _DANGER.search(value):
                return True
        elif name != "href" and _is_sign(name, value.strip().lower()):
            return True
    return False


def _is_sign(name: str, value: str) -> bool:
    if name.endswith("-method"):
        return value not in ("", "get")
    return "confirm" in name or (name == "onclick" and "confirm" in value)


def is_action_in_data(tag: str, attribute: str) -> bool:
    """Tell whether the URL in a ``data-*`` attribute is one that a script acts on."""
    return tag in ("button", "form", "input") or is_action_in_json(attribute.removeprefix("data-"))


def is_action_in_json(key: str) -> bool:
    return names_an_action(key) or names_an_action(_SAYS_URL.sub("", key))
