"""A sum of decision trees, as plain arrays.

Nodes are numbered across all trees, children after their parent. A row goes `left` where its `feature` is at
most `threshold`. A leaf has -1 for its children, and adds its `value` to the score.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from triage import progress
from triage.arrays import Arrays, Floats

MAX_TREES = 1000
MAX_DEPTH = 64
_BLOCK = 1 << 15

Tree = tuple[Any, Any, Any, Any, Any]
"""The feature, threshold, left, right and value of each node, numbered from 0."""


def joined(trees: Sequence[Tree]) -> Arrays:
    feature, threshold, left, right, value = (np.concatenate(column) for column in zip(*trees, strict=True))
    sizes = np.array([len(tree[0]) for tree in trees])
    roots = np.cumsum(sizes) - sizes
    shift = np.repeat(roots, sizes)
    return {
        "roots": roots,
        "feature": np.maximum(feature, 0),
        "threshold": threshold,
        "left": np.where(left < 0, -1, left + shift),
        "right": np.where(left < 0, -1, right + shift),
        "value": value,
    }


def score(model: Arrays, features: Floats) -> Floats:
    roots, feature, threshold = model["roots"], model["feature"].astype(np.intp), model["threshold"]
    inner = model["left"] >= 0
    # A leaf leads to itself, so that rows need sorting out only every few steps.
    child = np.where(inner, [model["left"], model["right"]], np.arange(len(inner))).T.ravel()
    scores = np.zeros(len(features))
    step = _BLOCK // len(roots)
    for start in range(0, len(features), step):
        progress.report("Ranking", start / len(features))
        block = features[start : start + step]
        cells, row = block.ravel(), np.tile(np.arange(len(block)) * block.shape[1], len(roots))
        node = np.repeat(roots.astype(np.intp), len(block))
        while len(node):
            for _ in range(4):
                node = child.take(2 * node + ~(cells.take(row + feature.take(node)) <= threshold.take(node)))
            moving = inner.take(node)
            values = model["value"].take(node) * ~moving
            scores[start : start + step] += np.bincount(row // block.shape[1], values, len(block))
            node, row = node[moving], row[moving]
    return scores


def is_sound(model: Arrays, features: int) -> bool:
    """Whether `score` stays within the arrays, and ends soon, on rows with that many features."""
    kinds = {"roots": "i", "feature": "i", "threshold": "f", "left": "i", "right": "i", "value": "f"}
    if any(key not in model or (model[key].ndim, model[key].dtype.kind) != (1, kinds[key]) for key in kinds):
        return False
    nodes = len(model["value"])
    if any(len(model[key]) != nodes for key in kinds.keys() - {"roots"}):
        return False
    if (
        not 0 < len(model["roots"]) <= MAX_TREES
        or ((model["feature"] < 0) | (model["feature"] >= features)).any()
    ):
        return False
    level = model["roots"]
    for _ in range(MAX_DEPTH + 1):
        if level.min() < 0 or level.max() >= nodes:
            return False
        inner = level[model["left"][level] >= 0]
        if not len(inner):
            return True
        level = np.unique([model["left"][inner], model["right"][inner]])
    return False
