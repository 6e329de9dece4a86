"""The fast check, which lets a clean request go straight to the app.

It never lets a suspicious request pass. ``in`` tests are many times faster here than a regular
expression. Even a call costs, so the WSGI and ASGI adapters check a plain ASCII path themselves.
"""

from .rules import Rules


def is_clean(path: str, raw_path: str, query: str, rules: Rules) -> bool:
    """Tell whether a request is sure to need no repair. The path is decoded text."""
    # Of all odd spaces and invisible characters, only two are printable. A lone %A0 is U+FFFD.
    if "+" in path or "%" in path or not path.isprintable() or "\ufffc" in path or "\ufffd" in path:
        return False
    if " " in path and (" " in raw_path or "/ " in path or " /" in path or path[-1] == " "):
        return False
    # Not startswith(), since the path may still have the mount in front.
    if rules.slug_prefixes and " " in path and any(map(path.__contains__, rules.slug_prefixes)):
        return False
    return not query or not (
        " " in query or (rules.respells_queries and ("+" in query or "%20" in query))
    )
