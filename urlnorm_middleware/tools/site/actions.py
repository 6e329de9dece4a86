"""Recognize actions: links that may change data when requested, such as ``/post/7/delete``.

The signs are verbs in the URL and attributes of the HTML element, so some actions are missed.
``rel="nofollow"`` is not a sign, since sites put it on ordinary links too.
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
# A quick filter that rules out most links. "%" is in it because a verb may be percent-encoded.
_MAY_HAVE_VERB = re.compile(f"{_VERBS}|add|out|off|%")
# Matches "UserLogout", but not "analog-out".
_LOG_OUT = re.compile(
    r"(?:log|sign|(?<![a-z])(?:log|sign)[-_])(?:out|off)(?:\.\w+)?[\s/]*+(?:[?&;=]|\Z)",
    re.IGNORECASE,
)
_NAME_SEPARATOR = re.compile("[/?&;=]")
_RETURN_URL = re.compile(r"=(?:/|https?:)[^&;]*+", re.IGNORECASE)
_SPACE = re.compile(r"[\s+]")  # A name with a space, like "Cancel Policy", is a title.
_EXTENSION = re.compile(r"\.[a-z]{2,4}\Z")
_WORD_BREAK = re.compile(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])")
_URL_SUFFIX = re.compile(r"(?:ur[il]|href|link|path)\Z", re.IGNORECASE)
_DANGER = re.compile(r"(?<![a-z])danger")


def logs_out(target: str) -> bool:
    """Tell whether a target looks like a logout link, which would end the user's session."""
    return bool(_LOG_OUT.search(decode_all_layers(target)))


@lru_cache(1024)  # The crawl asks about each link several times.
def actions_in(target: str) -> frozenset[str]:
    """Return the segments, query names and query values that name an action. Logout is one too."""
    if not _MAY_HAVE_VERB.search(target.lower()):
        return frozenset()
    # Skip return URLs: "?next=/post/7/delete" does not delete anything itself.
    names = _NAME_SEPARATOR.split(_RETURN_URL.sub("", decode_all_layers(target)))
    actions = frozenset(filter(names_an_action, names))
    return actions | {"logout"} if logs_out(target) else actions


@lru_cache(4096)
def names_an_action(name: str) -> bool:
    """Tell whether a name is an action verb with at most one other word, like ``postRemove``."""
    bare = strip_blanks(name.strip("+")).strip("+")
    if _SPACE.search(bare):
        return False
    words = filter(None, _WORD_BREAK.split(_EXTENSION.sub("", bare)))
    return bool(_ACTION.fullmatch(" ".join(words).lower()))


def is_marked_as_action(attributes: Iterable[tuple[str, str]]) -> bool:
    """Tell whether an element's attributes mark its link as an action.

    The signs are a method other than GET, a confirmation prompt, and a "danger" class.
    """
    for name, value in attributes:
        if name == "class":
            if "danger" in value and _DANGER.search(value):
                return True
        elif name != "href" and _is_action_attribute(name, value.strip().lower()):
            return True
    return False


def _is_action_attribute(name: str, value: str) -> bool:
    if name.endswith("-method"):
        return value not in ("", "get")
    return "confirm" in name or (name == "onclick" and "confirm" in value)


def is_action_in_data(tag: str, attribute: str) -> bool:
    """Tell whether a ``data-*`` URL is an action, by its element or by the attribute's name."""
    return tag in ("button", "form", "input") or is_action_in_json(attribute.removeprefix("data-"))


def is_action_in_json(key: str) -> bool:
    """Tell whether a key names an action, as ``delete`` and ``deleteUrl`` do."""
    return names_an_action(key) or names_an_action(_URL_SUFFIX.sub("", key))
