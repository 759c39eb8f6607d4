"""The 38 measures, the ranking paper's rankers, and `triage simulate`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import SHARED, Row, made_log, seconds, triage, yardstick
from triage.evaluation.cases import case_at
from triage.evaluation.replay import replay
from triage.evidence.measures import measures
from triage.ranking.published import rankers
from triage.ranking.published.rankers.names import LEARNERS
from triage.traces.read import read_log


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    for events, names, traces in [(100_000, 100, 2_000), (1_000_000, 200, 20_000)][: 1 if quick else 2]:
        path = made_log(scratch, events, names, traces)
        log, _ = read_log([path])
        rules = np.indices((2, len(log.names), len(log.names))).reshape(3, -1)
        size = f"{rules.shape[1]:,} rules, {events:,} events"
        yield Row(
            f"38 measures, {size}", seconds(partial(measures, log, *rules)), "s", yardstick(path), "csv"
        )
        forest = partial(rankers.probability, "random-forest", rankers.ready("random-forest"))
        yield Row(f"rank by the paper's forest, {size}", seconds(partial(forest, measures(log, *rules))), "s")
        plain, ranked = (triage("mine", path, *more).cpu for more in ([], ["--ranker", "odds-ratio"]))
        yield Row(f"mine --ranker odds-ratio, {events:,} events", ranked, "s", plain, "the default prior")
    for name in LEARNERS[: 1 if quick else None]:
        yield Row(f"train and calibrate {name}", seconds(partial(rankers.ready, name)), "s")
    for task in ["jdk/ZipOutputStream", "jdk/HashMap"][: 1 if quick else 2]:
        review, truth = case_at(SHARED / "corpus" / task).begin()
        yield Row(f"replay, {len(truth):,} candidates", seconds(partial(replay, review, truth)), "s")
        yield Row(
            f"simulate, {len(truth):,} candidates", triage("simulate", SHARED / "corpus" / task).cpu, "s"
        )
