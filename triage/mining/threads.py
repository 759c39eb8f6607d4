"""Batches of array work on several cores. numpy releases the interpreter's lock while it computes."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Batch = TypeVar("Batch")
Result = TypeVar("Result")

THREADS = min(os.cpu_count() or 1, 4)
"""Past a few, threads only wait for that lock."""


def threaded(
    work: Callable[[Batch], Result], batches: Sequence[Batch], report: Callable[[float], None]
) -> Iterator[Result]:
    """The results in order. Few batches are started ahead, so memory stays small and Ctrl-C is prompt."""
    if len(batches) <= THREADS:
        yield from map(work, batches)
        return
    with ThreadPoolExecutor(THREADS) as pool:
        started = [pool.submit(work, batch) for batch in batches[:THREADS]]
        for done in range(len(batches)):
            started += [pool.submit(work, batch) for batch in batches[done + THREADS : done + THREADS + 1]]
            report(done / len(batches))
            yield started.pop(0).result()
