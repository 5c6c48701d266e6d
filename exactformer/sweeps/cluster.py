"""Workers on a Dask cluster. Its scheduler runs the shard of a dead worker again."""

from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

from exactformer.errors import InputError, Undecided, brief
from exactformer.sweeps.dispatch import T, Task

CONNECT_SECONDS = 10


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            distributed = import_module("distributed")
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'exactformer[dask]'") from None
        if not address.strip():  # Dask would start a cluster of its own.
            raise InputError("--scheduler needs an address, such as tcp://HOST:8786")
        # A client that fails for want of these cannot even be closed.
        if address.startswith("tls://") and not distributed.Security().tls_ca_file:
            raise InputError(f"{brief(address)} needs Dask's settings distributed.comm.tls")
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except Exception as error:  # Each of Dask's protocols fails in its own way.
            raise InputError(f"no Dask scheduler answers at {brief(address)}: {error}") from None
        self._running: set[Any] = set()

    @property
    def count(self) -> int:
        """Two shards for each worker hide the network's delay. Workers may come and go."""
        try:
            return 2 * max(1, len(self._client.nthreads()))
        except (OSError, AttributeError):  # The second is what a closed client raises.
            raise Undecided("the Dask scheduler no longer answers") from None

    def submit(self, task: Task[T], shard: range) -> Future[tuple[T, float]]:
        future: Future[tuple[T, float]] = Future()
        try:
            remote = self._client.submit(partial(task, shard), pure=False)
        except Exception as error:
            raise Undecided(f"the cluster took no shard: {brief(error, 200)}") from None
        self._running.add(remote)
        remote.add_done_callback(partial(self._settle, future, shard))
        return future

    def _settle(self, future: Future[Any], shard: range, remote: Any) -> None:
        try:
            future.set_result(remote.result())
        except InputError as error:
            future.set_exception(error)
        except BaseException as error:
            cases = f"the cases from {shard.start:,} to {shard.stop - 1:,}"
            future.set_exception(Undecided(f"the cluster failed on {cases}: {brief(error, 200)}"))
        self._running.discard(remote)

    def abandon(self) -> None:
        with suppress(OSError, AttributeError):
            self._client.cancel(list(self._running))

    def close(self) -> None:
        self._client.close()
