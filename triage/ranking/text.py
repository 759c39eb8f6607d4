"""The default learner for tables: Bayesian logistic regression on a row's words and on its numbers.

Numbers may be what matters, or as idle as a page count. So one model reads the words alone and one reads
both, and each counts by how well it has foreseen the answers.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from triage import progress
from triage.arrays import Bools, Evidence, Floats, Ints
from triage.ranking import features
from triage.ranking.learner import unchanged
from triage.ranking.posterior import Posterior, shrink
from triage.scaling import logit, sigmoid

PREVALENCE = 0.1
VARIANCE = 4.0
"""Of the log-odds, before any answer, for each of the intercept, the words and the numbers."""
FIRST_EPOCH, EPOCH = 1024, 256
"""After so many answers the weights are kept and their covariance starts anew, which bounds the cost."""
RECENT = 100
"""The probabilities are corrected by how so many of the latest answers came out."""


class _View:
    """One kind of feature, sparse or dense, measured from the average row.

    So a word counts for a find as far as it is rare in the whole list, and each rejection turns the search
    away from its like.
    """

    def __init__(self, rows: features.Sparse, *, centred: bool = True) -> None:
        self.rows = rows
        self.centre = np.asarray(rows.sum(axis=0, dtype=float)) * centred / max(rows.shape[0], 1)
        self._offset = (rows @ self.centre.astype(np.float32)).astype(float)
        self._middle = self.centre @ self.centre
        # The epoch's answered rows are held together, since gathering them costs more than using them.
        self._held = rows[:0] if sparse.issparse(rows) else np.empty((FIRST_EPOCH, rows.shape[1]))

    def extend(self, epoch: Ints, kept: int) -> Floats:
        """Hold the epoch's rows from `kept` on, and return the kernel between all its rows and those."""
        new = self.rows[epoch[kept:]].astype(float)
        if sparse.issparse(new):
            self._held = sparse.csr_array(sparse.vstack([self._first(kept), new], format="csr"))
            product = self._held @ new.toarray().T if new.shape[0] == 1 else (self._held @ new.T).toarray()
        else:
            self._held[kept : len(epoch)] = new
            product = self._first(len(epoch)) @ new.T
        kernel: Floats = product - self._offset[epoch, None] - self._offset[epoch[kept:]] + self._middle
        return VARIANCE * kernel

    def weights(self, pulls: Floats) -> Floats:
        """What the epoch's answers add to each feature's weight."""
        pulls = VARIANCE * pulls
        weights: Floats = self._first(len(pulls)).T @ pulls - pulls.sum() * self.centre
        return weights

    def _first(self, count: int) -> features.Sparse:
        return self._held if count == self._held.shape[0] else self._held[:count]

    def scores(self, weights: Floats, rows: Ints | None = None) -> Floats:
        scores: Floats = self.rows @ weights.astype(np.float32) if rows is None else self.rows[rows] @ weights
        return scores - np.float64(self.centre @ weights)


@dataclass
class _Model:
    posterior: Posterior
    """Of this epoch's answers."""
    settled: list[Floats]
    """What earlier epochs taught: weights for as many views as this model reads."""
    pulls: Floats
    """By answer of the earlier epochs, like the next two."""
    variances: Floats
    foreseen: Floats

    def all_foreseen(self, answers: int) -> Floats:
        """The probability that it gave to each verdict beforehand."""
        return np.append(self.foreseen, self.posterior.foreseen[: answers - len(self.foreseen)])


