"""A folder of labelled tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from triage import progress
from triage.arrays import Floats, Ints
from triage.errors import TriageError
from triage.evaluation.tasks import Task, read_task, task_folders
from triage.ranking.published.rankers.scoring import matrix
from triage.review.prepare import ranker_evidence


@dataclass(frozen=True)
class Corpus:
    tasks: Sequence[Task]
    measures: Sequence[Floats]
    families: Ints
    """Each task's family, numbered from 0. A family is never split between folds."""
    left_out: Sequence[str]
    """Tasks that cannot be ranked well or badly, since all of their candidates are true or none is."""

    @property
    def most_folds(self) -> int:
        return int(self.families.max()) + 1


def read_tasks(folder: Path) -> list[Task]:
    """Every labelled task in the folder, at any depth."""
    places = task_folders(folder)
    tasks: list[Task] = []
    for place in places:
        progress.report(f"Reading {place.name}", len(tasks) / len(places))
        tasks.append(read_task(place))
    return tasks


def read_corpus(folder: Path) -> Corpus:
    tasks, left_out = [], []
    for task in read_tasks(folder):
        if task.labels.any() and not task.labels.all():
            tasks.append(task)
        else:
            left_out.append(task.name)
    names, families = np.unique([task.family for task in tasks], return_inverse=True)
    if len(names) < 2:
        raise TriageError(
            f"{folder}: needs two unrelated tasks with both true and false candidates, and has {len(names)}; "
            "a task is a folder with labels.csv and a traces file"
        )
    measures = [matrix(ranker_evidence(True, task.rules, task.log)) for task in tasks]
    return Corpus(tasks, measures, families, left_out)
