"""Read a request from named values: a JSON object, ``key=value`` pairs, or a W3C log line."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from . import fields
from .fields import Hit
from .input_file import InputFile
from .path_encoding import detect_writer
from .request_lines import make_hit
from .times import time_fields

Record = dict[str, str]
Lists = dict[str, list[Any]]
KeysByRole = dict[str, list[str]]
"""For each role, such as "url" or "status", the keys of a record that may have it, best first."""

URL_KEYS = "."

_MAX_CACHED_KEY_SETS = 1000
_MAX_KEY = 200
_REQUEST_LINE = re.compile(r"([A-Z]+) (.*?)(?: HTTP/[0-9.]+)?")
# Best first. A plain "uri" or "path" may be nginx's $uri, which is decoded.
_URL_NAMES = (r"request (?:uri|url|path|target)$", r"request(?: line)?$", r"\bur[il]\b", r"\bpath$")
_NAMES = {
    "url": [re.compile(name) for name in (*_URL_NAMES, r"target$|address$|\braw\b")],
    "status": [fields.STATUS],
    "method": [fields.METHOD],
    "scheme": [re.compile("scheme$|^cs protocol$|forwarded proto$")],
    "agent": [fields.AGENT],
    "referrer": [fields.REFERER_HEADER],
    # Not "hostname" or "client host": those name a machine, not a site.
    "host": [
        re.compile("^x host header$|^vhost$"),
        re.compile("(?:^|request |req |http |headers |cs |url )(?:host|authority|domain)$"),
    ],
}
_WRAPPING_KEY = re.compile(r"(?:log|message|msg|payload|line)\Z", re.IGNORECASE)
_ELASTICSEARCH = re.compile(r"(?<![^.])_source\.")  # This "source" is not a referrer.
_IP_ADDRESS = re.compile(r"[0-9.:]++|[^:]*+:[^:]*+:.*")


def flatten(entry: dict[str, Any], record: Record, lists: Lists, prefix: str = "") -> Record:
    """Give nested values dotted keys, and put each list into ``lists``.

    The first item of a list of plain values, such as a header's, is also the value of its key.
    Keys that may be URLs are listed under ``URL_KEYS``.
    """
    for key, value in entry.items():
        if "/" in key:
            lists.setdefault(URL_KEYS, []).append(key)
        kind = type(value)
        if kind is str:  # Most are.
            record[prefix + key] = value
        elif kind is list:
            lists[prefix + key] = value
            if value and type(value[0]) not in (dict, list):
                record[prefix + key] = str(value[0] or "")
        elif kind is not dict:
            record[prefix + key] = "" if value is None else str(value)
        elif len(prefix) < _MAX_KEY:
            flatten(value, record, lists, f"{prefix}{key}.")
        else:
            lists[prefix + key] = [value]
    return record


class RecordReader:
    def __init__(self, file: InputFile, url_field: str | None) -> None:
        self._file = file
        self._url_field = url_field
        self._roles_by_keys: dict[tuple[str, ...], KeysByRole] = {}

    def read(
        self, record: Record, keys: KeysByRole, form: str, prefix: str
    ) -> tuple[Hit | None, str]:
        """Return the hit and the key of its URL, if the record is about a request.

        ``prefix`` is the text before the record in its line, such as a syslog's time.
        """
        method, url_key, url = _first(record, keys["method"]), "", ""
        for key in keys["url"]:
            value = record[key]
            if " " in value and (request_line := _REQUEST_LINE.fullmatch(value)):
                method, value = request_line.groups()
            if (fields.is_url(value) or value == "*") and (not url or _is_raw_form(value, url)):
                url_key, url = key, value
        status_key = status = None
        for status_key in keys["status"]:
            if status := fields.read_status(record[status_key]):
                break
        if not url or (form == "key=value pairs" and not (method or status_key)):
            for key in keys["url"] if status else ():
                self._file.unread.check_relative(record[key], has_status=True)
            return None, ""  # With no method or status, a path may name a file on disk.
        file = self._file
        file.add_note(_format_note(form, url_key, status_key))
        # ingress-nginx's format has $uri, which is decoded.
        if "vhost" in record and keys["url"] in (["path"], ["uri"]):
            file.traits.add("decodes paths")
        if not status and any(map(fields.read_status, record.values())):
            file.traits.add("may have a status")
        origin = _origin(_first(record, keys["scheme"]), _first(record, keys["host"]))
        referrer, timestamp = _first(record, keys["referrer"]), timestamp_of(record, keys) or prefix
        is_own = bool(keys["agent"]) and record[keys["agent"][0]] in fields.OWN_AGENTS
        return make_hit(method, url, status, referrer, origin, timestamp, is_own), url_key

    def keys_by_role(self, record: Record) -> KeysByRole:
        keys = tuple(record)
        if (roles := self._roles_by_keys.get(keys)) is not None:
            return roles
        if len(self._roles_by_keys) > _MAX_CACHED_KEY_SETS:
            self._roles_by_keys.clear()
        detect_writer(self._file, keys)
        names = [fields.as_words(_ELASTICSEARCH.sub("", key)) for key in keys]
        roles = {role: _best_first(role, keys, names) for role in _NAMES}
        roles["line"] = list(filter(_WRAPPING_KEY.search, keys))
        if roles["line"]:  # A log shipper, such as Filebeat, adds the log file's path.
            roles["url"] = [key for key in roles["url"] if not key.endswith("file.path")]
        for role, key in (("url", self._url_field), ("status", self._file.status_field)):
            if key:
                roles[role] = keys_named(key, keys)
        times = time_fields(names, list(record.values()))
        roles["time"] = [keys[index] for index in times]
        # The keys to search for unread URLs: all but the time, the referrer and the user agent.
        unchecked = {*roles["time"], *filter(fields.is_referrer_or_agent, keys)}
        roles["other"] = [key for key in keys if key not in unchecked]
        self._roles_by_keys[keys] = roles
        return roles


def keys_named(name: str, keys: Iterable[str]) -> list[str]:
    """Return the key that a name selects, if any. "results.url" selects "url" in a list item."""
    return sorted((key for key in keys if f".{name}".endswith(f".{key}")), key=len)[-1:]


@lru_cache
def _origin(scheme: str, host: str) -> str:
    host = "" if _IP_ADDRESS.fullmatch(host) else host  # Some logs call the client "host".
    return f"{scheme}://{host}" if scheme in ("http", "https") else host


def timestamp_of(record: Record, keys: KeysByRole) -> str:
    return " ".join(map(record.__getitem__, keys["time"])) if keys["time"] else ""


def _is_raw_form(url: str, other: str) -> bool:
    """Tell whether ``other`` is ``url`` with its path decoded."""
    path, other = fields.split_origin(url)[1].partition("?")[0], fields.split_origin(other)[1]
    return "%" in path and unquote(path) in (other, other.partition("?")[0])


@lru_cache
def _format_note(form: str, url_key: str, status_key: str | None) -> str:
    return fields.format_note(form, repr(url_key), status_key and repr(status_key))


def _best_first(role: str, keys: tuple[str, ...], names: list[str]) -> list[str]:
    ranked: list[tuple[bool, int, int, str]] = []
    for key, name in zip(keys, names, strict=True):
        ranks = [rank for rank, pattern in enumerate(_NAMES[role]) if pattern.search(name)]
        if not ranks:
            continue
        is_secondary = role != "referrer" and bool(fields.SECONDARY.search(name))
        # An upstream server's status is kept, in case the record has no other.
        is_no_status = fields.NOT_A_STATUS.search(name) or fields.is_referrers_status(name, names)
        if not (is_no_status if role == "status" else is_secondary):
            ranked.append((is_secondary, ranks[0], len(ranked), key))
    return [key for *_, key in sorted(ranked)]


def _first(record: Record, keys: list[str]) -> str:
    for key in keys:
        if record[key] not in ("", "-"):
            return record[key]
    return ""
