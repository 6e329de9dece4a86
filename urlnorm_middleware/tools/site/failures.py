"""The ways in which a request can fail, and their messages."""

from collections.abc import Sequence
from ssl import SSLCertVerificationError

from ...core.response import Response

REQUEST_SECONDS = 10
MAX_FAILURES_IN_A_ROW = 10
SLOW_BODY = f"its body took over {REQUEST_SECONDS} s"

# A gateway or a rate limiter sends these, so they say nothing about the link. Any other 5xx comes
# from the view.
_GATEWAY_ERRORS = (502, 503, 504)
_NOT_FROM_THE_APP = (408, 429, *_GATEWAY_ERRORS)
# Exceptions are matched by name, since httpx and its fork httpx2 each have their own classes.
_RESETS = {"ReadError", "WriteError", "RemoteProtocolError"}
_SHOWN_FAILURES = 10
# The keys are OpenSSL's X509_V_ERR_ codes.
_ADVICE_BY_CODES = {
    (2, 18, 19, 20, 21): "to trust it, name its CA in SSL_CERT_FILE",
    (62, 64): "use a host name that it is made for",
    (79, 81, 85, 86, 89, 92): (
        "Python 3.13 and newer check strictly, so make the CA and the certificate again, with the "
        "extensions keyUsage, basicConstraints and key identifiers"
    ),
}


class Unreadable(Exception):
    """One URL gave no usable response. The message names the cause."""


class NoResponse(Unreadable):
    """The connection failed or timed out, or a gateway responded in place of the app."""


class ConnectionReset(NoResponse):
    """The connection was closed too early. The request is retried once."""


class CertificateRefused(NoResponse):
    """The site's certificate is not trusted, so every other request would fail too."""


class Stopped(Exception):
    """The whole run has to stop, since more requests are of no use. The message says why."""


def is_busy(response: Response) -> bool:
    """Tell whether a response asks the client to slow down."""
    status = response.status
    return status == 429 or (status == 503 and bool(response.values("retry-after")))


def is_from_gateway(response: Response) -> bool:
    """Tell whether a response probably comes from a gateway or a rate limiter, not the app."""
    return response.status in _NOT_FROM_THE_APP


def is_worth_a_retry(response: Response) -> bool:
    """Tell whether a gateway failed. A busy site is left to the throttle, which waits longer."""
    return response.status in _GATEWAY_ERRORS and not is_busy(response)


def network_failure(error: BaseException) -> NoResponse:
    """Translate an HTTP library's exception into one of ours, with a message for the user."""
    name = type(error).__name__
    message = f"the request failed: {name}: {error}".removesuffix(": ")
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, SSLCertVerificationError):
            return CertificateRefused(f"its certificate is refused: {_certificate_problem(cause)}")
        cause = cause.__cause__ or cause.__context__
    return ConnectionReset(message) if name in _RESETS else NoResponse(message)


def _certificate_problem(error: SSLCertVerificationError) -> str:
    for codes, advice in _ADVICE_BY_CODES.items():
        if error.verify_code in codes:
            return f"{error.verify_message.rstrip('.')}; {advice}"
    return error.verify_message


def too_many_failures(last_cause: str) -> str:
    return f"stopped after {MAX_FAILURES_IN_A_ROW} requests in a row failed: {last_cause}"


def problems_from(failures: Sequence[str], stop_cause: str | None) -> list[str]:
    """Return the lines to report: the first few failed links, then why the run stopped."""
    problems = sorted(failures)
    if len(problems) > _SHOWN_FAILURES + 1:
        problems[_SHOWN_FAILURES:] = [f"{len(problems) - _SHOWN_FAILURES:,} more links failed"]
    if stop_cause is not None:
        problems.append(stop_cause)
    return problems
