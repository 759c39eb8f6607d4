"""Whether the order of two calls matters: a logistic model in which each sign is fixed by reason.

People have judged few pairs, so the data sets only how much each thing counts.
"""

from collections.abc import Sequence

import numpy as np

from triage.arrays import Bools, Evidence, Floats
from triage.scaling import logit, sigmoid

SIGNS = {
    # A call made inside another is that one's business; calls side by side are the client's.
    "nested": -3,
    "equal": -1,
    "same_method": -1,
    "deeper": -1,
    "siblings": 1,
    "siblings_adjacent": 1,
    # Order matters where the first changes state and the second depends on it.
    "first_changes": 1,
    "first_writes": 1,
    "first_opens": 1,
    "first_pure": -1,
    "first_boolean": -1,
    "write_then_read": 1,
    "then_reads": 1,
    "then_closes": 1,
    "then_writes": -1,
    "then_asks": -1,
    "opposites": 1,
    "shared_words": 1,
}
PENALTY = 6.0
BASE_RATE = 0.1


def matrix(evidence: Evidence) -> Floats:
    changes = np.fmax.reduce([evidence[name] for name in ("first_void", "first_writes", "first_opens")])
    changes *= 1 - evidence["first_asks"]
    columns = {
        **evidence,
        "first_changes": changes,
        "first_pure": evidence["first_reads"] + evidence["first_asks"],
        "write_then_read": changes * evidence["then_reads"],
    }
    return np.column_stack([sign * columns[name] for name, sign in SIGNS.items()])


def fit(tasks: Sequence[tuple[Floats, Bools]], start: Floats | None = None) -> Floats:
    """Two rows: the weights, and what stands in for missing evidence. The last column is the intercept.

    The weights are drawn towards those of `start`, an earlier model, or else towards zero.
    """
    from scipy.optimize import minimize

    model = np.zeros((2, len(SIGNS) + 1)) if start is None else start.copy()
    if start is None:
        model[0, -1] = logit(np.array(BASE_RATE))
    if not tasks:
        return model
    rows, labels = map(np.concatenate, zip(*tasks, strict=True))
    if start is None:
        model[1, :-1] = np.nansum(rows, axis=0) / np.maximum((~np.isnan(rows)).sum(axis=0), 1)
    # Each project has an intercept of its own, which is not kept.
    project = np.repeat(np.eye(len(tasks)), [len(truth) for _, truth in tasks], axis=0)
    design = np.column_stack([_filled(model, rows), np.ones(len(rows)), project])
    centre = np.append(model[0], np.zeros(len(tasks)))
    penalty = np.where(np.arange(len(centre)) == len(SIGNS), 0.1, PENALTY)

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds, pull = design @ weights, penalty * (weights - centre)
        misfit = np.logaddexp(0, odds).sum() - odds @ labels + pull @ (weights - centre) / 2
        return misfit, design.T @ (sigmoid(odds) - labels) + pull

    bounds = [(0 if at < len(SIGNS) else None, None) for at in range(len(centre))]
    model[0] = minimize(loss, centre, jac=True, method="L-BFGS-B", bounds=bounds).x[: model.shape[1]]
    return model


def by_name(model: Floats, columns: Sequence[str]) -> Floats:
    """A stored model in the order of SIGNS. A column that it lacks counts for nothing."""
    at = [columns.index(name) if name in columns else -1 for name in SIGNS]
    return np.pad(model, ((0, 0), (0, 1)))[:, [*at, len(columns)]]


def probability(model: Floats, rows: Floats) -> Floats:
    return sigmoid(_filled(model, rows) @ model[0, :-1] + model[0, -1])


def _filled(model: Floats, rows: Floats) -> Floats:
    return np.where(np.isnan(rows), model[1, :-1], rows)
