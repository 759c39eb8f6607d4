"""The learners that make a network, `layer0` to its last: RankNet, ListNet, coordinate ascent and AdaRank.

A layer is a matrix whose last row is the bias. A linear ranker is a network of one layer.
RankLib, which the paper ran, trains RankNet and ListNet by plain gradient descent; Adam needs fewer steps.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile

import numpy as np

from triage.arrays import Arrays, Floats
from triage.ranking.published.rankers.lists import Lists
from triage.scaling import sigmoid

HIDDEN = (10, 10)
STEPS = 600
PAIRS = 256
RESTARTS = 2
SWEEPS = 5
ROUNDS = 100
_WIDEST = 100

_Gradient = Callable[[Floats], Floats]
"""From the scores of a batch to the loss's derivative by each."""


def ranknet(lists: Lists, random: np.random.Generator) -> Arrays:
    """Burges et al. (2005): descends the cross entropy of random pairs of a true and a false candidate."""
    true, false = np.flatnonzero(lists.labels), np.flatnonzero(~lists.labels)
    partners = np.bincount(lists.task[false])[lists.task[true]]
    first_partner = np.searchsorted(lists.task[false], lists.task[true])

    def gradient(scores: Floats) -> Floats:
        inverted = sigmoid(scores[PAIRS:] - scores[:PAIRS]) / PAIRS
        return np.concatenate([-inverted, inverted])

    def batch() -> Floats:
        better = random.choice(len(true), PAIRS, p=partners / partners.sum())
        worse = first_partner[better] + random.integers(partners[better])
        return np.concatenate([lists.features[true[better]], lists.features[false[worse]]])

    return _descend([lists.features.shape[1], *HIDDEN, 1], batch, gradient, 0.01, random)


def listnet(lists: Lists, random: np.random.Generator) -> Arrays:
    """Cao et al. (2007): a linear network, on the cross entropy of each candidate's chance to come first."""

    def top_one(scores: Floats) -> Floats:
        raised = np.exp(scores - np.maximum.reduceat(scores, lists.starts)[lists.task])
        chance: Floats = raised / lists.totals(raised)
        return chance

    wanted = top_one(lists.labels.astype(float))
    widths = [lists.features.shape[1], 1]
    return _descend(widths, lambda: lists.features, lambda scores: top_one(scores) - wanted, 0.02, random)


def coordinate_ascent(lists: Lists, random: np.random.Generator) -> Arrays:
    """Metzler and Croft (2007): a line search on one weight at a time, for the best MAP."""
    count = lists.features.shape[1]
    moves = np.append(0, np.outer([1, -1], 0.01 * 3.0 ** np.arange(6)))
    reached = []
    for _ in range(RESTARTS):
        weights, best = np.full(count, 1 / count), 0.0
        for _ in range(SWEEPS):
            before = best
            for feature in random.permutation(count):
                tried = lists.features @ weights + np.outer(moves, lists.features[:, feature])
                results = lists.average_precisions(tried).mean(axis=1)
                weights[feature] += moves[results.argmax()]
                weights /= np.abs(weights).sum()
                best = results.max()
            if best - before < 0.001:
                break
        reached.append((best, weights))
    return _linear(max(reached, key=lambda result: result[0])[1])


def adarank(lists: Lists, random: np.random.Generator) -> Arrays:
    """Xu and Li (2007): boosts single features, with more weight on the lists that are still ranked badly."""
    alone = lists.average_precisions(lists.features.T)
    attention = np.full(len(lists.starts), 1 / len(lists.starts))
    weights = np.zeros(len(alone))
    reached = []
    chosen = None
    for _ in range(ROUNDS):
        merit = alone @ attention
        # More of the feature that was just added would change little, and so be chosen for ever.
        chosen = int(np.where(np.arange(len(merit)) == chosen, -1, merit).argmax())
        weights[chosen] += np.arctanh(min(merit[chosen], 0.999))
        precisions = lists.average_precisions(lists.features @ weights)
        attention = np.exp(-precisions) / np.exp(-precisions).sum()
        reached.append((precisions.mean(), weights.copy()))
    return _linear(max(reached, key=lambda result: result[0])[1])


def score(model: Arrays, features: Floats) -> Floats:
    return _forward(_layers(model), features)[-1][:, 0]


def is_sound(model: Arrays, features: int) -> bool:
    """Whether the layers fit each other and that many features, and give one score."""
    layers = _layers(model)
    if not layers or any(layer.ndim != 2 or layer.dtype.kind != "f" for layer in layers):
        return False
    widths = [features, *(layer.shape[1] for layer in layers)]
    fitting = [len(layer) - 1 for layer in layers] == widths[:-1]
    return fitting and widths[-1] == 1 and max(widths) <= _WIDEST


def _layers(model: Arrays) -> list[Floats]:
    keys = (f"layer{depth}" for depth in range(len(HIDDEN) + 1))
    return [model[key] for key in takewhile(model.__contains__, keys)]


def _linear(weights: Floats) -> Arrays:
    return {"layer0": np.append(weights, 0)[:, None]}


def _forward(layers: Sequence[Floats], features: Floats) -> list[Floats]:
    """The input and each layer's output."""
    values = [features]
    for layer in layers:
        output = values[-1] @ layer[:-1] + layer[-1]
        values.append(output if layer is layers[-1] else np.tanh(output))
    return values


def _descend(
    widths: list[int],
    batch: Callable[[], Floats],
    gradient: _Gradient,
    rate: float,
    random: np.random.Generator,
) -> Arrays:
    """Backpropagation, with Adam's step sizes."""
    layers = [random.normal(0, inputs**-0.5, (inputs + 1, outputs)) for inputs, outputs in pairwise(widths)]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for step in range(1, STEPS + 1):
        *inputs, scores = _forward(layers, batch())
        error = gradient(scores[:, 0])[:, None]
        for depth in reversed(range(len(layers))):
            slope = np.vstack([inputs[depth].T @ error, error.sum(axis=0)])
            if depth:
                error = error @ layers[depth][:-1].T * (1 - inputs[depth] ** 2)
            means[depth] += 0.1 * (slope - means[depth])
            squares[depth] += 0.001 * (slope**2 - squares[depth])
            spread = np.sqrt(squares[depth] / (1 - 0.999**step)) + 1e-8
            layers[depth] -= rate * means[depth] / (1 - 0.9**step) / spread
    return {f"layer{depth}": layer for depth, layer in enumerate(layers)}
