"""Training the default prior."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import SHARED, Row, seconds, triage
from triage.evaluation.tasks import task_folders
from triage.evaluation.training import train

SAMPLES = Path(__file__).resolve().parents[1] / "sample_traces"


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    for folder in [SAMPLES] if quick else [SAMPLES, SHARED / "corpus"]:
        tasks = task_folders(folder)
        yield Row(
            f"train on {len(tasks)} tasks", triage("train", folder, "-o", scratch / "own.prior").cpu, "CPU s"
        )
        yield Row(f"train on {len(tasks)} tasks, API", seconds(lambda tasks=tasks: train(tasks)), "s")
