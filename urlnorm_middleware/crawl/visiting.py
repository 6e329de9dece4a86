"""Give one link its turn: request it, judge it if it is suspect, and go on at its repair."""

from functools import partial

from ..core.steps import Answer
from ..offline.verdicts import Judgement
from ..site.control import enough_to_compare, has_own_page
from ..site.failures import Stopped, Unreadable
from ..site.judging import Judge
from ..site.site import Site
from .intake import Intake
from .ledger import Entry, Ledger
from .links import LinkKind
from .readers import size_to_read
from .settling import Settler
from .suspects import Suspect


class Visitor:
    def __init__(self, site: Site, ledger: Ledger, intake: Intake, max_pages: int) -> None:
        self._site = site
        self._ledger = ledger
        self._intake = intake
        self._judge = Judge(site)
        self._settler = Settler(site, ledger, intake)
        self._turns_left = max_pages
        self._optional_turns_left = max_pages  # Guesses and stylesheets use up no page's turn.

    async def visit(self, entry: Entry) -> None:
        try:
            await self._visit(entry)
        except Unreadable as error:
            entry.settle("failed", str(error))
        except Stopped as error:
            if not entry.is_optional or self._ledger.is_api:
                raise Stopped(f"{entry.link}: {error}") from None
            self._optional_turns_left = 0

    async def try_sitemap(self, target: str) -> None:
        """Read a sitemap that nothing names. If there is none, that leaves no trace."""
        entry = Entry(target, LinkKind.SITEMAP)
        try:
            trail = await self._site.follow(target, partial(size_to_read, entry.kind))
            await self._settler.settle_if_sitemap(entry, trail.end)
        except Unreadable as error:
            self._ledger.add(entry).settle("failed", str(error))

    async def _visit(self, entry: Entry) -> None:
        suspect = self._intake.suspects.get(entry.link)
        if suspect is not None and suspect.waiting is not None:
            suspect.waiting.append(entry)
        elif suspect is not None and suspect.needs_judging:
            if self._takes_a_turn(entry):
                await self._visit_suspect(entry, suspect)
        elif entry.state is None:  # Or else a redirect has led there meanwhile.
            await self._visit_judged(entry, suspect.judgement if suspect else None)

    async def _visit_suspect(self, entry: Entry, suspect: Suspect) -> None:
        def size(answer: Answer) -> int:
            return max(size_to_read(entry.kind, answer), enough_to_compare(answer))

        suspect.waiting = []
        try:
            trail = await self._site.follow(entry.target, size)
            judgement = await self._judge.judge(entry.link, trail)
            is_link = not entry.is_guess or await self._is_link(entry, judgement)
        finally:
            for waiting in suspect.waiting:
                self._intake.frontier.add(waiting)
            suspect.waiting = None
        suspect.judgement = judgement
        suspect.tries += 1
        if not is_link:
            entry.settle("dead")
            return
        suspect.is_link = True
        if judgement.verdict == "working" and " " not in entry.link:
            self._intake.suspects.clear(entry.link)
        if judgement.canonical is None:
            await self._settler.settle(entry, trail)
        else:
            await self._visit_judged(entry, judgement)

    async def _visit_judged(self, entry: Entry, judgement: Judgement | None) -> None:
        """Go on at the page that a link is meant for, as the middleware would."""
        repair = judgement.repaired(entry.link) if judgement else None
        target = repair or entry.target
        if entry.kind is LinkKind.FILE:
            is_dead = judgement is not None and judgement.is_broken and repair is None
            entry.settle("dead" if is_dead else "read")
        elif repair and (obstacle := self._site.obstacle(repair)):
            entry.settle(obstacle)
        elif self._settler.has_read(target):
            entry.settle("read")
        elif self._takes_a_turn(entry):
            size = partial(size_to_read, entry.kind)
            trail = await self._site.follow(target, size, self._settler.is_worth_following)
            await self._settler.settle(entry, trail)

    async def _is_link(self, guess: Entry, judgement: Judgement) -> bool:
        """Text with a space may well be prose, which a catch-all route would serve too."""
        if judgement.verdict == "unconfirmed":
            return False
        if " " not in guess.link:
            return True
        return await has_own_page(self._site, judgement.repaired(guess.link) or guess.target)

    def _takes_a_turn(self, entry: Entry) -> bool:
        """A link and its repair take one turn. A link that gets none is left without a state."""
        if entry.has_had_turn:
            return True
        if entry.is_optional and self._optional_turns_left:
            self._optional_turns_left -= 1
        elif not entry.is_optional and self._turns_left:
            self._turns_left -= 1
        else:
            return False
        entry.has_had_turn = True
        return True
