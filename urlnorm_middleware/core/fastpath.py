"""The fast checks, which let most requests reach the app before anything is parsed.

``in`` tests are many times faster here than a regular expression. Even a call costs, so the WSGI
and ASGI adapters check a plain ASCII path themselves.
"""

from logging import INFO

from ..events import logger
from .request import SAFE_METHODS
from .rules import Rules


def is_clean(path: str, raw_path: str, query: str, rules: Rules) -> bool:
    """Tell whether a request is sure to need no repair. The path is decoded text."""
    # isprintable() catches each blank of SPELLINGS but the space, U+FFFC, and a lone %A0, which
    # servers decode to U+FFFD.
    if "+" in path or "%" in path or not path.isprintable() or "\ufffc" in path or "\ufffd" in path:
        return False
    if " " in path and (" " in raw_path or "/ " in path or " /" in path or path[-1] == " "):
        return False
    # Not startswith(), since the path may still have the mount in front.
    if rules.slug_prefixes and " " in path and any(map(path.__contains__, rules.slug_prefixes)):
        return False
    return not (query and _may_respell(query, rules))


def may_call_first(method: str, path: str, raw_path: str, query: str, rules: Rules) -> bool:
    """Tell whether the adapter may call the app first, and search only if it says "missing".

    That holds under the default policy, so a working page with a plus costs next to nothing.
    """
    if method not in SAFE_METHODS or " " in raw_path or (query and _may_respell(query, rules)):
        return False
    if rules.eager_prefixes and any(map(path.__contains__, rules.eager_prefixes)):
        return False
    return not logger.isEnabledFor(INFO)  # At this level, the core logs working pages too.


def _may_respell(query: str, rules: Rules) -> bool:
    return " " in query or (rules.respells_queries and ("+" in query or "%20" in query))
