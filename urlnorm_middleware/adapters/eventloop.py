"""The little that the ASGI adapter needs from asyncio or trio, whichever is running.

Neither is imported up front: a WSGI app should not pay for them.
"""

import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import cache
from typing import Any, NamedTuple, Protocol


class Flag(Protocol):
    def set(self) -> None: ...
    async def wait(self) -> object: ...


class Tasks(Protocol):
    def start_soon(self, function: Callable[..., Any], /, *arguments: Any) -> None: ...


class EventLoop(NamedTuple):
    flag: Callable[[], Flag]
    sleep: Callable[[float], Awaitable[None]]
    tasks: Callable[[], AbstractAsyncContextManager[Tasks]]
    interruptible: Callable[[float | None], AbstractAsyncContextManager[Callable[[], None]]]
    """A block that ends after so many seconds, or when any task calls the function it yields."""


def running_event_loop() -> EventLoop:
    try:
        is_asyncio = sys.modules["asyncio"].current_task() is not None
    except (KeyError, RuntimeError):
        is_asyncio = False
    return _asyncio() if is_asyncio else _trio()


@cache
def _asyncio() -> EventLoop:
    import asyncio

    class TaskGroup(asyncio.TaskGroup):
        def start_soon(self, function: Callable[..., Any], /, *arguments: Any) -> None:
            self.create_task(function(*arguments))

    @asynccontextmanager
    async def interruptible(seconds: float | None) -> AsyncIterator[Callable[[], None]]:
        try:
            async with asyncio.timeout(seconds) as timeout:
                yield lambda: timeout.reschedule(0)
        except TimeoutError:
            if not timeout.expired():
                raise

    return EventLoop(asyncio.Event, asyncio.sleep, TaskGroup, interruptible)


@cache
def _trio() -> EventLoop:
    import trio

    @asynccontextmanager
    async def interruptible(seconds: float | None) -> AsyncIterator[Callable[[], None]]:
        with trio.CancelScope() if seconds is None else trio.move_on_after(seconds) as scope:
            yield scope.cancel

    return EventLoop(trio.Event, trio.sleep, trio.open_nursery, interruptible)
