"""The total recall paper's learner: a linear support vector machine, balanced in one of two ways."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from triage.arrays import Bools, Evidence, Floats, Ints
from triage.ranking import features
from triage.scaling import sigmoid

FOLDS = 10
# An SVM gives no probability. This slope puts its margins at 5% and 95%, and its boundary at a half.
SLOPE = 3.0


class LinearSVM:
    """Balanced by class weights (Miwa et al. 2014), or by aggressive undersampling (Wallace et al. 2010)."""

    def __init__(
        self,
        documents: Sequence[str],
        numbers: Evidence,
        prior: Floats | None,
        seed: int,
        *,
        undersample: bool,
    ) -> None:
        ranks = features.ranks(numbers, len(documents)) - 0.5
        ranks /= np.linalg.norm(ranks) / len(ranks) ** 0.5 if ranks.size else 1
        # The intercept is a column, which leaves something to fit where no two rows share a word.
        constant = np.ones((len(documents), 1))
        self.features = sparse.csr_array(
            sparse.hstack([features.words(documents), ranks, constant], format="csr")
        )
        self.seed = seed
        self.undersample = undersample
        noise = np.random.default_rng(seed).random(len(documents))
        self.prior = (0.1 if prior is None else prior) * (1 - 1e-6 * noise)
        self.rows: Ints = np.zeros(0, np.intp)
        self.accepted: Bools = np.zeros(0, bool)

    def learn(self, rows: Ints, accepted: Bools) -> Floats:
        self.rows, self.accepted = rows.copy(), accepted.copy()
        return self._predict(rows, accepted)

    def held_out(self) -> Floats:
        """Return each answer's probability by a fit that leaves out its tenth of the answers."""
        result = np.zeros(len(self.rows))
        for fold in range(min(FOLDS, len(result))):
            out = np.arange(len(result)) % FOLDS == fold
            result[out] = self._predict(self.rows[~out], self.accepted[~out])[self.rows[out]]
        return result

    def _predict(self, rows: Ints, accepted: Bools) -> Floats:
        if accepted.all() or not accepted.any():
            return self.prior.copy()
        margin = self._margins(rows, accepted)
        if self.undersample:
            # Keep as many rejections as acceptances: those that lie furthest on their own side.
            rejected = np.flatnonzero(~accepted)
            furthest = rejected[np.argsort(margin[rows[rejected]], kind="stable")[: accepted.sum()]]
            kept = np.concatenate([np.flatnonzero(accepted), furthest])
            margin = self._margins(rows[kept], accepted[kept])
        return sigmoid(SLOPE * margin + 1e-3 * self.prior)  # the prior breaks ties

    def _margins(self, rows: Ints, accepted: Bools) -> Floats:
        weights = None if self.undersample else "balanced"
        machine = LinearSVC(
            dual="auto",
            loss="hinge",
            class_weight=weights,
            fit_intercept=False,
            tol=0.1,
            random_state=self.seed,
        )
        # A fit that has nearly converged ranks as well, and a warning would garble the screen.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            machine.fit(self.features[rows], accepted)
        margins: Floats = self.features @ machine.coef_[0]
        return margins
