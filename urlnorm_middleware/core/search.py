"""The search for one request's repair: the state that an adapter and the decision share.

``run`` has the adapter make one call of the app at a time. The adapter reports what the app does,
which moves ``step`` on until it is an ending.
"""

from collections.abc import Awaitable, Callable

from ..events import logger
from .conclusion import conclude
from .decision import GiveUp, decide, decide_without_evidence
from .evidence import is_event_stream
from .request import Decision, Request
from .response import Response
from .steps import Buffer, Call, Ending, LookUp, Serve, Step


class Search:
    __slots__ = ("_calls", "_request", "_steps", "step")

    def __init__(self, request: Request, first_call: Call | None = None) -> None:
        """``first_call`` is the call with the client's request, if the adapter has begun it."""
        self._request = request
        self._calls = [first_call] if first_call else []
        self.step: Step | Ending
        if request.is_probe:  # A second copy of the middleware, further out, is asking.
            self.step = Serve(first_call or Call(), [])
        elif decision := decide_without_evidence(request):
            self.step = conclude(request, self._calls, decision)
        else:
            self._steps = decide(request, self._calls)
            self._resume(None)

    async def run(
        self,
        call_app: Callable[[Call], Awaitable[None]],
        look_up: Callable[[LookUp], Awaitable[object]],
    ) -> Ending:
        """Take the remaining steps. If the two functions never suspend, this does not either."""
        try:
            while not isinstance(step := self.step, Ending):
                if isinstance(step, LookUp):
                    self._resume(await _result_or_error(look_up(step)))
                else:
                    assert isinstance(step, Call), "a call has to finish its own Buffer step"
                    await call_app(step)
        except BaseException as error:
            if not isinstance(self.step, Ending):  # A request that is cancelled gets an event too.
                decision = Decision("skipped", f"the request ended with {type(error).__name__}")
                self.step = conclude(self._request, self._calls, decision)
            raise
        if isinstance(step, Serve) and not self._calls:
            self._calls.append(step.call)
            await call_app(step.call)
        for call in self._calls:
            if call.error is not None and not self.serves(call):
                _log_error(call, call.error)
        return step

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
        """Tell whether to read one chunk of a response that the client will not get.

        A generator that was never started does not run its ``finally`` when it is closed. But an
        event stream's first chunk may never come, and for HEAD, servers wait for no chunk either.
        """
        return self._request.method != "HEAD" and not is_event_stream(call.response)

    def start(self, call: Call, response: Response) -> None:
        """Report that a call's response has started."""
        if self.step is call:
            call.response = response
            self._resume(response)

    def feed(self, call: Call, chunk: bytes) -> None:
        """Report the next chunk of a call's body."""
        step = self.step
        if isinstance(step, Buffer) and step.call is call and not step.wants_more(chunk):
            self._resume(False)

    def end(self, call: Call, error: Exception | None = None) -> None:
        """Report that a call's body has ended, or that the app has raised."""
        call.error = error
        if self.step is call:
            call.response = _response_in(error)
            self._resume(call.response)
        while self.buffers(call):
            self._resume(True)

    def give_up(self, reason: str) -> None:
        """Report that a response cannot be buffered."""
        self._resume(GiveUp(reason))

    def _resume(self, result: object) -> None:
        """Give the decision the result of its step, or the exception that the step raised."""
        try:
            if isinstance(result, BaseException):
                self.step = self._steps.throw(result)
            else:
                self.step = self._steps.send(result)
        except StopIteration as end:
            self.step = end.value


async def _result_or_error(awaitable: Awaitable[object]) -> object:
    try:
        return await awaitable
    except Exception as error:
        return error


def _log_error(dropped: Call, error: Exception) -> None:
    """Log an error that no server will see, unless it stands for a status such as 404."""
    response, dropped.error = dropped.response, None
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
