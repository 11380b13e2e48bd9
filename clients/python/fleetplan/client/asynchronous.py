"""The asyncio client."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any, ClassVar, Self

import grpc

from fleetplan import v1
from fleetplan.client.calls import BaseClient
from fleetplan.client.errors import ServiceError, WatchRetries
from fleetplan.client.method_types import with_coroutine_functions


@with_coroutine_functions
class AsyncClient(BaseClient):
    """A client with the same calls as Client, each awaited. Make it in the event loop that will use it."""

    _grpc: ClassVar[Any] = grpc.aio

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._channel.close()

    async def list_jobs(
        self, filter: str = "", *, page_size: int = 0, timeout: float | None = None
    ) -> AsyncIterator[v1.Job]:
        request = v1.ListJobsRequest(filter=filter, page_size=page_size)
        while True:
            page = await self._call(self._jobs.ListJobs, request, timeout, lambda page: page)
            for job in page.jobs:
                yield job
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    async def watch_job(
        self,
        job_id: str,
        *,
        view: v1.JobView.ValueType = v1.JobView.JOB_VIEW_FULL,
        timeout: float | None = None,
    ) -> AsyncGenerator[v1.Job, None]:
        request = v1.WatchJobRequest(job_id=job_id, view=view)
        retries = WatchRetries(timeout)
        while True:
            try:
                async with aclosing(
                    self._stream(self._jobs.WatchJob, request, retries.remaining())
                ) as updates:
                    async for update in updates:
                        retries.note_success()
                        yield update.job
                return
            except ServiceError as error:
                if not retries.should_retry(error):
                    raise
            await asyncio.sleep(retries.PAUSE_SECONDS)

    async def wait_job(
        self,
        job_id: str,
        *,
        view: v1.JobView.ValueType = v1.JobView.JOB_VIEW_FULL,
        timeout: float | None = None,
    ) -> v1.Job:
        return [job async for job in self.watch_job(job_id, view=view, timeout=timeout) if job.done][-1]

    async def _call(self, rpc: Any, request: object, timeout: float | None, pick: Any) -> Any:  # type: ignore[override]
        with self._translated():
            return pick(await rpc(request, timeout=timeout, metadata=self._metadata))

    async def _stream(self, rpc: Any, request: object, timeout: float | None) -> AsyncGenerator[Any, None]:  # type: ignore[override]
        call = rpc(request, timeout=timeout, metadata=self._metadata)
        try:
            with self._translated():
                async for update in call:
                    yield update
        finally:
            call.cancel()
