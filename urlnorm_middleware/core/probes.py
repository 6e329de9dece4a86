"""Which of the client's headers a probe carries."""

from ..policy import ProbeAs

# An app needs these to route a request and to choose a response. None says who the user is.
_FOR_A_STRANGER = frozenset(
    "host forwarded x-real-ip x-script-name x-forwarded-for x-forwarded-host x-forwarded-proto "
    "x-forwarded-scheme x-forwarded-ssl x-forwarded-port x-forwarded-prefix accept "
    "accept-language accept-encoding user-agent origin traceparent tracestate".split()
)
# A probe has no body, and must not be answered with 206, 304, 412 or 416.
_NEVER = frozenset(
    "content-length content-type transfer-encoding expect range if-range if-match "
    "if-none-match if-modified-since if-unmodified-since".split()
)


def is_probe_header(name: str, probe_as: ProbeAs) -> bool:
    """Tell whether a probe keeps the header of this name, which is given in lower case."""
    return name in _FOR_A_STRANGER if probe_as == "stranger" else name not in _NEVER
