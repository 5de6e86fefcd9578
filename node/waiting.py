"""The wait that the node's loops share: until something happens, or the next look is due."""

import asyncio
from contextlib import suppress


async def wait_until_set(event: asyncio.Event, seconds: float | None) -> bool:
    """Wait for the event, for at most `seconds` unless that is None. Return whether it is set."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
