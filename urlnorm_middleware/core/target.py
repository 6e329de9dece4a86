"""A request target: the mount prefix, the path below it, and the query.

Servers hand over a decoded path and, if they like, the raw target. The decoded path is what
the app routes on, so it is the truth. The raw target only adds how that path was spelled, and
counts only as far as it agrees.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..spelling.escapes import SLASH, decode
from ..spelling.legal import escape_decoded, escape_path, escape_unprintable, raw_text

# Past about 4,000 bytes, gunicorn refuses the target and nginx the response's headers.
MAX_LENGTH = 3072

_SLASH = re.compile(SLASH)
_ORIGIN = re.compile(r"\Ahttps?://[^/]*")  # A raw target may be a whole URL (RFC 9112 §3.2.2).


@dataclass(frozen=True, slots=True)
class Codec:
    """How a server turns a legal path into the decoded one that it hands over, and back."""

    decode: Callable[[str], str]
    to_raw: Callable[[str], str]


UTF8 = Codec(decode, raw_text)


@dataclass(slots=True)
class Target:
    """Never changed once made; it is not frozen only because that is slow."""

    mount: str  # The prefix, as legal URL text.
    path: str  # Below the mount, as legal URL text.
    query: str  # Raw.
    sent: str | None = None  # The path below the mount, raw, if the server told.
    sent_mount: str = ""  # What the raw target has before that.
    codec: Codec = UTF8
    respelled_from: str = ""  # The path that the client sent, if a server has changed it since.

    def repaired(self, path: str, query: str) -> "Target":
        return Target(self.mount, path, query, path, self.sent_mount, self.codec)

    @property
    def server_path(self) -> str:
        """The path below the mount, decoded as this server does it."""
        return self.codec.decode(self.path)

    @property
    def raw_path(self) -> str:
        return self.sent_mount + self.path

    def as_sent(self, mount: str) -> str:
        """The target as the client wrote it, as far as that is known and printable."""
        query = f"?{self.query}" if self.query else ""
        return escape_unprintable(mount + (self.sent or self.path) + query)


def parse_target(
    mount: str, path: str, raw: str, query: str, codecs: Sequence[Codec] = (UTF8,)
) -> Target:
    """Make a target of a server's decoded mount and path, and its raw target if it has one.

    The first codec is the usual one. Another is used if only that makes the raw target match.
    """
    raw = raw.partition("?")[0]
    if len(path) > MAX_LENGTH or len(raw) > 4 * MAX_LENGTH:
        raw = ""  # Work must not grow with a path that is too long to repair.
    if len(path) > MAX_LENGTH:  # Keep only its start and its end, for the event.
        half = MAX_LENGTH // 2
        path = f"{path[:half]}...{path[-half:]}"
    if raw:
        if "#" in raw and "#" not in path:
            raw = raw.partition("#")[0]
        legal = escape_path(raw)
        if legal == path and not mount and "%" not in legal:  # Nothing to decode.
            return Target("", legal, query, raw, "", codecs[0])
        for codec in codecs:
            decoded = codec.decode(legal)
            if decoded == path and not mount:
                return Target("", legal, query, raw, "", codec)
            if decoded.endswith(path) and (target := _split_raw(mount, path, raw, query, codec)):
                return target
    codec = codecs[0]
    prefix = _encode_mount(mount, codec)
    return Target(prefix, _encode(path, codec), query, None, prefix, codec, _ORIGIN.sub("", raw))


def _split_raw(mount: str, path: str, raw: str, query: str, codec: Codec) -> Target | None:
    """Cut a raw path that ends in the decoded one where the decoded one begins."""
    surplus = codec.decode(escape_path(raw)).count("/") - path.count("/")
    slashes = [slash.start() for slash in _SLASH.finditer(raw)]
    cut = slashes[surplus] if surplus < len(slashes) else len(raw)
    head, sent = raw[:cut], raw[cut:]
    legal_head, legal = escape_path(head), escape_path(sent)
    if codec.decode(legal) != path:
        return None
    # gunicorn and uvicorn pass the mount on as it was configured, escapes included.
    is_mount = mount in (codec.decode(legal_head), head)
    prefix = legal_head.rstrip("/") if is_mount else _encode_mount(mount, codec)
    return Target(prefix, legal, query, sent, head, codec)


def _encode_mount(mount: str, codec: Codec) -> str:
    return _encode(mount if mount.startswith("/") else f"/{mount}", codec).rstrip("/")


def _encode(decoded: str, codec: Codec) -> str:
    return escape_decoded(codec.to_raw(decoded))
