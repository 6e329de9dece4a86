"""The facts of a request that did not pass the fast check, and what was decided about it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..events import Outcome, logger
from ..spelling.candidates import MarkedPath, Repair
from ..spelling.escapes import decode_all_layers, has_odd_segment
from ..spelling.legal import escape_query, respell_query
from ..spelling.slugs import make_slug
from ..spelling.tokens import has_token
from .response import Response
from .rules import Rules
from .sender import Sender, is_logged_in_outside
from .steps import Rewrite
from .target import MAX_LENGTH, Target

SAFE_METHODS = ("GET", "HEAD")


@dataclass(slots=True)
class Decision:
    outcome: Outcome
    reason: str
    path: str | None = None  # The repaired path below the mount, for a redirect or a rewrite.
    response: Response | None = None  # What the app answered for that path, if it was asked.
    is_confirmed: bool = False  # Evidence shows that the path exists.
    is_cacheable: bool = False  # The redirect is sure to be right, so a cache may store it.
    is_for_programs_only: bool = False  # A browser would not get this 404, so it must be private.


class Request:
    """A request, with the policy that holds for its path. Paths are URL text below the mount."""

    __slots__ = (
        *("_escaped_query", "_local_rules", "_upgrade", "is_probe", "method", "mount"),
        *("needs_respelling", "path", "policy", "query", "rules", "sender", "target"),
    )

    def __init__(
        self, rules: Rules, method: str, target: Target, sender: Sender, is_probe: bool
    ) -> None:
        self.rules = rules
        self.method = method
        self.target = target
        self.sender = sender
        self.is_probe = is_probe
        self.path = MarkedPath(target.path)
        local = self._local_rules = rules.at(target.path)
        self.policy = local.policy
        # The mount as clients see it, and the query as every repair spells it.
        self.mount = target.mount if local.public_mount is None else local.public_mount
        self.query = respell_query(target.query, local.policy.query) if target.query else ""
        # A literal space and the option "query" are repaired whatever the app says.
        self.needs_respelling = self.query != target.query or " " in (target.sent or "")
        self._escaped_query = ""
        self._upgrade = sender.header("upgrade").lower()

    def obstacle(self) -> str | None:
        """Return why the request must not be repaired at all, if that is so."""
        path = self.target.path
        if len(path) > MAX_LENGTH:
            return f"the path is longer than {MAX_LENGTH} bytes"
        whole = self.mount + path
        is_relative = path[0] != "/" if path else not self.mount
        if is_relative or has_odd_segment(whole):
            return "the path is relative, or has a dot segment or an empty one"
        if self.policy.exclude and self._local_rules.excludes(path):
            return "the path is excluded"
        return None

    def redirect_obstacle(self, path: str) -> str | None:
        """Return why the request must not be redirected to this path, if that is so."""
        if self.method == "OPTIONS" or "websocket" in self._upgrade:
            return "OPTIONS and WebSocket requests are never redirected"
        if len(self.query) > MAX_LENGTH or len(self.location(path)) > MAX_LENGTH:
            return f"the Location would be longer than {MAX_LENGTH} bytes"
        if self.target.respelled_from and self.was_sent_as(path):
            return "the Location would be the target that was sent"
        return None

    def was_sent_as(self, path: str) -> bool:
        """Tell whether the client sent this very repair, and the server has mangled it since."""
        target = self.target
        # The raw target may have the public mount, only the server's, or neither.
        spellings = (self.mount + path, target.mount + path, path)
        return target.respelled_from in spellings and self.query == target.query

    @property
    def asks_page(self) -> bool:
        """Tell whether to read a working page's canonical link, in case it names a repair."""
        is_wanted = self.policy.when == "canonical" and self.policy.action != "rewrite"
        return is_wanted and self.is_replayable and self.may_be_mangled() and self.may_be_probed()

    @property
    def probes_as_client(self) -> bool:
        return self.policy.probe_as == "client"

    @property
    def probes_lose_the_query(self) -> bool:
        return bool(self.query) and not self.probes_as_client

    def may_be_probed(self) -> bool:
        """False if a probe could use up a one-time link, or run as the logged-in user."""
        if self.probes_as_client:
            return True
        is_one_time_link = has_token(decode_all_layers(self.target.path))
        return not (is_one_time_link or is_logged_in_outside(self.sender))

    def may_be_mangled(self) -> bool:
        return self.may_need_slug() or self.path.is_suspicious()

    def may_need_slug(self) -> bool:
        return self.policy.slug is not None and "%20" in self.target.path

    @property
    def is_replayable(self) -> bool:
        return self.method in SAFE_METHODS and not self._upgrade

    @property
    def has_body(self) -> bool:
        header = self.sender.header
        return header("content-length") not in ("", "0") or bool(header("transfer-encoding"))

    def is_excluded(self, path: str) -> bool:
        """Tell whether a path must not be the result of a repair."""
        return self.rules.has_exclusions and (
            self._local_rules.excludes(path) or self.rules.at(path).excludes(path)
        )

    def allowed(self, repairs: Iterable[Repair]) -> Iterator[Repair]:
        return (repair for repair in repairs if not self.is_excluded(repair.path))

    def redirected(self, path: str) -> "Request":
        """Return the request that the client sends after a redirect to this path."""
        target = self.target.repaired(path, self.query)
        return Request(self.rules, self.method, target, self.sender, self.is_probe)

    def trim(self) -> str | None:
        path = self.path.trim()
        return None if path is None or self.is_excluded(path) else path

    def hops(self) -> list["Request"]:
        """Return this request, and those that follow if each is missing and is trimmed in turn."""
        hops = [self]
        for trimmed in self.path.trims:
            if hops[-1].is_excluded(trimmed.text):
                break
            hops.append(hops[-1].redirected(trimmed.text))
        return hops

    def slug_once_trimmed(self) -> str | None:
        """Return the slug that a client would get to, after a redirect for each trim."""
        return self.hops()[-1].slug() if self.rules.slug_prefixes else None

    def slug(self) -> str | None:
        """Return where the option ``slug`` leads, if anywhere."""
        try:
            path = None if self.policy.slug is None else make_slug(self.path, self.policy.slug)
        except Exception:
            logger.exception("slug raised; the request goes on unchanged")
            return None
        if path is None or self.is_excluded(path) or self.redirect_obstacle(path):
            return None
        # Under another override or when="always", a slug such as "a+b" could be redirected back.
        is_safe = self.rules.at(path) is self._local_rules and self.policy.when != "always"
        return path if is_safe or not MarkedPath(path).is_suspicious() else None

    def may_rewrite(self, repair: Repair) -> bool:
        """Tell whether the app may serve a repair with no redirect.

        A repair that does more than make spaces could lead past a proxy's access rules.
        """
        if self.policy.action == "rewrite" and repair.only_makes_spaces:
            return True
        # Safe too: the client sent this very path, so the access rules have checked it.
        return bool(self.target.respelled_from) and self.was_sent_as(repair.path)

    def rewrite(self, path: str, headers: dict[str, str]) -> Rewrite:
        target = self.target.repaired(path, self.query)
        return Rewrite(target, self.target.as_sent(self.mount), headers)

    def probe(self, path: str, headers: dict[str, str]) -> Rewrite:
        query, original = self.query, self.target.as_sent(self.mount)
        if not self.probes_as_client:
            query, original = "", original.partition("?")[0]
        return Rewrite(self.target.repaired(path, query), original, headers, self.policy.probe_as)

    def keep(self, outcome: Outcome, reason: str) -> Decision:
        """Decide to keep the path, though a literal space or the query may still be respelled.

        RFC 9112 §3.2 wants a redirect for a literal space. Only ``action="rewrite"`` sends none.
        """
        if self.needs_respelling:
            return self.repair(Repair(self.target.path, True), "the repair needs no evidence")
        return Decision(outcome, reason)

    def repair(self, repair: Repair, reason: str, *, is_confirmed: bool = False) -> Decision:
        """Decide on a repair that is sure to be right, by a rewrite if that is allowed."""
        if self.may_rewrite(repair):
            return Decision("rewrite", reason, repair.path, is_confirmed=is_confirmed)
        return self.redirect(repair.path, reason, is_confirmed=is_confirmed, is_cacheable=True)

    def redirect(
        self, path: str, reason: str, *, is_confirmed: bool = False, is_cacheable: bool = False
    ) -> Decision:
        """Decide on a redirect, unless something forbids one."""
        if obstacle := self.redirect_obstacle(path):
            return Decision("skipped", obstacle)
        return Decision("redirect", reason, path, None, is_confirmed, is_cacheable)

    def location(self, path: str) -> str:
        """Return a legal, path-only ``Location``."""
        if self.query and not self._escaped_query:
            self._escaped_query = f"?{escape_query(self.query)}"
        return self.mount + path + self._escaped_query
