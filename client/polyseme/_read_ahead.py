"""Which items of an iterable are ready, found out without waiting for those that are not."""

import asyncio
import threading
from collections.abc import AsyncGenerator, AsyncIterable, Generator, Iterable
from queue import SimpleQueue
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")

MOST_AHEAD = 256


class _End(NamedTuple):
    error: BaseException | None = None  # what the iterable raised


def ready(items: Iterable[Item]) -> Generator[list[Item]]:
    """Each time, all that have come and at least one. A thread reads them, as that may block."""
    arrived: SimpleQueue[Item | _End] = SimpleQueue()
    room, is_wanted = threading.Semaphore(MOST_AHEAD), True

    def read() -> None:
        try:
            for item in items:
                arrived.put(item)
                room.acquire()
                if not is_wanted:
                    break
            arrived.put(_End())
        except BaseException as error:
            arrived.put(_End(error))

    threading.Thread(target=read, name="polyseme-read-ahead", daemon=True).start()
    try:
        while True:
            taken = [arrived.get(), *(arrived.get() for _ in range(arrived.qsize()))]
            room.release(len(taken))
            if some := [item for item in taken if not isinstance(item, _End)]:
                yield some
            if _has_ended(taken[-1]):
                return
    finally:
        is_wanted = False
        room.release()


async def ready_async(items: AsyncIterable[Item]) -> AsyncGenerator[list[Item]]:
    """As `ready`, with a task to read them."""
    arrived: asyncio.Queue[Item | _End] = asyncio.Queue(MOST_AHEAD)

    async def read() -> None:
        try:
            async for item in items:
                await arrived.put(item)
        except Exception as error:
            await arrived.put(_End(error))
        else:
            await arrived.put(_End())

    reader = asyncio.create_task(read())
    try:
        while True:
            taken = [await arrived.get(), *(arrived.get_nowait() for _ in range(arrived.qsize()))]
            if some := [item for item in taken if not isinstance(item, _End)]:
                yield some
            if _has_ended(taken[-1]):
                return
    finally:
        reader.cancel()


def _has_ended(last: object) -> bool:
    if isinstance(last, _End) and last.error:
        raise last.error
    return isinstance(last, _End)
