"""The little that the ASGI adapter needs from asyncio or trio, whichever is running.

Both are imported late: a WSGI app should not pay for either.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

CancelAfter = Callable[[float], None]


def _is_asyncio() -> bool:
    import asyncio

    try:
        return asyncio.current_task() is not None
    except RuntimeError:
        return False


def current_task() -> object:
    if _is_asyncio():
        import asyncio

        return asyncio.current_task()
    import trio

    return trio.lowlevel.current_task()


async def sleep(seconds: float) -> None:
    if _is_asyncio():
        import asyncio

        await asyncio.sleep(seconds)
    else:
        import trio

        await trio.sleep(seconds)


@asynccontextmanager
async def cancel_scope() -> AsyncIterator[CancelAfter]:
    """Yield a function that any task may call, once, to end the block after some seconds."""
    if _is_asyncio():
        import asyncio

        now = asyncio.get_running_loop().time
        try:
            async with asyncio.timeout(None) as timeout:
                yield lambda seconds: timeout.reschedule(now() + seconds)
        except TimeoutError:
            if not timeout.expired():
                raise
    else:
        import trio

        with trio.CancelScope() as scope:
            yield lambda seconds: setattr(scope, "deadline", trio.current_time() + seconds)
