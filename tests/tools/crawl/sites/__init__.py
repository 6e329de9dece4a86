"""Small sites, each with what a crawl should say of it."""

from . import actions, endless, evidence, places, roles, seen, verdicts  # noqa: F401
