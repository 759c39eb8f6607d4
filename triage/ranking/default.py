"""The default prior: the chance that two events belong together, times that of the rule if they do."""

from collections.abc import Sequence

import numpy as np

from triage.arrays import Arrays, Bools, Evidence, Floats, are_moderate, column
from triage.ranking import forest, pairs, trees
from triage.ranking.scaling import logit, sigmoid

SHARPNESS = 1.2
"""Averaging, over trees or over a posterior, makes log-odds too timid by this factor on held-out tasks."""
FLOOR = 3e-4
KIN_NAMES, STRANGER_NAMES = 40, 12
"""Among so few names, all may belong to one protocol: within one class, and across classes."""
STRANGERS = 0.05
NEGLIGIBLE = 0.003
"""Where events belong together less probably, the forest is not worth asking."""
UNLIKELY_PAIR = 0.05
"""A rule's probability is halved when its pair is so unlikely to matter."""
PAIR_TO_RULE = 0.3
"""A mined pair is worth this share of one that other miners picked and that has the same evidence."""
CONSTRUCTOR_LAST = 0.1
RICH = 0.6
"""A rule with alternatives or limits was fitted to the traces, and so holds more easily than a plain pair."""
EARLIER_RULES = 50
"""An earlier prior weighs as much as this many accepted rules."""


def fit(tasks: Sequence[tuple[Evidence, Bools]], earlier: Arrays | None = None) -> Arrays:
    """Train anew, or refine an `earlier` prior."""
    judged_pairs, judged_rules = [], []
    for evidence, labels in tasks:
        about_pair, weights = evidence["about_pair"] > 0, np.where(labels, 1, related(evidence))
        if about_pair.any():
            judged_pairs.append((pairs.matrix(evidence)[about_pair], labels[about_pair]))
        if (rows := ~about_pair & (weights > NEGLIGIBLE)).any():
            judged_rules.append((forest.matrix(evidence)[rows], labels[rows], weights[rows]))
    if earlier is None:
        # With no verdict on any rule, verdicts on pairs are all that the forest can learn from.
        rules = judged_rules or [(forest.matrix(own), truth, np.ones(len(truth))) for own, truth in tasks]
        return {
            **forest.fit(rules),
            "pairs": pairs.fit(judged_pairs),
            "pair_columns": np.array([*pairs.SIGNS]),
        }
    woods = dict(earlier)
    if found := sum(int(labels.sum()) for _, labels, _ in judged_rules):
        woods = dict(forest.blended(forest.fit(judged_rules), woods, found / (found + EARLIER_RULES)))
    return {
        **woods,
        "pairs": pairs.fit(judged_pairs, _pairs(earlier)),
        "pair_columns": np.array([*pairs.SIGNS]),
    }


def _pairs(arrays: Arrays) -> Floats:
    return pairs.by_name(arrays["pairs"], arrays["pair_columns"].tolist())


def probability(arrays: Arrays, evidence: Evidence) -> Floats:
    matters = pairs.probability(_pairs(arrays), pairs.matrix(evidence))
    about_pair, together = evidence["about_pair"] > 0, related(evidence)
    # Confidence keeps a sensible order among the rules that the forest is not asked about.
    real = 0.1 * evidence["confidence"].astype(float) ** 4
    rows = np.flatnonzero(~about_pair & (together > NEGLIGIBLE))
    real[rows] = forest.score(arrays, evidence, rows)
    # Verdicts on pairs speak only for pairs like theirs: in a log with nesting, and with no constructor.
    informed = ~np.isnan(evidence["nested"]) & (evidence["first_constructs"] == 0)
    supported = PAIR_TO_RULE * matters * evidence["confidence"] ** 2 * (evidence["same_object"] != 0)
    real = np.where(informed, (real + (1 - real) * supported) * matters / (matters + UNLIKELY_PAIR), real)
    # That a constructor is called, or called late, is seldom anybody's rule.
    real *= np.where(evidence["then_constructs"] > 0, CONSTRUCTOR_LAST, 1)
    real *= np.where(column(evidence, "rich") > 0, RICH, 1)
    blunt = np.where(about_pair, matters, together * np.clip(real + FLOOR, FLOOR, 0.995))
    return sigmoid(SHARPNESS * logit(blunt))


def related(evidence: Evidence) -> Floats:
    """The chance that the events belong to one protocol. It keeps real rules from growing as names squared.

    Either they are among few names, or the rule holds well and for few other partners of its trigger.
    """
    same_object, tied = evidence["same_object"] > 0, evidence["adrift"] == 0
    kin = same_object | (tied & (evidence["same_owner"] > 0))
    room = np.where(kin, KIN_NAMES / evidence["owner_names"], STRANGER_NAMES / evidence["names"])
    holds = np.maximum(evidence["held"] ** 8 * (tied | same_object), evidence["lift"].clip(0) ** 2)
    bond = holds * np.minimum(1, 5 / np.exp(evidence["rivals"])) * np.where(kin, 1, STRANGERS)
    # A pair that another miner has picked is related already.
    chance: Floats = np.maximum.reduce([np.minimum(room, 1) ** 2, bond, evidence["about_pair"]], dtype=float)
    return chance


def plausible(evidence: Evidence) -> Floats:
    """What stands if all training is wrong: a real rule is on related events, and mostly holds."""
    weight: Floats = related(evidence) * np.maximum(
        0.03 + evidence["confidence"] ** 4, evidence["about_pair"]
    )
    return weight


def is_sound(arrays: Arrays) -> bool:
    """Whether arrays that came from a file are safe to hand to `probability`."""
    names = {key: arrays.get(key, np.array(0)) for key in ("columns", "pair_columns")}
    return (
        all((one.ndim, one.dtype.kind) == (1, "U") for one in names.values())
        and are_moderate({key: values for key, values in arrays.items() if key not in names})
        and np.shape(arrays.get("pairs", ())) == (2, len(names["pair_columns"]) + 1)
        and trees.is_sound(arrays, len(names["columns"]))
    )
