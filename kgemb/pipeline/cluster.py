"""Dask's workers as an executor's pool. They see the job's files under the same paths as this process."""

import pickle
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from kgemb.errors import KgembError, import_extra
from kgemb.pipeline.workfiles import code_digest

_CONNECT_SECONDS, _NO_WORKER_SECONDS, _POLL_SECONDS = 10, 60, 2
_one_task = threading.Lock()


class Cluster:
    """A task whose worker dies is run again on another, so tasks must be safe to repeat."""

    def __init__(self, scheduler: str, shared: Path | None) -> None:
        self._dask = import_extra("distributed", "cluster")
        self._name = f"The Dask scheduler at {scheduler}"
        if scheduler.startswith("inproc:"):
            raise KgembError(f"{self._name} must run in worker processes. Give its tcp:// or tls:// address.")
        try:
            self._client = self._dask.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise KgembError(
                f"{self._name} cannot be reached: {error}. Check that it runs, and that the address is "
                "written like tcp://HOST:8786."
            ) from error
        try:
            self._check_workers(shared)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._client.close()

    def size(self) -> int:
        return len(self._client.nthreads())

    def submit(self, function: Callable[..., Any], task: tuple[Any, ...], **placing: Any) -> Any:
        # As bytes, since Dask would look inside the arguments for tasks and keys of its own.
        packed = import_extra("cloudpickle", "cluster").dumps((function, task))
        return self._client.submit(_call, packed, pure=False, **placing)

    def wait(self, future: Any) -> Any:
        while True:
            try:
                return future.result(_POLL_SECONDS)
            except TimeoutError:
                if future.status == "error":
                    raise
                self._require_workers(1)
            except (self._dask.KilledWorker, self._dask.CancelledError) as error:
                raise KgembError(
                    f"{self._name} lost a task: {error}. See the workers' logs, and give them more memory "
                    "if they ran out. A build goes on from where it stopped."
                ) from error

    def together(self, function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Run `function(*task, one_host)` at once, each task on a worker of its own, spread over hosts."""
        self._require_workers(len(tasks))
        hosts = {worker: worker.rpartition(":")[0] for worker in sorted(self._client.nthreads())}
        turn = {worker: [hosts[w] for w in hosts if w < worker].count(hosts[worker]) for worker in hosts}
        chosen = sorted(hosts, key=turn.__getitem__)[: len(tasks)]
        one_host = len({hosts[worker] for worker in chosen}) == 1
        futures = [
            self.submit(function, (*task, one_host), workers=[worker])
            for task, worker in zip(tasks, chosen, strict=True)
        ]
        while not all(future.done() for future in futures):
            if lost := set(chosen) - set(self._client.nthreads()):
                raise KgembError(
                    f"{self._name} lost the worker {lost.pop()}. Run the command again to resume."
                )
            time.sleep(0.2)
        return [self.wait(future) for future in futures]

    def _require_workers(self, count: int) -> None:
        try:
            self._client.wait_for_workers(count, _NO_WORKER_SECONDS)
        except (TimeoutError, OSError) as error:
            raise KgembError(
                f"{self._name} has had fewer than {count} worker(s) for {_NO_WORKER_SECONDS} s. "
                "Start them with `dask worker`, and run the command again."
            ) from error

    def _check_workers(self, shared: Path | None) -> None:
        self._require_workers(1)
        try:
            seen = self._client.run(_look, shared)
        except ImportError as error:
            raise KgembError(
                f"{self._name} has a worker without kgemb: {error}. Install it there."
            ) from error
        for worker, (code, visible) in seen.items():
            if code != code_digest():
                raise KgembError(f"The worker {worker} has another version of kgemb. Install this one there.")
            if not visible:
                raise KgembError(
                    f"The worker {worker} cannot see {shared}. Use a folder that every machine mounts "
                    "under the same path."
                )


def _look(shared: Path | None) -> tuple[str, bool]:
    return code_digest(), shared is None or shared.exists()


def _call(packed: bytes) -> Any:
    function, task = pickle.loads(packed)
    # Results repeat only on one thread, whatever the worker was started with.
    with _one_task, threadpool_limits(1):
        return function(*task)
