"""Bound memory by limiting how many jobs hold a large body at the same time."""

import asyncio

_LARGE_JOBS_AT_ONCE = 4


class TaskSemaphore:
    """A semaphore that each task holds at most once, however often it acquires it."""

    def __init__(self) -> None:
        self._semaphore = asyncio.Semaphore(_LARGE_JOBS_AT_ONCE)
        self._holders: set[object] = set()

    async def acquire(self) -> None:
        task = asyncio.current_task()
        if task not in self._holders:
            await self._semaphore.acquire()
            self._holders.add(task)

    def release(self) -> None:
        """Release the semaphore if the current task holds it."""
        task = asyncio.current_task()
        if task in self._holders:
            self._holders.remove(task)
            self._semaphore.release()
