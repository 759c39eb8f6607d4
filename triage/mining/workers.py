"""Where groups of files are worked on: here, in processes of this machine, or on a Dask cluster."""

import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, closing, contextmanager
from typing import Protocol, TypeVar

from triage.errors import TriageError

Task = TypeVar("Task")
Result = TypeVar("Result")

PACKAGE = "rule-triage"
MOST_PROCESSES = 8
"""Each holds a file, so on a machine of many cores it is memory that runs out."""
PATIENCE = 10
"""Seconds to wait for a scheduler, and for its first worker."""


class Mapper(Protocol):
    """Like `map`: the results come one at a time, in the order of the tasks."""

    def __call__(self, work: Callable[[Task], Result], tasks: Sequence[Task], /) -> Iterator[Result]: ...


@contextmanager
def processes(most: int) -> Iterator[Mapper]:
    from joblib import Parallel, cpu_count, delayed

    def mapper(work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
        parallel = Parallel(
            min(most, cpu_count(), MOST_PROCESSES), return_as="generator", batch_size=1, max_nbytes=None
        )
        with _ignoring_ctrl_c():
            results: Iterator[Result] = stack.enter_context(closing(parallel(map(delayed(work), tasks))))
        return results

    try:
        with warnings.catch_warnings(), ExitStack() as stack:
            # When an error or Ctrl-C ends the work, joblib need not add that it cancelled the rest.
            warnings.filterwarnings("ignore", module="joblib.parallel")
            yield mapper
    except BrokenExecutor:
        raise TriageError(
            "a counting process was killed, probably for want of memory: "
            "set LOKY_MAX_CPU_COUNT to run fewer at once"
        ) from None


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Processes started meanwhile inherit this, so that only their parent answers Ctrl-C."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def cluster(address: str) -> Iterator[Mapper]:
    from importlib.metadata import PackageNotFoundError, version

    try:
        from distributed import Client, KilledWorker
        from distributed.comm.addressing import get_address_host_port
        from distributed.comm.core import CommClosedError
    except ImportError:
        raise TriageError("--scheduler needs Dask: pip install 'rule-triage[cluster]'") from None

    def mapper(work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
        # Tasks carry their arguments. Nothing is scattered, so whatever a dead worker held can be redone.
        futures = client.map(work, tasks, pure=False)[::-1]
        while futures:
            yield futures.pop().result()

    try:
        get_address_host_port(address)  # A client would take long to give up on an address that is none.
        client = Client(address, timeout=PATIENCE, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise TriageError(f"{address}: no Dask scheduler answers there ({error})") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
            # Other code would count otherwise, or fail to load a task.
            found = client.run(version, PACKAGE, on_error="return").values()
            alive = [each for each in found if not isinstance(each, OSError)]
            alive.append(client.run_on_scheduler(version, PACKAGE))  # type: ignore[no-untyped-call]
            if {*alive} != {version(PACKAGE)}:
                raise PackageNotFoundError(PACKAGE)
            yield mapper
        except PackageNotFoundError:
            cause = f"its scheduler and workers all need {PACKAGE} {version(PACKAGE)}"
        except TimeoutError:
            cause = "the Dask cluster has no worker"
        except KilledWorker:
            cause = "a file killed every worker that tried it; give them more memory"
        except (CancelledError, CommClosedError):
            cause = "the connection to the Dask cluster was lost"
        else:
            return
    raise TriageError(f"{address}: {cause}")
