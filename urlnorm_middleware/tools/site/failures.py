"""How asking a site can fail, for every verb and every client."""

from collections.abc import Sequence
from ssl import SSLCertVerificationError

from ...core.response import Response

REQUEST_SECONDS = 10
MAX_FAILURES_IN_A_ROW = 10

# A gateway or a limiter sends these, so they say nothing about the link. The value tells whether
# the request is tried once more. Any other 5xx is the view's own answer.
_IS_RETRIED = {408: False, 429: False, 502: True, 503: True, 504: True}
# By name, since httpx and its fork httpx2 each have their own classes.
_RESETS = {"ReadError", "WriteError", "RemoteProtocolError"}
_SHOWN_FAILURES = 10
# By the numbers that OpenSSL gives its X509_V_ERR_ codes.
_ADVICE_BY_CODES = {
    (2, 18, 19, 20, 21): "to trust it, name its CA in SSL_CERT_FILE",
    (62, 64): "use a host name that it is made for",
    (79, 81, 85, 86, 89, 92): (
        "Python 3.13 and newer check strictly, so make the CA and the certificate again, with the "
        "extensions keyUsage, basicConstraints and key identifiers"
    ),
}


class Unreadable(Exception):
    """One URL gave no usable answer. The message names the cause."""


class NoAnswer(Unreadable):
    """The connection failed, time ran out, or a gateway answered in the site's place."""


class Reset(NoAnswer):
    """The connection was closed too early, which is worth another try."""


class Stopped(Exception):
    """There is no use in any further request. The message names the cause."""


def is_busy(answer: Response) -> bool:
    return answer.status == 429 or (answer.status == 503 and bool(answer.values("retry-after")))


def is_no_answer(answer: Response) -> bool:
    return answer.status in _IS_RETRIED


def is_worth_a_retry(answer: Response) -> bool:
    return _IS_RETRIED.get(answer.status, False)


def network_failure(error: BaseException) -> NoAnswer:
    name = type(error).__name__
    message = f"the request failed: {name}: {error}".removesuffix(": ")
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, SSLCertVerificationError):
            return NoAnswer(f"its certificate is refused: {_what_is_wrong(cause)}")
        cause = cause.__cause__ or cause.__context__
    return Reset(message) if name in _RESETS else NoAnswer(message)


def _what_is_wrong(error: SSLCertVerificationError) -> str:
    for codes, advice in _ADVICE_BY_CODES.items():
        if error.verify_code in codes:
            return f"{error.verify_message.rstrip('.')}; {advice}"
    return error.verify_message


def too_many_failures(last_cause: str) -> str:
    return f"stopped after {MAX_FAILURES_IN_A_ROW} requests in a row failed: {last_cause}"


def problems_from(failures: Sequence[str], stop_cause: str | None) -> list[str]:
    """Return the failed links in order, cut to what a person would read, and then the stop."""
    problems = sorted(failures)
    if len(problems) > _SHOWN_FAILURES + 1:
        problems[_SHOWN_FAILURES:] = [f"{len(problems) - _SHOWN_FAILURES:,} more links failed"]
    if stop_cause is not None:
        problems.append(stop_cause)
    return problems
