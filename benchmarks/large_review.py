"""A review of half a million candidates that is 2,000 answers old."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import triage
from benchmarks import harness
from benchmarks.harness import Row, made_log, p95, process, seconds
from benchmarks.sessions import play


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    names, answers = (100, 100) if quick else (410, 2000)
    session, times = scratch / "large.triage", scratch / "times.json"
    with triage.create(
        session, traces=[made_log(scratch, 1200 * names, names, 2000)], min_confidence=0
    ) as review:
        size = f"{len(review):,} candidates"
    # In a process of its own, so that the peak memory is the review's and not mining's.
    command = [sys.executable, "-m", "benchmarks.large_review", session, answers, times]
    cost = process(command, Path(__file__).resolve().parents[1])
    waits = json.loads(times.read_text())
    yield Row(f"answer to next question, p95 of {answers:,}, {size}", p95(waits), "ms", 100, "budget", 1)
    yield Row("the same, for the last tenth", p95(waits[-answers // 10 :]), "ms", 100, "budget", 1)
    yield Row("peak memory", cost.megabytes, "MB", 1000, "budget", 1)
    yield Row(
        "resume: `triage next`, a whole process", harness.triage("next", session).wall, "s", 2, "budget", 1
    )
    with triage.open(session) as review:
        review.next()
        yield Row("undo", 1000 * seconds(lambda: (review.undo(), review.next())), "ms")
        yield Row("list all, likeliest first", 1000 * seconds(review.search), "ms")
        yield Row("search", 1000 * seconds(lambda: review.search("service1 open")), "ms")


if __name__ == "__main__":
    with triage.open(sys.argv[1]) as opened:
        Path(sys.argv[3]).write_text(json.dumps(play(opened, int(sys.argv[2]))))
