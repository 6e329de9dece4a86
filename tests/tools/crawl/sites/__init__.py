"""Small sites, each with what a crawl should say of it."""

from . import actions, completeness, evidence, places, purposes, traps, verdicts  # noqa: F401
