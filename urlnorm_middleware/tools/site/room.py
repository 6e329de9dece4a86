"""Only a few jobs at a time may hold a large body. That bounds the memory that they all take."""

import asyncio

_LARGE_JOBS_AT_ONCE = 4


class Room:
    def __init__(self) -> None:
        self._places = asyncio.Semaphore(_LARGE_JOBS_AT_ONCE)
        self._holders: set[object] = set()

    async def claim(self) -> None:
        """Wait for a place, unless the current job has one."""
        task = asyncio.current_task()
        if task not in self._holders:
            await self._places.acquire()
            self._holders.add(task)

    def leave(self) -> None:
        """Give back the current job's place, if it has one."""
        task = asyncio.current_task()
        if task in self._holders:
            self._holders.remove(task)
            self._places.release()
