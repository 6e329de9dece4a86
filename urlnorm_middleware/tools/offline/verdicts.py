"""What the tools can say of a link."""

from typing import Literal, NamedTuple

from ...spelling.legal import escape_query

MADE_UP = "zqxj"
"""The tools put this word into a path, to see what a site says of a name that it cannot have."""

Fault = Literal["literal", "repairable", "redirected", "duplicate"]
Verdict = Literal[Fault, "dead", "working", "unconfirmed"]


class Judgement(NamedTuple):
    verdict: Verdict
    canonical: str | None = None
    """The repaired path, if there is one. It is a whole URL if it leads to another site."""
    is_broken: bool = False
    """True if a visitor who follows the link gets no page."""
    has_query: bool = True
    """False if what looks like the link's query is part of its name, and so of the repair."""
    needs_slug: bool = False
    """True if the middleware gets to the repair only once the option ``slug`` is set."""
    is_like_made_up_name: bool = False
    """True if it is redirected as a name is that the site cannot have, so it may be dead."""

    def repaired(self, link: str) -> str | None:
        """Return the target that a link with this path should have."""
        _, mark, query = link.partition("?")
        if self.canonical is None or not self.has_query:
            return self.canonical
        return self.canonical + mark + escape_query(query)


DEAD = Judgement("dead", is_broken=True)
