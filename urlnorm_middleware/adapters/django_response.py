"""Django's responses: buffering a stream, ending one that is dropped, and making a redirect."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from typing import Any

from asgiref.sync import async_to_sync
from django.http import HttpResponse

from ..core.response import Headers, Response
from ..core.search import Search
from ..core.steps import Call, Redirect
from ..events import logger
from .django_private import close_quietly, on_close, stream_of

# A dropped async stream gets this long for its first chunk. Then it is cancelled, as Django
# does when a client leaves.
_FIRST_CHUNK_SECONDS = 0.05


def read_response(response: Any) -> Response:
    cookies = [("Set-Cookie", each.OutputString()) for each in response.cookies.values()]
    return Response(response.status_code, [*response.items(), *cookies])


def buffer_stream(search: Search, call: Call, response: Any) -> None:
    """Read as much of a stream as the search asks for, and put that back in front of the rest."""
    chunks: list[bytes] = []

    def whole(rest: Iterator[bytes]) -> Iterator[bytes]:
        yield from chunks
        if call.error is not None:
            raise call.error
        yield from rest

    rest = iter(response)
    try:
        while search.buffers(call):
            chunks.append(next(rest))
            search.feed(call, chunks[-1])
    except Exception as error:
        search.end(call, None if isinstance(error, StopIteration) else error)
    response.streaming_content = whole(rest)


async def buffer_async_stream(search: Search, call: Call, response: Any) -> None:
    """The same as ``buffer_stream``, for an async iterator."""
    chunks: list[bytes] = []

    async def whole(rest: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        for chunk in chunks:
            yield chunk
        if call.error is not None:
            raise call.error
        async for chunk in rest:
            yield chunk

    stream, rest = stream_of(response), aiter(response.streaming_content)
    try:
        while search.buffers(call):
            chunks.append(await anext(rest))
            search.feed(call, chunks[-1])
        on_close(response, lambda: async_to_sync(_end_async_stream)(stream, False))
    except Exception as error:
        search.end(call, None if isinstance(error, StopAsyncIteration) else error)
    response.streaming_content = whole(rest)


def discard(search: Search, call: Call, response: Any) -> None:
    """End a response as Django does when its client has left."""
    try:
        try:
            if response.streaming and call.error is None:
                _start_stream(response, search.may_wait_for_a_chunk(call))
        finally:
            close_quietly(response)
    except Exception:
        logger.warning("The app raised while a response was closed", exc_info=True)


def _start_stream(response: Any, may_wait: bool) -> None:
    if response.is_async:  # Django closes only sync streams.
        async_to_sync(_end_async_stream)(stream_of(response), may_wait)
    elif may_wait:
        next(stream_of(response), None)


async def _end_async_stream(stream: Any, waits_for_a_chunk: bool) -> None:
    if waits_for_a_chunk:
        with suppress(TimeoutError):
            await asyncio.wait_for(anext(stream, None), _FIRST_CHUNK_SECONDS)
    if hasattr(stream, "aclose"):
        await stream.aclose()


class _RedirectResponse(HttpResponse):
    """A redirect that leaves its Location as it is. HttpResponseRedirect would encode it again."""

    @property
    def url(self) -> str:  # The test client follows this.
        return self["Location"]


def make_redirect(redirect: Redirect, sources: Iterable[Any]) -> HttpResponse:
    response = _RedirectResponse(status=redirect.status)
    set_headers(response, redirect.headers, sources)
    return response


def set_headers(response: Any, headers: Headers, sources: Iterable[Any]) -> None:
    """Set headers. A cookie is set as the object that it was in one of the source responses."""
    cookies = {each.OutputString(): each for source in sources for each in source.cookies.values()}
    for name, value in headers:
        if name == "Set-Cookie" and value in cookies:
            response.cookies[cookies[value].key] = cookies[value]
        else:
            response[name] = value
