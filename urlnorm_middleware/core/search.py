"""The state of the search for one request's repair.

An adapter does what ``step`` says, and reports the result here. That moves ``step`` on, until it
is an ending.
"""

from ..events import logger
from .conclusion import conclude
from .decision import GiveUp, decide, decide_without_evidence
from .evidence import is_event_stream
from .request import Decision, Request
from .response import Response
from .steps import Buffer, Call, Ending, Serve, Step


class Search:
    __slots__ = ("_calls", "_request", "_steps", "step")

    def __init__(self, request: Request) -> None:
        self._request = request
        self._calls: list[Call] = []
        self.step: Step | Ending
        if request.is_probe:  # A second copy of the middleware, further out, is asking.
            self.step = Serve(Call(), [])
        elif decision := decide_without_evidence(request):
            self.step = conclude(request, self._calls, decision)
        else:
            self._steps = decide(request, self._calls)
            self.resume(None)

    @property
    def first_call(self) -> Call:
        """The call that the search begins with, for an adapter that has already made it."""
        return self.step.call if isinstance(self.step, Serve) else self._calls[0]

    def serves(self, call: Call) -> bool:
        """Tell whether it is decided that the client gets this call's response."""
        return isinstance(self.step, Serve) and self.step.call is call

    def may_serve(self, call: Call) -> bool:
        """Tell whether the client may yet get this call's response. If not, it is dropped."""
        if isinstance(self.step, Ending):
            return self.serves(call)
        return call is self._calls[0]

    def buffers(self, call: Call) -> bool:
        return isinstance(self.step, Buffer) and self.step.call is call

    def may_wait_for_a_chunk(self, call: Call) -> bool:
        """Tell whether to start a dropped stream, so that its ``finally`` runs when it is closed.

        An event stream's first chunk may never come, or be an event that a client then misses.
        For HEAD, servers wait for no chunk either.
        """
        return self._request.method != "HEAD" and not is_event_stream(call.response)

    def start(self, call: Call, response: Response) -> None:
        """Report that a call's response has started."""
        if self.step is call:
            call.response = response
            self.resume(response)

    def feed(self, call: Call, chunk: bytes) -> None:
        """Report the next chunk of a call's body."""
        step = self.step
        if isinstance(step, Buffer) and step.call is call and not step.wants_more(chunk):
            self.resume(False)

    def end(self, call: Call, error: Exception | None = None) -> None:
        """Report that a call's body has ended, or that the app has raised."""
        call.error = error
        if self.step is call:
            call.response = _response_in(error)
            self.resume(call.response)
        while self.buffers(call):
            self.resume(True)

    def give_up(self, reason: str) -> None:
        """Report that a response cannot be buffered."""
        self.resume(GiveUp(reason))

    def abort(self, error: BaseException) -> None:
        """Report that the request is cancelled or its process exits, so that it gets its event."""
        if isinstance(self.step, Step):
            decision = Decision("skipped", f"the request ended with {type(error).__name__}")
            self.step = conclude(self._request, self._calls, decision)

    def resume(self, result: object) -> None:
        """Report the result of the step, or the exception that it raised."""
        try:
            if isinstance(result, BaseException):
                self.step = self._steps.throw(result)
            else:
                self.step = self._steps.send(result)
        except StopIteration as end:
            self.step = end.value
        if isinstance(self.step, Call):
            self._calls.append(self.step)

    def log_errors(self) -> None:
        """Log what the app raised in the calls that were dropped, since no server will see it."""
        for call in self._calls:
            error, response = call.error, call.response
            if error is None or self.serves(call):
                continue
            if response is None or not response.is_raised or response.status >= 500:
                # Given the exception alone, logging would leave out one that is falsy.
                exc_info = type(error), error, error.__traceback__
                logger.warning("The app raised in a call that no client sees", exc_info=exc_info)


def _response_in(error: Exception | None) -> Response | None:
    """Return the response that an exception such as Starlette's ``HTTPException`` stands for."""
    status, headers = getattr(error, "status_code", None), getattr(error, "headers", None)
    if not isinstance(status, int):
        return None
    pairs = list(headers.items()) if isinstance(headers, dict) else []
    return Response(status, pairs, is_raised=True)
