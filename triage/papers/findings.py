"""The ranking paper's tables, from the results of its experiment."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

import numpy as np
from scipy.stats import rankdata, wilcoxon

from triage.arrays import Floats
from triage.evaluation.metrics import BETTER, METRICS, over_tasks
from triage.papers.protocol import FOREST, Results, Trial
from triage.papers.sheet import Cell, Sheet
from triage.ranking.published.rankers.names import COLUMNS, FUSIONS, LEARNERS, MEASURES

_HEADLINE = ("MAP", "Success@10", "Effort@90")


def tables(results: Results) -> dict[str, Sheet]:
    """Return the tables that these trials allow, by the names of their files."""
    sheets = {
        "rankers": _rankers(results, "Learners and fusions", ("default", *LEARNERS, *FUSIONS)),
        "measures": _rankers(results, "Single measures", MEASURES),
        "wilcoxon": _against_measures(results),
        "importance": _importance(results.importance),
    }
    main = Trial(FOREST, results.folds)
    if (raw := main._replace(normalised=False)) in results.trials:
        folds = {
            t.folds: t for t in sorted(results.trials, key=attrgetter("folds")) if t == Trial(FOREST, t.folds)
        }
        tops = {t.top: t for t in results.trials if t.top} | {len(MEASURES): main}
        sheets["folds"] = _variation(results, "folds", folds)
        sheets["normalisation"] = _variation(results, "normalisation", {"min-max": main, "none": raw})
        sheets["top"] = _variation(results, "top measures", tops)
    return {name: sheet for name, sheet in sheets.items() if sheet.rows}


def runs(results: Results, tasks: Sequence[str]) -> Sheet:
    """Everything that was measured, one row for each trial, repeat and task."""
    rows = [
        [*trial, repeat, task, *values]
        for trial, repeats in results.trials.items()
        for repeat, figures in enumerate(repeats.tolist(), 1)
        for task, values in zip(tasks, figures, strict=True)
    ]
    return Sheet("Runs", [*Trial._fields, "repeat", "task", "AP", *METRICS[1:]], rows)


def p_greater(one: Floats, other: Floats) -> float:
    """Wilcoxon's signed-rank test, one-sided, that `one` exceeds `other`."""
    differences = np.round(one - other, 12)
    differences = differences[differences != 0]
    if len(differences) < 2:
        return 0.5 if differences.sum() > 0 else 1.0
    return float(wilcoxon(differences, alternative="greater").pvalue)


def _means(values: Floats) -> list[float]:
    means: list[float] = over_tasks(values).mean(axis=0).tolist()
    return means


def _plain(results: Results, names: Sequence[str]) -> dict[str, Floats]:
    trials = (Trial(name, results.folds) for name in names)
    return {trial.ranker: results.trials[trial] for trial in trials if trial in results.trials}


def _rankers(results: Results, title: str, names: Sequence[str]) -> Sheet:
    means = {name: _means(values) for name, values in _plain(results, names).items()}
    rows: list[list[Cell]] = [
        [name, *means[name]] for name in sorted(means, key=lambda name: -means[name][0])
    ]
    return Sheet(title, ["ranker", *METRICS], rows)


def _against_measures(results: Results) -> Sheet:
    """Test the best learner against the best measure: over repeats, as the paper does, and over tasks.

    The repeats share their tasks, so only the second test speaks of new ones.
    """
    learners, measures = _plain(results, LEARNERS), _plain(results, MEASURES)
    if not learners or not measures:
        return Sheet("", [], [])
    learner = max(learners, key=lambda name: _means(learners[name])[0])
    rows: list[list[Cell]] = []
    for at, (metric, sign) in enumerate(zip(METRICS, BETTER, strict=True)):
        measure = max(measures, key=lambda name: sign * _means(measures[name])[at])
        pair = learners[learner], measures[measure]
        ours, theirs = (_means(values)[at] for values in pair)
        by_repeat = p_greater(*(sign * over_tasks(values)[:, at] for values in pair))
        by_task = p_greater(*(sign * values[..., at].mean(axis=0) for values in pair))
        rows.append([metric, ours, measure, theirs, by_repeat, by_task])
    header = ["metric", learner, "best measure", "its value", "p over repeats", "p over tasks"]
    return Sheet("The best learner against the best single measure (Wilcoxon, one-sided)", header, rows)


def _importance(importance: Floats) -> Sheet:
    rows: list[list[Cell]] = []
    if len(importance):
        ranks, shares = rankdata(-importance, axis=1).mean(axis=0), importance.mean(axis=0)
        rows = [[MEASURES[at], COLUMNS[at], float(ranks[at]), float(shares[at])] for at in np.argsort(ranks)]
    return Sheet("Gini importance in the forest", ["measure", "number", "mean rank", "share"], rows)


def _variation(results: Results, what: str, trials: Mapping[int, Trial] | Mapping[str, Trial]) -> Sheet:
    totals = {label: over_tasks(results.trials[trial]) for label, trial in trials.items()}
    best = max(totals.values(), key=lambda values: values[:, 0].mean())
    tested = [METRICS.index(metric) for metric in _HEADLINE]

    def p_values(values: Floats) -> list[float | None]:
        pairs = ((BETTER[at] * best[:, at], BETTER[at] * values[:, at]) for at in tested)
        return [None if values is best else p_greater(*pair) for pair in pairs]

    rows = [[label, *values.mean(axis=0).tolist(), *p_values(values)] for label, values in totals.items()]
    title = f"The forest by {what} (p: Wilcoxon, that the row with the best MAP is better)"
    return Sheet(title, [what, *METRICS, *(f"p {metric}" for metric in _HEADLINE)], rows)
