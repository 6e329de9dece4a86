"""The arguments of the ``urlnorm`` command."""

import argparse
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import distributions
from math import inf

from ..crawl.options import FAULTS, MAX_PAGES
from ..errors import CannotRun
from ..site.failures import REQUEST_SECONDS

_MAX_CONCURRENCY = 64
_EXIT_CODES = "exit codes: 0 nothing found, 1 findings, 2 cannot run or cannot finish"
# Each verb: what it does, how many inputs it takes, their name, and what they are.
_VERBS: dict[str, tuple[str, int | str, str, str]] = {
    "crawl": ("find mangled links in your site's pages", "+", "URL", "the pages to start at"),
    "audit": (
        "find mangled links in your traffic",
        "+",
        "FILE",
        "an access log, a sitemap, a list of URLs, CSV, a workbook or a zip; - is standard input",
    ),
    "explain": ("say what happens to a link", "+", "URL", "a link or a path, as it was pasted"),
    "check": (
        "try mangled links on a live site",
        "*",
        "URL",
        "a live page whose path contains a space or a plus; up to 50",
    ),
}


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:  # Print only the flags. argparse would also print values, which may be secrets.
        flags = [each.partition("=")[0] for each in unknown if each.startswith("--")]
        parser.error(f"unrecognized arguments: {' '.join(flags) or 'give the inputs in a row'}")
    if getattr(arguments, "header", None):
        _reject_unquoted_headers(arguments)
    return arguments


def _reject_unquoted_headers(arguments: argparse.Namespace) -> None:
    """Reject an input that may be the value of an unquoted ``--header``, without printing it.

    Such a value may be a secret, and the usual error for a bad input would show it.
    """
    for number, text in enumerate(arguments.inputs, 1):
        if arguments.verb == "audit":
            is_input, kind = text == "-" or os.path.exists(text), "file that exists"
        else:
            is_input, kind = text.lower().startswith(("http://", "https://")), "http or https URL"
        if not is_input:
            raise CannotRun(
                f"input number {number} is no {kind}. If it is part of a header, put that in "
                "quotes: --header 'Name: value'"
            )


@cache
def _parser() -> argparse.ArgumentParser:
    description = "Find mangled links, see what urlnorm-middleware would do, and verify that."
    parser = argparse.ArgumentParser("urlnorm", description=description, epilog=_EXIT_CODES)
    versions = (each.version for each in distributions(name="urlnorm-middleware"))
    version = f"urlnorm {next(versions, '(not installed)')}"
    parser.add_argument("--version", action="version", version=version)
    verbs = parser.add_subparsers(dest="verb", required=True)
    for name, (summary, count, metavar, inputs) in _VERBS.items():
        # No abbreviated flags: a new flag could make one ambiguous, and break users' scripts.
        verb = verbs.add_parser(
            name, help=summary, description=summary, epilog=_EXIT_CODES, allow_abbrev=False
        )
        verb.add_argument("inputs", nargs=count, metavar=metavar, help=inputs)
        verb.add_argument("--policy", metavar="MODULE:NAME", help="use the site's own Policy")
        formats = verb.add_mutually_exclusive_group()
        for form in ("json", "csv") if name in ("audit", "crawl") else ("json",):
            formats.add_argument(
                f"--{form}",
                dest="format",
                action="store_const",
                const=form,
                help=f"print {form.upper()} instead of text",
            )
    crawl, audit, check = (verbs.choices[name].add_argument for name in ("crawl", "audit", "check"))
    crawl("--host", action="append", default=[], help="another name of the same site; repeatable")
    crawl("--max-pages", type=_count, default=MAX_PAGES, metavar="N", help="default %(default)s")
    crawl(
        "--exclude",
        action="append",
        default=[],
        metavar="REGEX",
        help="never request a link whose path and query match this; repeatable",
    )
    crawl(
        "--ignore",
        action="append",
        default=[],
        choices=FAULTS,
        metavar="VERDICT",
        help="drop the findings of this verdict unless they are broken; repeatable",
    )
    crawl("--exhaustive", action="store_true", help="also read pages that seem to repeat others")
    crawl("--strict", action="store_true", help="also fail on any dead link that has a space")
    crawl("--baseline", metavar="FILE", help="do not fail on the findings that this file lists")
    crawl("--update-baseline", action="store_true", help="write today's findings to that file")
    crawl("--delay", type=_seconds, default=0, metavar="SECONDS", help="between two requests")
    audit("--url-field", metavar="NAME", help="the column, or the dotted key, of the URL")
    audit("--status-field", metavar="NAME", help="the column, or the dotted key, of the status")
    audit("--host", help="leave out the requests for other hosts")
    audit("--site", metavar="URL", help="take only the paths from the files, and ask this site")
    check("--from", dest="list", metavar="FILE", help="a sitemap or a list; - is standard input")
    for add in (crawl, audit, check):
        add("--header", action="append", default=[], metavar="'NAME: VALUE'", help="repeatable")
        add("--timeout", type=_timeout, metavar="SECONDS", help=f"per request ({REQUEST_SECONDS})")
    for add in (crawl, audit):
        add(
            "--concurrency",
            type=_concurrency,
            default=4,
            metavar="N",
            help="requests at a time (4)",
        )
        add(
            "--allow-changes",
            action="store_true",
            help="needed with a login, since a logged-in GET can change data",
        )
        add(
            "--follow-actions",
            action="store_true",
            help="also request links that look like actions; implies --allow-changes",
        )
        add("--ignore-robots", action="store_true", help="also request what robots.txt forbids")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number, 1 or more")
    return int(text)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < inf:
            return float(text)
    raise argparse.ArgumentTypeError("must be a number of seconds, 0 or more")


def _timeout(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < inf:
            return float(text)
    raise argparse.ArgumentTypeError("must be a number of seconds, more than 0")


def _concurrency(text: str) -> int:
    if _count(text) > _MAX_CONCURRENCY:
        raise argparse.ArgumentTypeError(f"must be {_MAX_CONCURRENCY} at most")
    return int(text)
