"""The verdicts that ``crawl`` and ``audit`` give a link. docs/command.md explains each."""

from typing import Literal, NamedTuple

from ...spelling.legal import escape_query

MADE_UP = "zqxj"
"""The tools put this word into a path, to see how a site responds to a name that cannot exist."""

Fault = Literal["literal", "repairable", "redirected", "duplicate"]
Verdict = Literal[Fault, "dead", "working", "unconfirmed"]


class Judgement(NamedTuple):
    """A link's verdict, with its repair and the details that a report needs."""

    verdict: Verdict
    canonical: str | None = None
    """The repaired path, if there is one. It is a whole URL if it leads to another site."""
    is_broken: bool = False
    """True if a visitor who follows the link gets no page."""
    has_query: bool = True
    """False if the link's "?" is part of a file name. ``canonical`` then includes what follows."""
    needs_slug: bool = False
    """True if the middleware would find the repair only with the option ``slug``."""
    is_like_made_up_name: bool = False
    """True if the link gets the same redirect as a made-up name, so it may be dead."""

    def repaired(self, link: str) -> str | None:
        """Return the repaired path with the link's query, or ``None`` if there is no repair."""
        _, mark, query = link.partition("?")
        if self.canonical is None or not self.has_query:
            return self.canonical
        return self.canonical + mark + escape_query(query)


DEAD = Judgement("dead", is_broken=True)
