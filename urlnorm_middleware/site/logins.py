"""Tell a login page from an ordinary page that a redirect leads to."""

import re

_WORD = re.compile(
    r"(?:log|sign)[-_]?[io]n(?![a-z])|auth(?:entic|ori[sz]|(?![a-z]))|session", re.IGNORECASE
)
_NAME = re.compile(r"[^?]*/(?:log|sign)[-_]?in(?:\.\w+)?/?(?:\?|\Z)", re.IGNORECASE)
# A query value that is a path or a URL, as in "/login?next=/page/7".
WAY_BACK = re.compile(r"=(?:/|%2F|https?(?::|%3A))[^&]*+", re.IGNORECASE)


def speaks_of_login(url: str) -> bool:
    return bool(_WORD.search(url))


def may_be_login_page(target: str) -> bool:
    return speaks_of_login(target) or bool(WAY_BACK.search(target.partition("?")[2]))


def is_login_page(target: str, *, has_password_field: bool) -> bool:
    """A password field alone is not enough: many sites have one in every page's header.

    A page that is plainly named for it needs none, since it may ask for a mail address first.
    """
    return may_be_login_page(target) if has_password_field else bool(_NAME.match(target))
