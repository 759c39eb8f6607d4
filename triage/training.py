"""Training a prior from labelled tasks and finished sessions."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from triage.belief import ranker_evidence
from triage.ranking import default
from triage.ranking.prior import Prior
from triage.tasks import read_task


def train(sources: Iterable[str | PathLike[str]], ranker: str = "default") -> Prior:
    tasks = (read_task(Path(source)) for source in sources)
    examples = [(ranker_evidence(ranker != "default", task.rules, task.log), task.labels) for task in tasks]
    if ranker == "default":
        return Prior(ranker, default.fit(examples))
    from triage.ranking import rankers

    return Prior(ranker, rankers.fit(ranker, examples))
