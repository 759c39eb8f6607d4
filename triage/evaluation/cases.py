"""What a simulation runs on: candidates, and the truth about them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from triage.arrays import Bools
from triage.errors import TriageError
from triage.evaluation import training
from triage.evaluation.corpus import read_tasks
from triage.evaluation.tasks import Task, labelled, read_labels, read_task
from triage.lists.table import Table
from triage.ranking.prior import Prior
from triage.review import start
from triage.review.loop import Review
from triage.rules.kinds import KINDS
from triage.rules.rule import Rule
from triage.traces.read import read_log
from triage.traces.reading import Reading


@dataclass(frozen=True)
class RuleCase:
    name: str
    task: Task
    labels: Mapping[Rule, bool]

    @property
    def true(self) -> int:
        """All true rules, whether they are candidates or not."""
        return sum(self.labels.values())

    def begin(self, **choices: Any) -> tuple[Review, Bools]:
        """A new review in memory, and which of its rows are true. `choices` go to `create`."""
        task = self.task
        if task.listed:
            return start.create(None, candidates=task.rules, log=task.log, **choices), task.labels
        choices.setdefault("kinds", [KINDS[kind] for kind in np.unique(task.rules.kind)])
        review = start.create(None, log=task.log, **choices)
        rules = review.contents.rules
        assert rules is not None
        return review, np.array([self.labels.get(rules.rule(row), False) for row in range(len(rules))])


@dataclass(frozen=True)
class TableCase:
    name: str
    table: Table
    truth: Bools

    @property
    def true(self) -> int:
        return int(self.truth.sum())

    def begin(self, **choices: Any) -> tuple[Review, Bools]:
        return start.create(None, candidates=self.table, **choices), self.truth


def case_at(path: Path) -> RuleCase | TableCase:
    """A task folder, or a table with a `label` column."""
    if not path.is_dir():
        return _table_case(path.name, path)
    if not (path / "labels.csv").exists() and (table := min(path.glob("candidates.*"), default=None)):
        return _table_case(path.resolve().name, table)
    task = read_task(path)
    return RuleCase(task.name, task, read_labels(path / "labels.csv"))


def case_of_traces(traces: Sequence[Path], reading: Reading, labels_file: Path) -> RuleCase:
    labels, (log, _) = read_labels(labels_file), read_log(traces, reading)
    names = set(log.names)
    if not any(names.issuperset(rule.events) for rule in labels):
        raise TriageError(f"{labels_file}: has no rule whose two events are in the traces")
    return RuleCase(labels_file.name, labelled(labels_file.name, log, labels), labels)


def priors_without(corpus: Path, ranker: str) -> Callable[[str], Prior]:
    """For a family's name, a prior trained on the corpus's other families."""
    tasks = read_tasks(corpus)

    @cache
    def without(family: str) -> Prior:
        if others := [task for task in tasks if task.family != family]:
            return training.train(others, ranker)
        raise TriageError(f"{corpus}: has no labelled task to train on that is unrelated to {family}")

    return without


def _table_case(name: str, path: Path) -> TableCase:
    from triage.lists.read import read_labelled

    try:
        return TableCase(name, *read_labelled(path))
    except TriageError as error:
        raise TriageError(f"{error} (to simulate rules, give the traces and --labels FILE)") from None
