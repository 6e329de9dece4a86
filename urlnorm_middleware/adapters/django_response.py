"""Django's responses: reading one for a call, ending one that is dropped, making a redirect."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from contextvars import Context, copy_context
from math import inf
from time import monotonic
from typing import Any

from asgiref.sync import async_to_sync
from django.http import HttpResponse

from ..core.response import Headers, Response
from ..core.steps import Redirect
from ..events import logger
from .django_private import close_quietly, has_sync_caller, stream_of

# A dropped async stream gets this long for its first chunk. Then it is cancelled, as Django
# does when a client leaves.
_FIRST_CHUNK_SECONDS = 0.05


class DjangoResponse:
    """The response of one call. Django renders it before we see it, unless it is a stream."""

    def __init__(self, response: Any) -> None:
        self.response = response
        self.cookies = {each.OutputString(): each for each in response.cookies.values()}
        headers = [*response.items(), *(("Set-Cookie", cookie) for cookie in self.cookies)]
        self.answer = Response(response.status_code, headers)
        self.is_stream: bool = response.streaming
        self.is_async: bool = self.is_stream and response.is_async
        self._stream: Any = stream_of(response) if self.is_stream else None
        self._held: list[bytes] = []
        self._rest: Any = None  # Until reading has begun.
        self._context: Context | None = None  # If the chunks are fetched in tasks.
        self._task: asyncio.Task[bytes | None] | None = None

    def read(self) -> bytes | None:
        """Return the next chunk, or ``None`` at the end."""
        if self._rest is None:
            self._rest = iter(self.response)
        return self._hold(next(self._rest, None))

    async def read_async(self, deadline: float) -> bytes | None:
        """Return the next chunk of an async stream, or ``None`` at its end or once time is up."""
        if self._rest is None:
            self._rest = aiter(self.response.streaming_content)
            # We can stop waiting for a task without harming the stream.
            self._context = None if deadline == inf or has_sync_caller() else copy_context()
        if self._context is not None:
            if self._task is None:  # A read that ran out of time has left its task.
                self._task = asyncio.create_task(self._fetch(), context=self._context)
            await asyncio.wait([self._task], timeout=deadline - monotonic())
            if not self._task.done():
                return None
        return self._hold(await self._next())

    async def _fetch(self) -> bytes | None:
        return await anext(self._rest, None)

    async def _next(self) -> bytes | None:
        task, self._task = self._task, None
        if self._context is None:
            return await self._fetch()
        # All chunks share one context, since the stream may set variables in it.
        return await (task or asyncio.create_task(self._fetch(), context=self._context))

    def _hold(self, chunk: bytes | None) -> bytes | None:
        if chunk:
            self._held.append(chunk)
        return chunk

    def rewound(self, error: Exception | None) -> Any:
        """Return Django's response, which goes out from its start however much was read."""
        if isinstance(self._rest, AsyncIterator):
            self.response.streaming_content = self._replay_async(error)
        elif self.is_stream and (self._rest is not None or error is not None):
            self.response.streaming_content = self._replay(error, self._rest)
        return self.response

    def _replay(self, error: Exception | None, rest: Iterable[bytes]) -> Iterator[bytes]:
        yield from self._held
        if error is not None:
            raise error
        yield from rest

    async def _replay_async(self, error: Exception | None) -> AsyncIterator[bytes]:
        for held in self._replay(error, ()):
            yield held
        while (chunk := await self._next()) is not None:
            yield chunk

    def discard(self, may_advance: bool) -> None:
        """End the response as Django does when its client has left."""
        try:
            try:
                if self.is_async:
                    async_to_sync(self._end_async_stream)(may_advance and self._rest is None)
                elif may_advance and self._rest is None:
                    next(self._stream, None)
            finally:
                close_quietly(self.response)
        except Exception:
            logger.warning("The app raised while a response was closed", exc_info=True)

    async def _end_async_stream(self, must_advance: bool) -> None:
        if self._task or must_advance:
            with suppress(TimeoutError):
                async with asyncio.timeout(_FIRST_CHUNK_SECONDS):
                    await (self._task or anext(self._stream, None))
        if hasattr(self._stream, "aclose"):
            await self._stream.aclose()


class _RedirectResponse(HttpResponse):
    """Django's own redirects would respell and check a Location that is already final."""

    @property
    def url(self) -> str:  # The test client follows this.
        return self["Location"]


def make_redirect(redirect: Redirect, sources: Iterable[DjangoResponse]) -> HttpResponse:
    headers = {name: value for name, value in redirect.headers if name != "Set-Cookie"}
    response = _RedirectResponse(status=redirect.status, headers=headers)
    set_cookies(response, redirect.headers, sources)
    return response


def set_cookies(response: Any, headers: Headers, sources: Iterable[DjangoResponse]) -> None:
    """Set the cookies among these headers, as the objects that they were written from."""
    for name, value in headers:
        if name == "Set-Cookie":
            cookie = next((each.cookies[value] for each in sources if value in each.cookies), None)
            if cookie is None:  # A view wrote the header itself.
                response[name] = value
            else:
                response.cookies[cookie.key] = cookie
