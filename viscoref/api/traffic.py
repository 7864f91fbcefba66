"""How callers share the server: none waits behind much larger work, and none holds a place by stalling."""

import asyncio
import contextvars
from bisect import bisect
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request
from uvicorn.protocols.http.h11_impl import H11Protocol

from viscoref.core.resources import usable_threads
from viscoref.dialogs.dialog import Dialog, turns_of
from viscoref.dialogs.formats import MAX_RECORD_BYTES

STALL_SECONDS = 10.0
_LEAST_BYTES_A_SECOND = 8 << 10
# By their least size in bytes. So large requests can't take the places of small ones, or all the memory.
_MOST_REQUESTS = {0: 256, 16 << 10: 32, 8 << 20: 4}
_LANE_CHARACTERS = (2_000, 15_000)

Result = TypeVar("Result")


class Lanes:
    """Dialogs of like size wait for the same threads, and the system shares the cores among the lanes."""

    def __init__(self) -> None:
        self.width = usable_threads()
        self._by_size = [ThreadPoolExecutor(self.width) for _ in range(len(_LANE_CHARACTERS) + 1)]
        # Detectors and rankers use every core, and are not safe in two threads.
        self._single_file = ThreadPoolExecutor(1)

    async def run(self, work: Callable[[], Result], dialog: Dialog, is_ranking: bool) -> Result:
        turns = turns_of(dialog)
        lane = self._by_size[bisect(_LANE_CHARACTERS, sum(len(turn.text) for turn in turns))]
        if is_ranking or any(turn.pictures for turn in turns):
            lane = self._single_file
        return await asyncio.wrap_future(lane.submit(contextvars.copy_context().run, work))


class Places:
    """The bounded queue. A request has a place from its first byte to its answer."""

    def __init__(self) -> None:
        self._sizes: dict[object, int] = {}

    @asynccontextmanager
    async def body_of(self, request: Request) -> AsyncIterator[bytearray]:
        place = object()
        try:
            yield await self._receive(request, place)
        finally:
            del self._sizes[place]

    async def _receive(self, request: Request, place: object) -> bytearray:
        self._take(place, 0)
        body, now = bytearray(), asyncio.get_running_loop().time
        deadline = now() + STALL_SECONDS
        try:
            async with asyncio.timeout_at(deadline) as timeout:
                async for chunk in request.stream():
                    body += chunk
                    self._take(place, len(body))
                    deadline = min(deadline + len(chunk) / _LEAST_BYTES_A_SECOND, now() + STALL_SECONDS)
                    timeout.reschedule(deadline)
        except TimeoutError as error:
            message = "the request's body stalled; check its Content-Length, and send it again"
            raise HTTPException(408, message, {"Connection": "close"}) from error
        return body

    def _take(self, place: object, size: int) -> None:
        before, self._sizes[place] = self._sizes.get(place, -1), size
        if size > MAX_RECORD_BYTES:
            raise HTTPException(413, f"the request is over {MAX_RECORD_BYTES >> 20} MiB; send fewer dialogs")
        for least, most in _MOST_REQUESTS.items():
            if before < least <= size and sum(one >= least for one in self._sizes.values()) > most:
                raise HTTPException(503, "the server is busy; send this again later", {"Retry-After": "1"})


class ImpatientProtocol(H11Protocol):
    """Left alone, uvicorn waits for ever for a request's headers, and for the rest of one that it refused."""

    _patience: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._await_request()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._await_request()

    def _await_request(self) -> None:
        if self._patience:
            self._patience.cancel()
        self._patience = self.loop.call_later(STALL_SECONDS, self._close_unless_answering)

    def _close_unless_answering(self) -> None:
        if not self.cycle or self.cycle.response_complete:
            self.transport.close()
