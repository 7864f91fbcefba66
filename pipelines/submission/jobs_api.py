"""Ray's Jobs API, with its failures turned into errors that say what to do."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ray.exceptions import AuthenticationError
from ray.job_submission import JobStatus, JobSubmissionClient

from viscoref.core.errors import ResourceError, SettingsError
from viscoref.core.progress import warn

_POLL_SECONDS = 1
_SECONDS_FOR_AN_ANSWER = 15
_SECONDS_OUT_OF_REACH = 30


class _Client(JobSubmissionClient):
    def _do_request(self, *arguments: Any, **options: Any) -> Any:
        """Add a timeout, because Ray's client has none."""
        return super()._do_request(*arguments, **{"timeout": _SECONDS_FOR_AN_ANSWER, **options})


class Jobs:
    def __init__(self, address: str) -> None:
        if not address.startswith(("http://", "https://")):
            raise SettingsError(f"{address} is no address of Ray's dashboard; give one like http://HEAD:8265")
        # Ray prefers this variable, and then RAY_ADDRESS, to its argument.
        self._address = os.environ["RAY_API_SERVER_ADDRESS"] = address
        logging.getLogger("ray").setLevel(logging.ERROR)
        logging.getLogger("ray.dashboard.modules.dashboard_sdk").setLevel(logging.ERROR)
        with self._explained():
            self._client = _Client(address)

    def start(self, job: str, command: str, package: Path) -> None:
        with self._explained():
            self._client.submit_job(
                entrypoint=command, submission_id=job, runtime_env={"py_modules": [str(package)]}
            )

    def status(self, job: str) -> JobStatus | None:
        """The job's status, or None if the cluster doesn't know the job, as after its head was replaced."""
        with self._explained():
            try:
                return self._client.get_job_status(job)
            except RuntimeError as error:
                if "status code 404" in str(error):
                    return None
                raise

    def is_running(self, job: str) -> bool:
        return (status := self.status(job)) is not None and not status.is_terminal()

    def stop(self, job: str) -> None:
        with self._explained():
            self._client.stop_job(job)
        while self.is_running(job):
            time.sleep(_POLL_SECONDS)

    def follow(self, job: str) -> JobStatus | None:
        """Print the job's log from its start until the job ends, and return the final status."""
        shown, reached, warned = 0, time.monotonic(), False
        while True:
            try:
                status = self.status(job)
                with self._explained():
                    log = self._client.get_job_logs(job) if status else ""
            except ResourceError:
                if time.monotonic() - reached > _SECONDS_OUT_OF_REACH:
                    raise
                if not warned:
                    warned = True
                    warn(f"{self._address} doesn't answer; trying again")
            else:
                print(log[shown:], end="", file=sys.stderr, flush=True)
                shown, reached, warned = max(shown, len(log)), time.monotonic(), False
                if status is None or status.is_terminal():
                    return status
            time.sleep(_POLL_SECONDS)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except AuthenticationError as error:
            raise SettingsError(
                f"Ray's token for {self._address} is missing or wrong; put it into RAY_AUTH_TOKEN, "
                "or name its file in RAY_AUTH_TOKEN_PATH"
            ) from error
        except (OSError, RuntimeError) as error:
            raise ResourceError(
                f"Ray's Jobs API at {self._address} can't be used ({str(error)[:200]}); check the address "
                "and the cluster"
            ) from error
