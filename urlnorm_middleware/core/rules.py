"""A policy made ready for requests: its overrides resolved, its values precomputed."""

from dataclasses import replace

from ..events import logger
from ..policy import Policy
from ..spelling.escapes import decode
from ..spelling.legal import escape_path, raw_text


class Rules:
    def __init__(self, policy: Policy | None) -> None:
        if not isinstance(policy, Policy | None):
            raise TypeError(f"policy must be a Policy or None, not {policy!r}")
        if policy is None:
            policy = Policy()
        self.policy = policy
        self.public_mount: str | None = None
        if policy.public_prefix is not None:
            self.public_mount = escape_path(raw_text(policy.public_prefix)).rstrip("/")
        self._prefixes = tuple(item for item in policy.exclude if isinstance(item, str))
        self._patterns = tuple(item for item in policy.exclude if not isinstance(item, str))
        self._overrides: dict[str, Rules] = {
            prefix: Rules(replace(policy, overrides={}, **policy.overrides[prefix]))
            for prefix in sorted(policy.overrides, key=len, reverse=True)
        }
        self._overridden = tuple(self._overrides)
        self.policies: tuple[Policy, ...] = (policy, *(r.policy for r in self._overrides.values()))
        self.has_exclusions = any(each.exclude for each in self.policies)
        self.respells_queries = any(each.query != "keep" for each in self.policies)
        by_prefix = [*zip(("/", *self._overridden), self.policies, strict=True)]
        self.slug_prefixes = [prefix for prefix, each in by_prefix if each.slug is not None]
        # Under these prefixes, the core has to see a suspicious request even if its page works.
        self.eager_prefixes = [prefix for prefix, each in by_prefix if _is_eager(each)]
        self.missing_statuses = frozenset(
            status
            for each in self.policies
            if not callable(each.missing)
            for status in each.missing
        )
        self._has_warned = False

    def at(self, path: str) -> "Rules":
        """Return the rules that hold for a path, given as URL text."""
        if self._overridden and (decoded := decode(path)).startswith(self._overridden):
            return self._overrides[next(filter(decoded.startswith, self._overridden))]
        return self

    def excludes(self, path: str) -> bool:
        if not self.policy.exclude:
            return False
        decoded = decode(path)
        return decoded.startswith(self._prefixes) or any(
            pattern.search(decoded) for pattern in self._patterns
        )

    def warn_of_missing_raw_target(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            logger.warning(
                'This server passes on no raw target, so when="always" cannot tell "%2B" from "+" '
                "and reads both as a space."
            )


def _is_eager(policy: Policy) -> bool:
    has_callback = callable(policy.missing) or (policy.exists, policy.on_event) != (None, None)
    return has_callback or policy.when != "missing"
