"""The driver of the procedure. An adapter reports to it what the app does.

``step`` is all that it knows of the decision. What becomes of a response follows from that.
"""

from math import inf
from time import monotonic
from typing import Literal

from ..events import logger
from .conclusion import conclude
from .decision import GiveUp, decide, decide_unasked
from .evidence import is_event_stream
from .request import Decision, Request
from .response import Response
from .steps import Call, Ending, Read, Redirect, Serve, Step

_PATIENCE_SECONDS = 5.0


class Exchange:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._calls: list[Call] = []
        self.step: Step | Ending  # What the procedure waits for, or its ending.
        if request.is_probe:  # A second copy of the middleware, further out, is asking.
            self.step = None
        elif decision := decide_unasked(request):
            self.step = conclude(request, self._calls, decision)
        else:
            self._procedure = decide(request, self._calls)
            self.resume(None)

    def fate(self, call: Call) -> Literal["wait", "hold", "send", "drop"]:
        step = self.step
        if step is call:
            return "wait"
        if isinstance(step, Serve):
            return "send" if step.call is call else "drop"
        if isinstance(step, Read) and step.call is call:
            return "hold"
        may_go_out = call is self._calls[0] and not (isinstance(step, Redirect) or call.is_probe)
        return "hold" if may_go_out else "drop"

    def is_reading(self, call: Call) -> bool:
        return isinstance(self.step, Read) and self.step.call is call

    def may_advance(self, call: Call) -> bool:
        """Tell whether to start a dropped stream, so that its ``finally`` runs when it is closed.

        Its first chunk may never come, or be somebody's event. Servers do not wait for it on HEAD.
        """
        return self._request.method != "HEAD" and not is_event_stream(call.answer)

    def start(self, call: Call, answer: Response) -> None:
        if call.answer is None:
            call.answer = answer
        if self.step is call:
            self.resume(answer)

    def feed(self, call: Call, chunk: bytes | None) -> None:
        """Report the next chunk of a body, or ``None`` at its end."""
        if self.is_reading(call):
            self.resume(chunk)

    def stop(self, call: Call, error: Exception | None = None) -> None:
        """Report that a call has ended. If its response goes out, so must ``call.error``."""
        call.error = None if error is None or _is_ours(error) else error
        if self.step is call:
            call.answer = _answer_in(error)
            self.resume(call.answer)
        elif isinstance(self.step, Step):
            self.feed(call, None)
        else:
            self._log_error(call)

    def give_up(self, reason: str) -> None:
        """Report that the response cannot be held any longer."""
        self.resume(GiveUp(reason))

    def abort(self, error: BaseException) -> None:
        """Report that the request is torn down, so that it still gets its event."""
        if isinstance(self.step, Step):
            decision = Decision("skipped", f"the request ended with {type(error).__name__}")
            self.step = conclude(self._request, self._calls, decision)

    def resume(self, result: object) -> None:
        """Report the result of the step: an exception if it failed, ``None`` if time is up."""
        try:
            if isinstance(result, BaseException):
                self.step = self._procedure.throw(result)
            else:
                self.step = self._procedure.send(result)
        except StopIteration as end:
            self.step = end.value
            for call in self._calls:
                self._log_error(call)
        else:
            if isinstance(self.step, Call):
                self._calls.append(self.step)

    def _log_error(self, call: Call) -> None:
        error, answer = call.error, call.answer
        if error is None or self.fate(call) != "drop":
            return
        if answer is not None and answer.is_raised and answer.status < 500:
            return
        # Given the exception alone, logging would leave out one that is falsy.
        exc_info = type(error), error, error.__traceback__
        logger.warning("The app raised in a call that no client sees", exc_info=exc_info)


class NobodyReads(BrokenPipeError):
    """What an app gets that will not stop writing a response that was dropped."""


class Sink:
    """Takes what an app writes to a response that was dropped, but not forever."""

    _deadline = inf

    def take(self) -> None:
        self._deadline = min(self._deadline, monotonic() + _PATIENCE_SECONDS)
        if monotonic() > self._deadline:
            raise NobodyReads("nobody reads this response")


def _is_ours(error: Exception) -> bool:
    """Tell whether this is only what a ``Sink`` raised, which a task group may have wrapped."""
    if isinstance(error, ExceptionGroup):
        return all(map(_is_ours, error.exceptions))
    return isinstance(error, NobodyReads)


def _answer_in(error: Exception | None) -> Response | None:
    status, headers = getattr(error, "status_code", None), getattr(error, "headers", None)
    if not isinstance(status, int):
        return None
    pairs = list(headers.items()) if isinstance(headers, dict) else []
    return Response(status, pairs, is_raised=True)
