"""The blocking client."""

import time
from collections import deque
from collections.abc import Generator, Iterator
from typing import Any, ClassVar, Self

import grpc

from fleetplan import v1
from fleetplan.client.calls import BaseClient
from fleetplan.client.errors import ServiceError, WatchRetries


class Client(BaseClient):
    """A client of a fleetplan server, whose calls wait for their answers.

    Calls raise `fleetplan.v1.InvalidInputError` for bad input, and ServiceError for anything else.
    `catalog` is laid over the server's own. `timeout` is the call's deadline, in seconds from now.
    `saved_plan` is an earlier plan to go on from.
    """

    _grpc: ClassVar[Any] = grpc

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def list_jobs(
        self, filter: str = "", *, page_size: int = 0, timeout: float | None = None
    ) -> Iterator[v1.Job]:
        """The caller's jobs, newest first. Pages are fetched as needed, and `timeout` is for each."""
        request = v1.ListJobsRequest(filter=filter, page_size=page_size)
        while True:
            page: v1.ListJobsResponse = self._call(self._jobs.ListJobs, request, timeout, lambda page: page)
            yield from page.jobs
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def watch_job(
        self,
        job_id: str,
        *,
        view: v1.JobView.ValueType = v1.JobView.JOB_VIEW_FULL,
        timeout: float | None = None,
    ) -> Generator[v1.Job, None, None]:
        """The job as it changes, until it is done. The watch goes on through a restart of the server."""
        request = v1.WatchJobRequest(job_id=job_id, view=view)
        retries = WatchRetries(timeout)
        while True:
            try:
                for update in self._stream(self._jobs.WatchJob, request, retries.remaining()):
                    retries.note_success()
                    yield update.job
                return
            except ServiceError as error:
                if not retries.should_retry(error):
                    raise
            time.sleep(retries.PAUSE_SECONDS)

    def wait_job(
        self,
        job_id: str,
        *,
        view: v1.JobView.ValueType = v1.JobView.JOB_VIEW_FULL,
        timeout: float | None = None,
    ) -> v1.Job:
        """The job once it is done, however it ended. A timeout leaves the job running."""
        return deque(self.watch_job(job_id, view=view, timeout=timeout), maxlen=1)[0]

    def _call(self, rpc: Any, request: object, timeout: float | None, pick: Any) -> Any:
        with self._translated():
            return pick(rpc(request, timeout=timeout, metadata=self._metadata))

    def _stream(self, rpc: Any, request: object, timeout: float | None) -> Generator[Any, None, None]:
        call = rpc(request, timeout=timeout, metadata=self._metadata)
        try:
            with self._translated():
                yield from call
        finally:
            call.cancel()
