"""Labelled lists of candidates, joined into one matrix for training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from triage.arrays import Bools, Floats, Ints
from triage.errors import TriageError


@dataclass(frozen=True)
class Lists:
    """List q is the rows from `starts[q]` up to the next start, and has both true and false candidates."""

    features: Floats
    labels: Bools
    starts: Ints
    task: Ints
    """The list of each row."""

    @classmethod
    def of(cls, tasks: Sequence[tuple[Floats, Bools]], random: np.random.Generator) -> Self:
        """Join the tasks. Each is shuffled, so that the order of the input breaks no tie."""
        useful = [(x, y, random.permutation(len(y))) for x, y in instructive(tasks)]
        sizes = np.array([len(order) for _, _, order in useful])
        return cls(
            np.concatenate([x[order] for x, _, order in useful]),
            np.concatenate([y[order] for _, y, order in useful]),
            np.cumsum(sizes) - sizes,
            np.repeat(np.arange(len(sizes)), sizes),
        )

    def spans(self) -> Iterator[slice]:
        return map(slice, self.starts, [*self.starts[1:], len(self.labels)])

    def totals(self, values: Floats) -> Floats:
        """For each row, the sum of `values` over its list."""
        return np.add.reduceat(values, self.starts)[self.task]

    def average_precisions(self, scores: Floats) -> Floats:
        """Return each list's on the last axis. Other axes of `scores` hold alternative rankings."""
        ranked = (self.labels[span][best_first(scores[..., span])] for span in self.spans())
        return np.stack([average_precision(labels) for labels in ranked], axis=-1)


def instructive(tasks: Sequence[tuple[Floats, Bools]]) -> list[tuple[Floats, Bools]]:
    """The tasks that say something about order."""
    if useful := [(features, labels) for features, labels in tasks if labels.any() and not labels.all()]:
        return useful
    raise TriageError("a ranker needs a task with both true and false candidates to learn from")


def best_first(scores: Floats) -> Ints:
    return np.argsort(-scores, axis=-1, kind="stable")


def average_precision(ranked: Bools) -> Floats:
    """The mean, over the true candidates, of the share that is true down to each."""
    precision = ranked.cumsum(axis=-1) / np.arange(1, ranked.shape[-1] + 1)
    mean: Floats = (precision * ranked).sum(axis=-1) / ranked.sum(axis=-1)
    return mean