class TextLearner:
    _rows: Ints
    _accepted: Bools
    _settled: int
    """The number of answers in earlier epochs."""
    _epoch_size: int

    def __init__(self, documents: Sequence[str], numbers: Evidence, prior: Floats | None, seed: int) -> None:
        count = len(documents)
        self._views = [
            _View(np.ones((count, 1), np.float32), centred=False),
            _View(features.words(documents)),
        ]
        if (ranks := features.ranks(numbers, count)).size:
            self._views.append(_View(features.nearness(ranks)))
        self._shrink = float(shrink(np.array(VARIANCE)))
        # The seed breaks ties, so that the order of the input cannot flatter a result.
        noise = 1e-4 * np.random.default_rng(seed).random(count)
        self._prior = logit(np.full(count, PREVALENCE) if prior is None else prior) / self._shrink + noise
        self._forget()

    def learn(self, rows: Ints, accepted: Bools) -> Floats:
        start = unchanged(rows, accepted, self._rows, self._accepted)
        if start < self._settled or (self._settled and len(rows) == self._settled):
            self._forget()
            start = 0
        self._rows, self._accepted = np.array(rows, np.int64), np.array(accepted, bool)
        try:
            self._catch_up(start)
        except BaseException:
            self._forget()  # After Ctrl-C, answers that were half absorbed must not pass for known.
            raise
        return sigmoid(self._shrink * self._mean() + self._correction())

    def held_out(self) -> Floats:
        recent = len(self._rows) - self._settled
        mean = self._mean()[self._rows]
        for share, model in zip(self._shares(), self._models, strict=True):
            pulls = np.append(model.pulls, model.posterior.weights(recent))
            mean -= share * pulls * np.append(model.variances, model.posterior.left_out(recent)[1])
        return sigmoid(self._shrink * mean)

    def _forget(self) -> None:
        self._rows = np.zeros(0, np.int64)
        self._accepted = np.zeros(0, bool)
        self._settled, self._epoch_size = 0, FIRST_EPOCH
        blank = [np.zeros(len(view.centre)) for view in self._views]
        capacity = min(FIRST_EPOCH, len(self._prior))
        self._models = [
            _Model(Posterior(capacity), [np.copy(weights) for weights in blank[:views]], *np.zeros((3, 0)))
            for views in range(2, len(blank) + 1)
        ]

    def _catch_up(self, start: int) -> None:
        answers = len(self._rows)
        while start < answers:
            if start == self._settled + self._epoch_size:
                self._settle()
            end = min(self._settled + self._epoch_size, answers)
            if end < answers:
                progress.report("Learning from the answers", start / answers)
            self._absorb(start, end)
            start = end

    def _absorb(self, start: int, end: int) -> None:
        epoch, new = self._rows[self._settled : end], self._rows[start:end]
        kernels = np.cumsum([view.extend(epoch, start - self._settled) for view in self._views], axis=0)
        for model in self._models:
            mean = self._prior[new]
            for view, weights in zip(self._views, model.settled if self._settled else (), strict=False):
                mean = mean + view.scores(weights, new)
            between = kernels[len(model.settled) - 1]
            model.posterior.absorb(start - self._settled, between, mean, self._accepted[start:end])

    def _settle(self) -> None:
        size = self._epoch_size
        for model in self._models:
            pulls = model.posterior.weights(size)
            for view, weights in zip(self._views, model.settled, strict=False):
                weights += view.weights(pulls)
            model.pulls = np.append(model.pulls, pulls)
            model.variances = np.append(model.variances, model.posterior.left_out(size)[1])
            model.foreseen = np.append(model.foreseen, model.posterior.foreseen[:size])
        self._settled, self._epoch_size = self._settled + size, EPOCH

    def _correction(self) -> float:
        """The shift of the log-odds with which the latest answers would have come out as foreseen.

        A learner that asks about its favourites stays too hopeful. The shift changes no rank.
        """
        foreseen = self._shares() @ [model.all_foreseen(len(self._rows))[-RECENT:] for model in self._models]
        accepted = self._accepted[-RECENT:]
        finds = np.array([accepted.sum(), np.where(accepted, foreseen, 1 - foreseen).sum()])
        real, expected = logit((finds + 1) / (len(accepted) + 2))
        return float(real - expected)

    def _shares(self) -> Floats:
        evidence = np.array([np.log(model.all_foreseen(len(self._rows))).sum() for model in self._models])
        shares: Floats = np.exp(evidence - np.logaddexp.reduce(evidence))
        return shares

    def _mean(self) -> Floats:
        recent = len(self._rows) - self._settled
        shares = zip(self._shares(), self._models, strict=True)
        models = [(share, model, model.posterior.weights(recent)) for share, model in shares]
        mean = self._prior.copy()
        for number, view in enumerate(self._views):
            readers = [(share, model, pulls) for share, model, pulls in models if number < len(model.settled)]
            weights = view.weights(np.sum([share * pulls for share, _, pulls in readers], axis=0))
            for share, model, _ in readers if self._settled else ():
                weights += share * model.settled[number]
            mean += view.scores(weights)
        return mean
