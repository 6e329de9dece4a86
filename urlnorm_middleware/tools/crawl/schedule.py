"""When each link gets its turn, if it gets one."""

from ..site.site import Site
from .effect import READ
from .endless import Endless
from .entries import Budget, Entry, Standing, Turn
from .frontier import Frontier
from .register import Register
from .sightings import Suspicion

SIMILAR = Standing("similar")

_MALFORMED = Standing("dead", "no browser can parse it")
_MAX_TURNS_AT_ONCE = 256


class Schedule:
    def __init__(self, site: Site, register: Register, endless: Endless, max_pages: int) -> None:
        self._site = site
        self._register = register
        self._endless = endless
        self._max_pages = max_pages
        self._frontier = Frontier()
        self._turns_taken: dict[Budget, dict[str, Entry]] = {budget: {} for budget in Budget}

    def __len__(self) -> int:
        return len(self._frontier)

    @property
    def requested_pages(self) -> list[Entry]:
        return list(self._turns_taken[Budget.PAGES].values())

    @property
    def turns_at_once(self) -> int:
        """How many turns may be out.

        At most a quarter of those that are left for pages: if the first series took them all, the
        links that are yet to be found would get none.
        """
        left = self._max_pages - len(self._turns_taken[Budget.PAGES])
        if not left:  # Only files and guesses still get turns.
            return _MAX_TURNS_AT_ONCE
        return min(left // 4 + 1, _MAX_TURNS_AT_ONCE)

    def enter(self, entry: Entry) -> None:
        """Register a link, in all the roles that it has had, and let it wait for its turn."""
        if known := self._register.entry_of(entry.link):
            entry = known.joined_with(entry)
        self._register.put(entry, self._queue(entry))

    def take_turn(self) -> Turn | None:
        """Return the next link to visit. One that is past its limit is left without a state."""
        register = self._register
        while self._frontier:
            entry = self._frontier.take()
            if not register.is_waiting(entry):
                continue
            if self._has_nothing_more_to_tell(entry):
                register.settle(entry.link, READ)
            elif self._has_room_for(entry):
                self._turns_taken[entry.budget][entry.link] = entry
                wants_words = self._endless.start_watching(entry)
                return Turn(entry, wants_words, register.has_document_by_now())
        return None

    def release_combinations(self) -> bool:
        """Queue some links that only combine known filters, and tell whether there were any."""
        released, left_out = self._endless.next_combinations(self._register.is_waiting)
        for entry in released:
            self._frontier.add(entry)
        for entry in left_out:
            self._register.settle(entry.link, SIMILAR)
        return bool(released)

    def _queue(self, entry: Entry) -> Standing | None:
        """If the link is to get no turn, return why."""
        if entry.suspicion is Suspicion.MALFORMED:
            return Standing("excluded") if self._site.is_excluded(entry.target) else _MALFORMED
        if obstacle := self._site.trusting(entry.target).obstacle(entry.target):
            return Standing(obstacle)
        if entry.is_action:
            return Standing("action")
        if self._has_nothing_more_to_tell(entry):
            return READ
        when = self._endless.admit(entry)
        if when == "now":
            self._frontier.add(entry)
        return SIMILAR if when == "never" else None

    def _has_room_for(self, entry: Entry) -> bool:
        taken = self._turns_taken[entry.budget]
        return len(taken) < self._max_pages or entry.link in taken

    def _has_nothing_more_to_tell(self, entry: Entry) -> bool:
        return self._register.has_document(entry.target) and not entry.is_judged
