"""The little that the ASGI adapter needs from asyncio or trio, whichever is running.

Neither is imported up front: a WSGI app should not pay for them.
"""

import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import cache
from typing import NamedTuple

CancelAfter = Callable[[float], None]


class EventLoop(NamedTuple):
    current_task: Callable[[], object]
    sleep: Callable[[float], Awaitable[None]]
    cancel_scope: Callable[[], AbstractAsyncContextManager[CancelAfter]]
    """Yields a function that any task may call, once, to end the block after some seconds."""


def running_event_loop() -> EventLoop:
    try:
        is_asyncio = sys.modules["asyncio"].current_task() is not None
    except (KeyError, RuntimeError):
        is_asyncio = False
    return _asyncio() if is_asyncio else _trio()


@cache
def _asyncio() -> EventLoop:
    import asyncio

    @asynccontextmanager
    async def cancel_scope() -> AsyncIterator[CancelAfter]:
        try:
            async with asyncio.timeout(None) as timeout:
                yield lambda delay: timeout.reschedule(asyncio.get_running_loop().time() + delay)
        except TimeoutError:
            if not timeout.expired():
                raise

    return EventLoop(asyncio.current_task, asyncio.sleep, cancel_scope)


@cache
def _trio() -> EventLoop:
    import trio

    @asynccontextmanager
    async def cancel_scope() -> AsyncIterator[CancelAfter]:
        with trio.CancelScope() as scope:
            yield lambda delay: setattr(scope, "deadline", trio.current_time() + delay)

    return EventLoop(trio.lowlevel.current_task, trio.sleep, cancel_scope)
