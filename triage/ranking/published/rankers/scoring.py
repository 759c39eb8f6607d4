"""Any of the paper's rankers, from a matrix of measures to scores."""

from collections.abc import Sequence

import numpy as np

from triage.arrays import Arrays, Bools, Evidence, Floats
from triage.ranking import trees
from triage.ranking.published.rankers import ensembles, fusions, networks
from triage.ranking.published.rankers.lists import Lists
from triage.ranking.published.rankers.names import COLUMNS, FUSIONS, MEASURES
from triage.scaling import bounded, min_max

# Each learner, and the module that evaluates and checks what it makes.
_LEARNERS = {
    "random-forest": (ensembles.random_forest, trees),
    "mart": (ensembles.mart, trees),
    "ranknet": (networks.ranknet, networks),
    "rankboost": (ensembles.rankboost, trees),
    "coordinate-ascent": (networks.coordinate_ascent, networks),
    "adarank": (networks.adarank, networks),
    "listnet": (networks.listnet, networks),
    "lambdamart": (ensembles.lambdamart, trees),
}


def matrix(evidence: Evidence) -> Floats:
    """The raw measures of one task, one column each."""
    return np.column_stack([evidence[column] for column in COLUMNS])


def learn(name: str, tasks: Sequence[tuple[Floats, Bools]], seed: int, *, normalised: bool = True) -> Arrays:
    """A learner's model, from each task's raw measures and labels. Other rankers have an empty one."""
    if name not in _LEARNERS:
        return {}
    random = np.random.default_rng(seed)
    lists = Lists.of([(_features(raw, normalised), labels) for raw, labels in tasks], random)
    return _LEARNERS[name][0](lists, random)


def scores(name: str, model: Arrays, raw: Floats, *, normalised: bool = True) -> Floats:
    """Return a score for each candidate of a task. The highest comes first."""
    if name in MEASURES:
        return raw[:, MEASURES.index(name)]
    if name in FUSIONS:
        return np.asarray(getattr(fusions, name)(min_max(raw)))
    learned: Floats = _LEARNERS[name][1].score(model, _features(raw, normalised))
    return learned


def is_sound(name: str, model: Arrays) -> bool:
    return name not in _LEARNERS or bool(_LEARNERS[name][1].is_sound(model, len(COLUMNS)))


def _features(raw: Floats, normalised: bool) -> Floats:
    # scikit-learn places its thresholds between single-precision values.
    return (min_max(raw) if normalised else bounded(raw)).astype(np.float32).astype(np.float64)
