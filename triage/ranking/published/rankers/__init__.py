"""The rankers of Cao, Tian, Le and Lo (2018) as priors: one measure, a fusion of all 38, or a learner."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from triage import progress
from triage.arrays import Arrays, Bools, Evidence, Floats, are_moderate, unpack
from triage.ranking.published.rankers import scoring
from triage.ranking.published.rankers.lists import instructive
from triage.ranking.published.rankers.names import NAMES, canonical
from triage.scaling import logistic_fit, sigmoid

__all__ = ["EXAMPLES", "NAMES", "canonical", "fit", "is_sound", "probability", "ready"]

EXAMPLES = Path(__file__).with_name("examples.npz")
_FLATTEST = 0.05


def fit(name: str, tasks: Sequence[tuple[Evidence, Bools]]) -> Arrays:
    """Train on each task's raw measures and labels, and fit the curve from rank to probability."""
    return _fit(canonical(name), [(scoring.matrix(evidence), labels) for evidence, labels in tasks])


def ready(name: str) -> Arrays:
    """The ranker, fitted now to the model-labelled JDK rules that ship with the package."""
    examples = unpack(EXAMPLES.read_bytes())
    raw, labels = (np.split(examples[key], examples["ends"][:-1]) for key in ("measures", "labels"))
    return _fit(canonical(name), list(zip(raw, labels, strict=True)))


def probability(name: str, arrays: Arrays, evidence: Evidence) -> Floats:
    """For each candidate of one task, in the order of the ranker's scores."""
    slope, intercept = arrays["calibration"]
    return sigmoid(
        slope * _log_rank(scoring.scores(canonical(name), arrays, scoring.matrix(evidence))) + intercept
    )


def is_sound(name: str, arrays: Arrays) -> bool:
    """Whether arrays that came from a file are safe to hand to `probability`."""
    return (
        name in NAMES
        and are_moderate(arrays)
        and np.shape(arrays.get("calibration", ())) == (2,)
        and scoring.is_sound(name, arrays)
    )


def _fit(name: str, tasks: list[tuple[Floats, Bools]]) -> Arrays:
    progress.report(f"Training {name}", 0)
    model = scoring.learn(name, tasks, seed=0)
    # A learner ranks its own training set too well, so the curve is fitted to tasks that it has not seen.
    useful = instructive(tasks)
    ranks, labels = [], []
    for half in (0, 1):
        progress.report(f"Training {name}", 0.5 + half / 4)
        blind = scoring.learn(name, useful[1 - half :: 2], seed=0) if len(useful) > 1 else model
        for raw, truth in useful[half::2]:
            ranks.append(_log_rank(scoring.scores(name, blind, raw)))
            labels.append(truth)
    return {**model, "calibration": _calibration(np.concatenate(ranks), np.concatenate(labels))}


def _calibration(ranks: Floats, labels: Bools) -> Floats:
    """A logistic curve that always rises: even a ranker that is worse than chance keeps its order."""
    slope, intercept = logistic_fit(ranks, labels, penalty=1)
    if slope < _FLATTEST:
        slope, intercept = _FLATTEST, np.log(labels.sum() / (~labels).sum()) - _FLATTEST * ranks.mean()
    return np.array([slope, intercept])


def _log_rank(scores: Floats) -> Floats:
    """Minus the log of the share of candidates that rank higher, ties counting half. It suits any scale."""
    _, group, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    rank: Floats = -np.log((np.cumsum(sizes) - sizes / 2) / len(scores))[group]
    return rank
