"""The Django adapter, sync and async."""

from asyncio import wait_for
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from functools import partial
from inspect import isawaitable
from typing import Any

from asgiref.sync import async_to_sync, iscoroutinefunction, markcoroutinefunction, sync_to_async
from django.core.exceptions import SynchronousOnlyOperation
from django.http import HttpRequest, HttpResponse

from ..core.fastpath import is_clean, may_call_first
from ..core.rules import Rules
from ..core.search import Search
from ..core.steps import Call, LookUp, Redirect, Serve
from ..coroutines import run_sync
from .django_private import on_close
from .django_request import copy_request, raw_target, read_request, rewrite_request, share_request
from .django_response import (
    buffer_async_stream,
    buffer_stream,
    discard,
    make_redirect,
    read_response,
    set_headers,
)
from .django_settings import configured_policy, warn_of_order
from .eventloop import in_context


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
        rules, path, raw = self._rules, request.path_info, raw_target(request)
        query = request.META.get("QUERY_STRING") or ""
        if is_clean(path, raw, query, rules):
            return self.get_response(request)
        exchange = _DjangoExchange(self.get_response, self._is_async, rules, request)
        answer = exchange.answer(may_call_first(request.method or "", path, raw, query, rules))
        return answer if self._is_async else run_sync(answer)


class _DjangoExchange:
    """One suspicious request, and the calls of the app that it takes, one after another.

    Sync and async Django share these coroutines. Under sync Django, none of them ever suspends.
    """

    _search: Search

    def __init__(
        self, get_response: Callable[..., Any], is_async: bool, rules: Rules, request: HttpRequest
    ) -> None:
        self._get_response = get_response
        self._is_async = is_async
        self._rules = rules
        self._request = request
        # Later calls start from these, since the first may change the request and the context.
        self._saved_request = copy_request(request)
        self._saved_context = copy_context()

    async def answer(self, calls_first: bool) -> Any:
        first = None
        if calls_first:
            first = self._get_response(self._request)
            if self._is_async:
                first = await first
            if first.status_code not in self._rules.missing_statuses:
                return first
        call = None if first is None else Call()
        search = self._search = Search(read_request(self._rules, self._saved_request), call)
        self._responses: dict[Call, Any] = {}
        self._open: list[Call] = []  # The first call and the latest, until they are closed.
        try:
            if call is not None:
                await self._report(call, first)
            ending = await search.run(self._call, self._look_up)
            return self._serve(ending) if isinstance(ending, Serve) else self._redirect(ending)
        finally:
            while self._open:  # Newest first, like nested "with" blocks.
                await self._discard(self._open.pop())

    async def _call(self, call: Call) -> None:
        if len(self._open) > 1:
            await self._discard(self._open.pop())
        is_first = not self._responses
        request = self._request if is_first else self._saved_request
        if call.rewrite is not None:
            request = rewrite_request(request, call.rewrite, has_body=is_first)
        try:
            if not self._is_async:
                response = self._get_response(request)
            elif call.is_probe:  # It must not find a user that the first call put in the context.
                response = await in_context(self._saved_context.copy(), self._get_response, request)
            else:
                response = await self._get_response(request)
        except Exception as error:
            self._search.end(call, error)
            return
        await self._report(call, response)
        if call.rewrite is not None and self._search.serves(call):
            share_request(request, self._request)
            # Close the uploads that the copy has parsed. Django closes only the original request.
            on_close(response, partial(HttpRequest.close, request))

    async def _report(self, call: Call, response: Any) -> None:
        """Report a response to the search, with as much of its body as that asks for."""
        search = self._search
        self._responses[call] = response
        self._open.append(call)
        search.start(call, read_response(response))
        if not search.buffers(call):
            return
        if not response.streaming:
            search.feed(call, response.content)
            search.end(call)
        elif response.is_async and hasattr(self._request, "scope"):
            await self._wait_for(buffer_async_stream(search, call, response))
        else:  # Under WSGI, Django reads all of an async stream at once.
            await self._run_blocking(buffer_stream, search, call, response)

    async def _look_up(self, step: LookUp) -> object:
        try:
            found = step.exists(step.path)
        except SynchronousOnlyOperation:  # It uses the ORM, so call it again in a thread.
            found = await self._run_blocking(step.exists, step.path)
        return await self._wait_for(found) if isawaitable(found) else found

    def _serve(self, ending: Serve) -> Any:
        call = ending.call
        if call.error is not None and call not in self._open:
            raise call.error
        self._open.remove(call)
        set_headers(self._responses[call], ending.headers, self._responses.values())
        return self._responses[call]

    def _redirect(self, ending: Redirect) -> HttpResponse:
        redirect = make_redirect(ending, self._responses.values())
        # Close streams after the redirect is sent, since closing waits for their first chunk.
        for call in [each for each in reversed(self._open) if self._responses[each].streaming]:
            self._open.remove(call)
            on_close(redirect, partial(discard, self._search, call, self._responses[call]))
        return redirect

    async def _discard(self, call: Call) -> None:
        response = self._responses[call]
        has_own_close = getattr(response.close, "__func__", None) is not HttpResponse.close
        if response.streaming or has_own_close:  # The app's own code runs, and may block.
            await self._run_blocking(discard, self._search, call, response)
        else:
            discard(self._search, call, response)

    async def _run_blocking(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return await sync_to_async(function)(*arguments) if self._is_async else function(*arguments)

    async def _wait_for(self, awaitable: Awaitable[Any]) -> Any:
        return await awaitable if self._is_async else async_to_sync(wait_for)(awaitable, None)
