"""The little that the adapters need from asyncio or trio, whichever is running.

Neither is imported up front: a WSGI app should not pay for them.
"""

import sys
import types
from collections.abc import AsyncIterator, Awaitable, Callable, Generator
from contextlib import asynccontextmanager
from contextvars import Context
from typing import Any, TypeVar

_T = TypeVar("_T")


async def yield_to_loop() -> None:
    await sys.modules["asyncio" if _is_asyncio() else "trio"].sleep(0)


@asynccontextmanager
async def interruptible() -> AsyncIterator[Callable[[], None]]:
    """A block that ends early when any task calls the function that it yields."""
    if not _is_asyncio():
        with sys.modules["trio"].CancelScope() as scope:
            yield scope.cancel
        return
    try:
        async with sys.modules["asyncio"].timeout(None) as timeout:
            yield lambda: timeout.reschedule(0)
    except TimeoutError:
        if not timeout.expired():
            raise


@types.coroutine
def in_context(context: Context, call: Callable[..., Awaitable[_T]], *arguments: Any) -> Any:
    """Await a call with its own context variables, as a task would, without the cost of one."""
    steps: Generator[Any, Any, _T] = context.run(call, *arguments).__await__()
    resume: Callable[[Any], Any] = steps.send
    value = None
    while True:
        try:
            request = context.run(resume, value)
        except StopIteration as end:
            return end.value
        try:
            resume, value = steps.send, (yield request)
        except BaseException as error:
            resume, value = steps.throw, error


def _is_asyncio() -> bool:
    try:
        return sys.modules["asyncio"].current_task() is not None
    except (KeyError, RuntimeError):
        return False
