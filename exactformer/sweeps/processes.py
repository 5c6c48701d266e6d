"""Workers on this machine.

The standard library's pools lose every running shard when one worker dies, and cannot stop a shard
that has begun. So here each worker is a process of its own, attended by a thread.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from exactformer.errors import InputError, Undecided
from exactformer.sweeps.dispatch import T, Task

ATTEMPTS = 3
Process = subprocess.Popen[bytes]


class Processes:
    """They are started when the first shard comes."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._threads = ThreadPoolExecutor(count)
        self._own = threading.local()
        self._started: list[Process] = []
        self._stopping = False
        self._lock = threading.Lock()

    def submit(self, task: Task[T], shard: range) -> Future[tuple[T, float]]:
        return self._threads.submit(self._run, pickle.dumps((task, shard)), shard)

    def _run(self, request: bytes, shard: range) -> Any:
        for _ in range(ATTEMPTS):
            process = self._own.process = getattr(self._own, "process", None) or self._start()
            assert process.stdin is not None
            assert process.stdout is not None
            try:
                pickle.dump(request, process.stdin)
                process.stdin.flush()
                reply = pickle.load(process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                self._own.process = None
                _release(process)
                continue
            if isinstance(reply, InputError):
                raise reply
            return reply
        raise Undecided(
            f"{ATTEMPTS} workers died on the cases from {shard.start:,} to {shard.stop - 1:,}, "
            f"the last with status {process.returncode}; did they run out of memory?"
        )

    def _start(self) -> Process:
        one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        with self._lock:
            if self._stopping:
                raise Undecided("the sweep was stopped")
            try:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=one_thread | os.environ | {"PYTHONPATH": path},
                    start_new_session=True,  # Ctrl-C is for the parent, which ends its workers.
                )
            except OSError as error:
                raise Undecided(f"a worker could not be started: {error.strerror}") from None
            self._started.append(process)
        return process

    def abandon(self) -> None:
        self.close()
        self._threads, self._stopping = ThreadPoolExecutor(self.count), False

    def close(self) -> None:
        with self._lock:
            self._stopping = True
        for process in self._started:
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        while self._started:
            _release(self._started.pop())


def _release(process: Process) -> None:
    with suppress(OSError), process:  # This closes its pipes, and waits for it.
        pass


def serve() -> None:
    """The life of a worker. Its standard input and output are kept from the user's code."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    while True:
        task, shard = pickle.loads(requests.get())
        try:
            reply = task(shard)
        except InputError as error:
            reply = error
        with suppress(BrokenPipeError):
            pickle.dump(reply, outgoing)
            outgoing.flush()


def _listen(incoming: IO[bytes], requests: SimpleQueue[bytes]) -> None:
    """The pipe closes when the parent ends, even if it is killed. So no worker outlives it."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            requests.put(pickle.load(incoming))
    os._exit(0)
