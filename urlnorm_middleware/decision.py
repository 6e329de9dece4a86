"""The procedure that every request goes through. It does no I/O: adapters carry out its steps."""

import logging
from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from . import spaces
from .events import Event, Outcome, emit, logger
from .policy import Exists, Policy, rules_of
from .steps import Answer, Call, Headers, Lookup, Order, Redirect, Request, Rewrite, Step
from .target import Target, escape_path, join_location

# Past about 4,000 bytes, gunicorn refuses the target and nginx the response's headers.
MAX_LENGTH = 3072

_SAFE_METHODS = ("GET", "HEAD")
_METHOD_KEEPING = {301: 308, 302: 307, 307: 307, 308: 308}
# Without these, a cross-origin fetch fails on the redirect and caches mix up origins.
_CARRIED_HEADERS = ("access-control-", "vary", "strict-transport-security")

_Search = Generator[Step, Any, Step]


class Decider:
    """What the decisions of one middleware share."""

    def __init__(self, policy: Policy | None) -> None:
        self.rules = rules_of(policy)
        self._has_warned = False

    def warn_of_missing_raw_target(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            logger.warning(
                'This server passes on no raw target, so when="always" cannot tell "%2B" from "+" '
                "and reads both as a space."
            )


class Decision:
    """One request's way through the procedure.

    ``start`` gives the first step. ``reply`` takes what came of a step that is not final, and
    ``fail`` what it raised; both give the next.
    """

    def __init__(self, decider: Decider, request: Request) -> None:
        self._decider = decider
        self._request = request
        self._target = target = request.target
        self._rules = rules = decider.rules.at(target.path)
        self._policy = rules.policy
        self._mount = target.mount if rules.public_mount is None else rules.public_mount
        self._query = target.query and spaces.respell_query(target.query, rules.policy.query)
        self._as_is = Order.PASS  # How the client gets what the app alone would have given.
        self._carried: Headers | None = None  # A list once the app has been asked.
        self._probes = 0
        self._search: Generator[Step, Any, None]

    def start(self) -> Step:
        request, policy = self._request, self._policy
        path = self._target.path
        if request.is_probe:  # Of another instance further out.
            return Order.PASS
        if obstacle := self._obstacle():
            return self._leave("skipped", obstacle)
        if policy.when == "always":
            if self._target.sent is None and "+" in path:
                self._decider.warn_of_missing_raw_target()
            if (repaired := self._repair_all()) != path:
                return self._repair(repaired, 'when="always"')
            return self._repair_certain("skipped", 'when="always" allows no repair')
        if not spaces.has_marks(path):
            return self._repair_certain("skipped", "nothing to repair")
        if policy.exists is not None:
            return self._begin(self._ask_exists(policy.exists))
        if request.method not in _SAFE_METHODS or request.upgrade:
            return self._repair_certain("skipped", "the request cannot be replayed")
        return self._begin(self._ask_app())

    def reply(self, result: object) -> Step:
        return self._search.send(result)

    def fail(self, error: BaseException) -> Step:
        """Raise the error again, unless it only spoils a repair."""
        return self._search.throw(error)

    def location_without_asking(self) -> str | None:
        """In place of ``start``: the target after the repairs that need no evidence, if any."""
        if self._obstacle():
            return None
        path = self._target.path
        repaired = self._repair_all() if self._policy.when == "always" else path
        if repaired == path and not self._needs_certain_repair():
            return None
        location = join_location(self._target.mount, repaired, self._query)
        return None if self._redirect_obstacle(location) else location

    def _begin(self, search: _Search) -> Step:
        def until_final() -> Generator[Step, Any, None]:
            try:
                final = yield from search
            except BaseException as error:
                self._leave("skipped", f"the request ended with {type(error).__name__}")
                raise
            yield final

        self._search = until_final()
        return next(self._search)

    def _obstacle(self) -> str | None:
        path = self._target.path
        if len(path) > MAX_LENGTH:
            return f"the path is longer than {MAX_LENGTH} bytes"
        whole = self._mount + path
        if not whole or path[:1] not in "/" or spaces.has_odd_segment(whole):
            return "the path is relative, or has a dot segment or an empty one"
        if self._rules.excludes(path):
            return "the path is excluded"
        return None

    # Finding the repair

    def _repair_all(self) -> str:
        path = self._target.path
        repaired = spaces.repair_all(path)
        return path if self._is_excluded(repaired) else repaired

    def _ask_exists(self, exists: Exists) -> _Search:
        path = self._target.path
        try:
            if (yield Lookup(exists, unquote(path))):
                return self._repair_certain("working", "the path exists")
            for candidate in self._allowed(_one_hop_candidates(path)):
                if (yield Lookup(exists, unquote(candidate))):
                    return self._repair(candidate, "the repaired path exists")
        except Exception:
            logger.exception("exists raised; the request goes on unchanged")
            return self._leave("skipped", "exists raised")
        return self._fall_back_on_removal()

    def _ask_app(self) -> _Search:
        path, action = self._target.path, self._policy.action
        # A certain repair is made whatever the app says. Asking first saves a hop.
        is_certain = self._needs_certain_repair()
        if is_certain and action == "redirect":
            answer = yield from self._try(path, is_probe=True)
        else:
            answer = yield Call(self._rewrite(path) if is_certain and action == "rewrite" else None)
            self._as_is = Order.DELIVER
        if answer is None:
            return self._repair_certain("skipped", "the app gave no answer")
        self._carried = [
            header for header in answer.headers if header[0].lower().startswith(_CARRIED_HEADERS)
        ]
        if answer.status != 404:
            return self._repair_certain("working", f"the app answered {answer.status}")
        if self._as_is is Order.DELIVER:
            if not (yield Order.HOLD):
                return self._repair_certain("skipped", "the 404 is over 1 MiB or cannot be held")
            self._as_is = Order.RELEASE
        return (yield from self._try_readings())

    def _try_readings(self) -> _Search:
        for reading in self._allowed(spaces.readings(self._target.path)):
            # The first call may have used up the body. Only the client can send it again.
            is_attempt = self._may_rewrite(reading) and not self._request.has_body
            if not is_attempt and (obstacle := self._redirect_obstacle(self._location(reading))):
                return self._leave("skipped", obstacle)
            answer = yield from self._try(reading, is_probe=not is_attempt)
            if answer is None:
                return self._repair_certain("missing", "a reading got no answer")
            if answer.status == 404:
                continue
            if self._leads_back(reading, answer):
                return self._repair_certain("missing", "the reading redirects back to the request")
            reason = f"the reading answered {answer.status}"
            if is_attempt:
                self._report("rewrite", reason, reading)
                return Order.DELIVER
            if answer.status < 400 or answer.status in (401, 403):
                return self._redirect(reading, reason)
            return self._repair_certain("missing", reason)
        return self._fall_back_on_removal()

    def _try(self, path: str, *, is_probe: bool) -> Generator[Step, Any, Answer | None]:
        self._probes += 1
        try:
            answer: Answer | None = yield Call(self._rewrite(path), is_probe)
        except Exception:
            logger.warning("The app raised when asked for %s", path, exc_info=True)
            return None
        return answer

    def _fall_back_on_removal(self) -> Step:
        path = self._target.path
        trimmed = spaces.removal(path)
        if trimmed == path or self._is_excluded(trimmed):
            return self._repair_certain("missing", "no reading exists")
        # Never probed: a guard in front has to see this path before the app does.
        return self._redirect(trimmed, "no reading exists, so the removal is made")

    def _leads_back(self, reading: str, answer: Answer) -> bool:
        target = self._target
        locations = [value for name, value in answer.headers if name.lower() == "location"]
        if not (300 <= answer.status < 400 and locations):
            return False
        try:
            destination = urlsplit(urljoin(self._mount + reading, locations[0])).path
        except ValueError:
            return False
        return unquote(escape_path(destination)) in {
            unquote(mount + target.path) for mount in (self._mount, target.mount, "")
        }

    def _allowed(self, paths: Iterable[str]) -> Iterator[str]:
        return (path for path in paths if not self._is_excluded(path))

    def _is_excluded(self, result: str) -> bool:
        everywhere = self._decider.rules
        return everywhere.has_exclusions and (
            self._rules.excludes(result) or everywhere.at(result).excludes(result)
        )

    # Making the repair

    def _needs_certain_repair(self) -> bool:
        return " " in (self._target.sent or "") or self._query != self._target.query

    def _repair_certain(self, otherwise: Outcome, reason: str) -> Step:
        """Leave the path as it is, but for the repairs that need no evidence."""
        if self._needs_certain_repair():
            return self._repair(self._target.path, "the repair is certain")
        return self._leave(otherwise, reason)

    def _repair(self, path: str, reason: str) -> Step:
        if not self._may_rewrite(path):
            return self._redirect(path, reason)
        self._report("rewrite", reason, path)
        # If the app has been asked, it was with this very repair.
        return self._rewrite(path) if self._as_is is Order.PASS else self._as_is

    def _may_rewrite(self, path: str) -> bool:
        # Any other change could lead past a guard in front, so it goes through the client.
        return self._policy.action == "rewrite" and spaces.only_spaces_differ(
            self._target.path, path
        )

    def _rewrite(self, path: str) -> Rewrite:
        return Rewrite(self._target.repaired(path, self._query), self._target.as_sent(self._mount))

    def _redirect(self, path: str, reason: str) -> Step:
        policy, location = self._policy, self._location(path)
        if obstacle := self._redirect_obstacle(location):
            return self._leave("skipped", obstacle)
        self._report("redirect", reason, path)
        if policy.action == "report":
            return self._as_is
        # The app's answer may depend on who asks.
        private = "" if self._carried is None else "private, "
        headers = [
            ("Location", location),
            ("Cache-Control", f"{private}max-age={policy.max_age}"),
            ("Content-Length", "0"),
            ("X-Redirect-By", "urlnorm-middleware"),
            *(self._carried or ()),
        ]
        is_safe = self._request.method in _SAFE_METHODS
        return Redirect(policy.status if is_safe else _METHOD_KEEPING[policy.status], headers)

    def _redirect_obstacle(self, location: str) -> str | None:
        request = self._request
        if request.method == "OPTIONS" or "websocket" in request.upgrade.lower():
            return "OPTIONS and WebSocket requests are never redirected"
        if len(location) > MAX_LENGTH:
            return f"the Location would be longer than {MAX_LENGTH} bytes"
        return None

    def _location(self, path: str) -> str:
        return join_location(self._mount, path, self._query)

    # Telling about it

    def _leave(self, outcome: Outcome, reason: str) -> Step:
        self._report(outcome, reason)
        return self._as_is

    def _report(self, outcome: Outcome, reason: str, path: str | None = None) -> None:
        request, policy = self._request, self._policy
        if policy.on_event is None and not logger.isEnabledFor(logging.INFO):
            return
        if kinds := _kinds(self._target, policy):
            event = Event(
                method=request.method,
                original=self._target.as_sent(self._mount),
                result=None if path is None else self._location(path),
                kinds=kinds,
                outcome=outcome,
                applied=policy.action != "report",
                reason=reason,
                probes=self._probes,
                referrer=request.referrer,
            )
            emit(event, policy.on_event)


def _one_hop_candidates(path: str) -> list[str]:
    """The readings, and as ``exists`` runs no view, also the removal and its readings."""
    trimmed = spaces.removal(path)
    if trimmed == path:
        return list(spaces.readings(path))
    own = list(islice(spaces.readings(path), spaces.MAX_READINGS // 2))
    return [*own, trimmed, *islice(spaces.readings(trimmed), spaces.MAX_READINGS - len(own))]


def _kinds(target: Target, policy: Policy) -> frozenset[spaces.Kind]:
    kinds = {mark.kind for mark in spaces.find_marks(target.path)}
    if " " in (target.sent or "") or " " in target.query:
        kinds.add("literal")
    without_literals = target.query.replace(" ", "_")
    if spaces.respell_query(without_literals, policy.query) != without_literals:
        kinds.add("query")
    return frozenset(kinds)
