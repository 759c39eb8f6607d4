"""A hundred million events in ten files: the memory of the largest process, here and on a Dask cluster."""

import resource
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, made_log
from benchmarks.speed import LARGE, SMALL, mine


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    import dask
    from distributed import Client, LocalCluster

    shape = SMALL if quick else LARGE
    logs = [made_log(scratch, *shape, seed) for seed in range(10)]
    title = f"{10 * shape[0]:,} events in ten files"
    one, ten = mine(logs[0]), mine(*logs)
    yield Row(f"{title}, largest process", ten.megabytes, "MB", 2000, "budget", 1)
    yield Row(f"{title}, CPU", ten.cpu, "s", one.cpu, "one file")
    yield Row(f"{title}, wall", ten.wall, "s", ten.cpu, "CPU")
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        there = mine(*logs, "--scheduler", cluster.scheduler_address)
        peaks = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10)
    yield Row(f"{title}, two Dask workers, wall", there.wall, "s", ten.wall, "joblib")
    yield Row(
        f"{title}, two Dask workers, largest process",
        max(there.megabytes, *peaks.values()),
        "MB",
        2000,
        "budget",
        1,
    )
