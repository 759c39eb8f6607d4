"""Whether a rule is real, given that its two events belong together: extremely randomised trees."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from triage.arrays import Arrays, Bools, Evidence, Floats, Ints, column
from triage.ranking import trees

COLUMNS = (
    *("confidence", "held", "broke", "triggered", "converse", "lift"),
    *("ordered", "reversed", "adjacent", "distance", "trigger_turns", "other_turns"),
    *("trigger_presence", "other_presence", "trigger_at_edge", "trigger_alone", "other_at_edge"),
    *("first_position", "then_position", "looks_ahead"),
    *("opposites", "shared_words", "guards", "edge_role", "first_opens", "then_closes", "first_asks"),
    *("first_constructs", "then_constructs"),
    *("same_object", "first_void", "then_void", "first_boolean", "then_boolean"),
)
TREES = 200
UNKNOWN = -1
_PARENT_WEIGHT = 2
_FULL_TASK = 300
_PLAINER_WEIGHT = 0.3
_OBJECT = COLUMNS.index("same_object")
"""From here on come the columns that a log of bare names lacks."""


def matrix(evidence: Evidence, columns: Iterable[str] = COLUMNS, rows: Ints | slice = slice(None)) -> Floats:
    return np.nan_to_num(
        np.column_stack([column(evidence, name)[rows] for name in columns]), copy=False, nan=UNKNOWN
    )


def score(model: Arrays, evidence: Evidence, rows: Ints) -> Floats:
    return trees.score(model, matrix(evidence, model["columns"].tolist(), rows))


def fit(tasks: Sequence[tuple[Floats, Bools, Floats]]) -> Arrays:
    """From each task's rows, labels and weights. A large task counts for less than its size."""
    from sklearn.ensemble import ExtraTreesClassifier

    tasks = [*tasks, *(_plainer(*task) for task in tasks if (task[0][:, _OBJECT] == 1).any())]
    rows, labels, _ = map(np.concatenate, zip(*tasks, strict=True))
    weights = np.concatenate([own * min(1, (_FULL_TASK / own.sum()) ** 0.5) for *_, own in tasks])
    model = ExtraTreesClassifier(TREES, max_features=0.3, min_samples_leaf=2, random_state=0)
    model.fit(rows, labels, weights)
    woods = trees.joined([_smoothed(each.tree_, model.classes_) for each in model.estimators_])
    return {**woods, "columns": np.array(COLUMNS)}


def _plainer(rows: Floats, labels: Bools, weights: Floats) -> tuple[Floats, Bools, Floats]:
    """The task as if each object were a trace of bare names, so that what names say carries to such logs."""
    kept = rows[:, _OBJECT] == 1
    plain = rows[kept]
    plain[:, _OBJECT:] = UNKNOWN
    return plain, labels[kept], _PLAINER_WEIGHT * weights[kept]


def _smoothed(tree: Any, classes: Bools) -> trees.Tree:
    """Each node drawn towards its parent, so that a few examples never make a rule certain or impossible."""
    left, right, size = tree.children_left, tree.children_right, tree.weighted_n_node_samples
    value, parents = tree.value[:, 0] @ classes.astype(float), np.array([0])
    while len(parents := parents[left[parents] >= 0]):
        children, parents = np.r_[left[parents], right[parents]], np.tile(parents, 2)
        pull = _PARENT_WEIGHT / (size[children] + _PARENT_WEIGHT)
        value[children] += pull * (value[parents] - value[children])
        parents = children
    leaves = np.where(left < 0, value / TREES, 0).astype(np.float32)
    return tree.feature, tree.threshold.astype(np.float32), left, right, leaves


def blended(one: Arrays, other: Arrays, weight: float) -> Arrays:
    """One forest that gives `weight` to the first and the rest to the other."""
    shift = len(one["value"])
    moved = {key: np.where(other[key] < 0, -1, other[key] + shift) for key in ("roots", "left", "right")}
    moved["feature"] = other["feature"] + len(one["columns"])
    parts = (
        {**one, "value": one["value"] * weight},
        {**other, **moved, "value": other["value"] * (1 - weight)},
    )
    return {key: np.concatenate([part[key] for part in parts]) for key in one}
