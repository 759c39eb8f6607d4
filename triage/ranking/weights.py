"""Whether a rule on calls is real: a logistic model whose weights start from what reason expects.

Each column has one weight for all rules, and one more for each shape of rule. Training moves a weight
only as far as the verdicts ask, so a column that no training task has keeps its expected weight.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from triage.arrays import Arrays, Bools, Evidence, Floats, Ints, column
from triage.scaling import sigmoid

SHAPES = ("any", "owed", "needed", "forbidden", "repeated", "paired")
"""Each is also a column of the evidence, but for the first."""
PENALTY = 14.0
"""How firmly a shape's weights hold to what is expected. Those for all rules hold twice as firmly."""
_BASE = 4.0
"""The intercepts' column is this large, which leaves them nearly free."""

Expected = Mapping[str, Mapping[str, float]]
"""By column and then by shape, what a unit of the column adds to the log-odds."""


class Examples(NamedTuple):
    evidence: Evidence
    labels: Bools
    weights: Floats


def fit(tasks: Sequence[Examples], expected: Expected, earlier: Arrays | None = None) -> Arrays:
    """Train from the `expected` weights, or go on from an `earlier` model."""
    from scipy.optimize import minimize

    model = dict(earlier or _untrained(tasks, expected))
    if not tasks:
        return model
    rows = np.vstack([_rows(model, one.evidence) for one in tasks])
    shapes = np.vstack([_shapes(one.evidence) for one in tasks])
    labels = np.concatenate([one.labels for one in tasks])
    counts = np.concatenate([one.weights for one in tasks])
    start, penalty = model["weights"], PENALTY * np.array([2, *[1] * (len(SHAPES) - 1)])[:, None]

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(start.shape)
        odds, pull = ((rows @ weights.T) * shapes).sum(axis=1), penalty * (weights - start)
        misfit = counts @ (np.logaddexp(0, odds) - odds * labels) + (pull * (weights - start)).sum() / 2
        return misfit, ((shapes * (counts * (sigmoid(odds) - labels))[:, None]).T @ rows + pull).ravel()

    found = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 200})
    return model | {"weights": found.x.reshape(start.shape)}


def _untrained(tasks: Sequence[Examples], expected: Expected) -> Arrays:
    centre, scale = np.zeros(len(expected)), np.full(len(expected), 0.5)
    for at, name in enumerate(expected):
        values = np.concatenate([np.empty(0), *(column(one.evidence, name) for one in tasks)])
        if len(values := values[~np.isnan(values)]):
            centre[at] = values.mean()
            scale[at] = 0.5 if np.isin(values, (0, 1)).all() else max(2 * values.std(), 0.5)
    weights = np.array(
        [[*(shapes.get(shape, 0) for shapes in expected.values()), 0] for shape in SHAPES], float
    )
    weights[:, :-1] *= scale
    weights[0, -1] = -3 / _BASE
    return {
        "weights": weights,
        "weight_centre": centre,
        "weight_scale": scale,
        "weight_columns": np.array([*expected]),
    }


def _rows(model: Arrays, evidence: Evidence, rows: Ints | slice = slice(None)) -> Floats:
    """What is unknown counts as usual."""
    names = model["weight_columns"].tolist()
    values = np.full((len(names) + 1, len(column(evidence, "owed")[rows])), _BASE)
    for at, name in enumerate(names):
        values[at] = column(evidence, name)[rows]
    values[:-1] -= model["weight_centre"][:, None]
    values[:-1] /= model["weight_scale"][:, None]
    values[np.isnan(values)] = 0
    return values.T


def _shapes(evidence: Evidence, rows: Ints | slice = slice(None)) -> Floats:
    own = [np.nan_to_num(column(evidence, shape)[rows]) for shape in SHAPES[1:]]
    return np.column_stack([np.ones(len(own[0])), *own])


def probability(model: Arrays, evidence: Evidence, rows: Ints) -> Floats:
    odds = (_rows(model, evidence, rows) @ model["weights"].T) * _shapes(evidence, rows)
    return sigmoid(odds.sum(axis=1))


def is_sound(model: Arrays) -> bool:
    size = len(model["weight_columns"])
    shapes = [np.shape(model.get(key, ())) for key in ("weights", "weight_centre", "weight_scale")]
    fitting = shapes == [(len(SHAPES), size + 1), (size,), (size,)]
    return fitting and size > 0 and bool((model["weight_scale"] > 0).all())
