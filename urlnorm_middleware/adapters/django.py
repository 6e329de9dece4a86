"""The Django adapter, sync and async."""

from asyncio import wait_for
from collections.abc import Callable
from functools import partial
from inspect import isawaitable
from typing import Any

from asgiref.sync import async_to_sync, iscoroutinefunction, markcoroutinefunction, sync_to_async
from django.core.exceptions import SynchronousOnlyOperation
from django.http import HttpRequest, HttpResponse

from ..core.exchange import Exchange
from ..core.fastpath import is_clean
from ..core.rules import Rules
from ..core.steps import Call, Ending, LookUp, Read, Redirect, Serve, Step
from ..coroutines import run_sync
from .django_private import on_close
from .django_request import RequestSender, raw_target, read_request, rewrite_request, share_request
from .django_response import DjangoResponse, make_redirect, set_cookies
from .django_settings import configured_policy, warn_of_order


class URLNormMiddleware:
    """Repair mangled spaces in URLs, as the setting ``URLNORM`` says: a ``Policy`` or a dict."""

    sync_capable = True
    async_capable = True

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self.get_response = get_response
        self._rules = Rules(configured_policy())
        self._is_async = iscoroutinefunction(get_response)
        if self._is_async:
            markcoroutinefunction(self)
        warn_of_order()

    def __call__(self, request: HttpRequest) -> Any:
        query = request.META.get("QUERY_STRING") or ""
        if is_clean(request.path_info, raw_target(request), query, self._rules):
            return self.get_response(request)
        sender = RequestSender(request)
        exchange = Exchange(read_request(self._rules, request, sender))
        pristine = sender.take_copy_of_request() if isinstance(exchange.step, Step) else request
        if self._is_async:
            return _AsyncCalls(self.get_response, exchange, request, pristine).answer()
        return run_sync(_SyncCalls(self.get_response, exchange, request, pristine).answer())


class _SyncCalls:
    """The calls of the app for one request. The methods are async only for the subclass's sake."""

    def __init__(
        self,
        app: Callable[..., Any],
        exchange: Exchange,
        request: HttpRequest,
        pristine: HttpRequest,
    ) -> None:
        self._get_response = app
        self._exchange = exchange
        self._request = request
        self._pristine = pristine
        self._responses: dict[Call, DjangoResponse] = {}
        self._copies: dict[Call, HttpRequest] = {}
        self._open: list[Call] = []  # Their responses are ours to close.

    async def answer(self) -> Any:
        exchange = self._exchange
        try:
            while isinstance(step := exchange.step, Step):
                try:
                    if isinstance(step, Call):
                        response = await self._call(step)
                        exchange.start(step, response.answer)
                    elif isinstance(step, Read):
                        exchange.feed(step.call, await self._read(step))
                    else:
                        exchange.resume(await self._look_up(step))
                except Exception as error:
                    if isinstance(step, LookUp):
                        exchange.resume(error)
                    else:
                        exchange.stop(step if isinstance(step, Call) else step.call, error)
            return await self._respond(step)
        except BaseException as error:
            exchange.abort(error)
            raise
        finally:
            await self._discard(self._open)

    async def _call(self, call: Call) -> DjangoResponse:
        await self._discard([each for each in self._open if self._exchange.fate(each) == "drop"])
        gets_body = not (self._responses or call.is_probe)
        request = self._request if gets_body else self._pristine
        if call.rewrite is not None:
            request = rewrite_request(request, call.rewrite)
            self._copies[call] = request
        response = DjangoResponse(await self._serve(request))
        self._responses[call] = response
        self._open.append(call)
        return response

    async def _respond(self, ending: Ending) -> Any:
        if isinstance(ending, Redirect):
            redirect = make_redirect(ending, self._responses.values())
            # A stream ends behind the redirect, since its first chunk can take any time.
            for call in [each for each in self._open[::-1] if self._responses[each].is_stream]:
                self._open.remove(call)
                on_close(redirect, self._closer(call))
            return redirect
        if ending is None:
            return await self._serve(self._request)
        if not isinstance(ending, Serve):
            request = rewrite_request(self._request, ending)
            return self._share(request, await self._serve(request))
        call = ending.call
        if call.error is not None and call not in self._open:
            raise call.error
        self._open.remove(call)
        response = self._responses[call].rewound(call.error)
        set_cookies(response, ending.cookies, self._responses.values())
        return self._share(self._copies[call], response) if call.rewrite else response

    def _share(self, copy: HttpRequest, response: Any) -> Any:
        share_request(copy, self._request)
        # For uploads that are read only now. Django closes the request itself.
        on_close(response, partial(HttpRequest.close, copy))
        return response

    def _closer(self, call: Call) -> Callable[[], None]:
        response = self._responses[call]
        return partial(response.discard, response.is_stream and self._exchange.may_advance(call))

    async def _discard(self, calls: list[Call]) -> None:
        for call in calls[::-1]:
            self._open.remove(call)
            await self._close(call)

    async def _serve(self, request: HttpRequest) -> Any:
        return self._get_response(request)

    async def _read(self, step: Read) -> bytes | None:
        response = self._responses[step.call]
        if response.is_async and hasattr(self._request, "scope"):
            return async_to_sync(response.read_async)(step.deadline)
        return response.read()  # Under WSGI, Django reads all of an async stream at once.

    async def _look_up(self, step: LookUp) -> object:
        found = step.exists(step.path)
        return async_to_sync(wait_for)(found, None) if isawaitable(found) else found

    async def _close(self, call: Call) -> None:
        self._closer(call)()


class _AsyncCalls(_SyncCalls):
    async def _serve(self, request: HttpRequest) -> Any:
        return await self._get_response(request)

    async def _read(self, step: Read) -> bytes | None:
        if (response := self._responses[step.call]).is_async:
            return await response.read_async(step.deadline)
        return await sync_to_async(response.read)() if response.is_stream else response.read()

    async def _look_up(self, step: LookUp) -> object:
        try:
            found = step.exists(step.path)
        except SynchronousOnlyOperation:  # It uses the ORM, which is worth a thread.
            found = await sync_to_async(step.exists)(step.path)
        return await found if isawaitable(found) else found

    async def _close(self, call: Call) -> None:
        close = getattr(self._responses[call].response.close, "__func__", None)
        if self._responses[call].is_stream or close is not HttpResponse.close:
            await sync_to_async(self._closer(call))()  # The app's own code runs, and may block.
        else:
            self._closer(call)()
