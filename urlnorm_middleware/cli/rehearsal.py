"""Run the middleware's own decision against an imagined site."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from ..decision import Decider, Decision
from ..events import Event
from ..links import link_request
from ..policy import Policy
from ..steps import Answer, Call, Lookup, Order, Redirect
from ..target import Target


@dataclass(frozen=True)
class Rehearsed:
    event: Event | None
    """``None`` if nothing is suspicious."""
    asked: list[str]
    """The decoded paths that the site was asked about, in order."""
    status: int | None
    """Of the redirect, if one was sent."""

    @property
    def result(self) -> str | None:
        return self.event.result if self.event else None


class Rehearsal:
    """A policy whose callbacks are never called, with some options forced everywhere."""

    def __init__(self, policy: Policy, **forced: Any) -> None:
        self._events: list[Event] = []
        forced["on_event"] = self._events.append
        overrides = {prefix: {**options, **forced} for prefix, options in policy.overrides.items()}
        self._decider = Decider(replace(policy, overrides=overrides, **forced))

    def parse(self, target: str) -> Target:
        return link_request(target, self._decider).target

    def is_excluded(self, target: Target) -> bool:
        return self._decider.rules.at(target.path).excludes(target.path)

    def run(self, target: str, site: Container[str]) -> Rehearsed:
        """GET a target from a site that has these decoded paths below its mount."""
        request = link_request(target, self._decider)
        decision = Decision(self._decider, request)
        asked = []
        step = decision.start()
        while isinstance(step, Lookup | Call) or step is Order.HOLD:
            if isinstance(step, Lookup):
                asked.append(step.path)
                step = decision.reply(step.path in site)
            elif isinstance(step, Call):
                asked.append(unquote((step.rewrite or request).target.path))
                step = decision.reply(Answer(200 if asked[-1] in site else 404, []))
            else:
                step = decision.reply(True)
        event = self._events.pop() if self._events else None
        return Rehearsed(event, asked, step.status if isinstance(step, Redirect) else None)
