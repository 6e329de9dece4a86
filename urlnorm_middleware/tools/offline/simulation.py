"""Run the middleware's own procedure against a simulated site."""

from collections.abc import Container
from dataclasses import dataclass, replace

from ...core.request import Request
from ...core.response import Response
from ...core.rules import Rules
from ...core.search import Search
from ...core.steps import Call, LookUp, Redirect
from ...coroutines import run_sync
from ...events import Event
from ...links import request_for
from ...policy import MISSING_STATUSES, Policy
from ...spelling.escapes import decode


@dataclass(frozen=True)
class SimulatedHop:
    event: Event | None
    """``None`` if nothing is suspicious."""
    asked: list[str]
    """The decoded paths that the site was asked about, in order."""
    status: int | None
    """The redirect's status, if one was sent."""


class Simulation:
    """Simulates the middleware on a given set of paths. It calls no callback but ``slug``."""

    def __init__(self, policy: Policy) -> None:
        self._events: list[Event] = []
        forced = {"on_event": self._events.append, "missing": MISSING_STATUSES}
        overrides = {prefix: {**options, **forced} for prefix, options in policy.overrides.items()}
        self._rules = Rules(replace(policy, overrides=overrides, **forced))  # type: ignore[arg-type]

    def request_for(self, target: str) -> Request:
        return request_for(target, self._rules)

    def run(self, target: str, pages: Container[str]) -> SimulatedHop:
        """GET a target from a site that has these decoded paths below its mount."""
        request = self.request_for(target)
        search = Search(request)
        asked: dict[str, None] = {}  # Each path once, though a control probe repeats one.

        async def call_app(call: Call) -> None:
            if search.step is call:
                path = decode((call.rewrite or request).target.path)
                asked[path] = None
                search.start(call, Response(200 if path in pages else 404, []))
                search.end(call)

        async def look_up(step: LookUp) -> bool:
            asked[step.path] = None
            return step.path in pages

        ending = run_sync(search.run(call_app, look_up))
        event = self._events.pop() if self._events else None
        return SimulatedHop(
            event, [*asked], ending.status if isinstance(ending, Redirect) else None
        )

    def follow(self, target: str, pages: Container[str]) -> list[SimulatedHop]:
        """Return the first hop, and each further one that repairs something."""
        hops = [last := self.run(target, pages)]
        while last.status and last.event and last.event.result:
            last = self.run(last.event.result, pages)
            if last.event and last.event.result:
                hops.append(last)
        return hops
