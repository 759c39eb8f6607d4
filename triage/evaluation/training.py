"""Training a prior from labelled tasks and finished sessions."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np

from triage import progress
from triage.arrays import Bools, Floats
from triage.errors import TriageError
from triage.evaluation.tasks import Task, read_task
from triage.evidence.gather import WEIGHED
from triage.mining.facts import facts
from triage.mining.rule_list import RuleList
from triage.ranking import default
from triage.ranking.prior import Prior, shipped
from triage.ranking.weights import Examples
from triage.review import start
from triage.review.prepare import ranker_evidence


def train(sources: Iterable[str | PathLike[str] | Task], ranker: str = "default") -> Prior:
    """Train a prior on labelled tasks. Sessions alone are too few, and refine the shipped one."""
    if isinstance(sources, str | PathLike):
        sources = [sources]
    given = [source if isinstance(source, Task) else Path(source) for source in sources]
    examples = []
    for number, source in enumerate(given):
        progress.report("Reading the answers", number / len(given))
        examples.append(_examples(source, ranker != "default"))
    verdicts = {bool(verdict) for one in examples for verdict in np.unique(one.labels)}
    if len(verdicts) < 2:
        raise TriageError("nothing to train on: the sources must hold both accepted and rejected rules")
    progress.report("Training")
    if ranker == "default":
        refining = all(map(_is_session, given))
        return Prior(ranker, default.fit(examples, WEIGHED, shipped().arrays if refining else None))
    from triage.ranking.published import rankers

    return Prior(rankers.canonical(ranker), rankers.fit(ranker, [one[:2] for one in examples]))


def _is_session(source: Path | Task) -> bool:
    return isinstance(source, Path) and not source.is_dir()


def _examples(source: Path | Task, needs_measures: bool) -> Examples:
    if isinstance(source, Path) and _is_session(source):
        return _answers(source, needs_measures)
    task = source if isinstance(source, Task) else read_task(source)
    return Examples(
        ranker_evidence(needs_measures, task.rules, task.log),
        task.labels,
        _example_weights(task.rules, task.labels),
    )


def _example_weights(rules: RuleList, labels: Bools) -> Floats:
    """Return a weight for each rule, which is lower the more members its fact has."""
    alike = facts(rules, rules.scope) * 2 + labels
    counts: Floats = np.bincount(alike)[alike] ** -0.5
    return counts


def _answers(path: Path, needs_measures: bool) -> Examples:
    with start.open(path) as review:
        rules, log = review.contents.rules, review.contents.log
        if rules is None or log is None:
            raise TriageError(f"{path}: a review of a table, and a prior ranks rules")
        rows, accepted = review.labels()
        labels, known = np.zeros((2, len(rules)), bool)
        labels[rows], known[rows] = accepted, True
        if review.forecast.stop:
            # A finished review has found nearly all, so the improbable rest count as false.
            known |= review.forecast.undecided & (review.forecast.probability < 0.1)
        evidence = ranker_evidence(needs_measures, rules, log)
        return Examples(
            {name: values[known] for name, values in evidence.items()},
            labels[known],
            _example_weights(rules, labels)[known],
        )
