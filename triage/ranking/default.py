"""The default prior. It has three parts, of which the evidence chooses one for each rule.

`weights` judges rules on the calls of a program, `forest` those on other events, and `pairs` a list that
asks only whether the order of two events matters.
"""

from collections.abc import Sequence

import numpy as np

from triage.arrays import Arrays, Evidence, Floats, are_moderate, column
from triage.ranking import forest, intent, pairs, trees, weights
from triage.ranking.weights import Examples, Expected
from triage.scaling import logit, sigmoid

SHARPNESS = 1.2
"""Averaging, over trees or over a posterior, makes log-odds too timid by this factor on held-out tasks."""
FLOOR = 3e-4
KIN_NAMES, STRANGER_NAMES = 40, 12
"""Among so few names, all may belong to one protocol: within one class, and across classes."""
STRANGERS = 0.05
NEGLIGIBLE = 0.003
"""Where events belong together less probably, the forest is not worth asking."""
CONSTRUCTOR_LAST = 0.1
EARLIER_RULES = 50
"""An earlier prior weighs as much as this many accepted rules."""


def fit(tasks: Sequence[Examples], expected: Expected, earlier: Arrays | None = None) -> Arrays:
    """Train anew, or refine an `earlier` prior."""
    on_pairs, on_events, on_calls = [], [], []
    for evidence, labels, counts in tasks:
        about_pair, together = evidence["about_pair"] > 0, np.where(labels, 1, related(evidence))
        if about_pair.any():
            on_pairs.append((pairs.matrix(evidence)[about_pair], labels[about_pair]))
        of_calls, rich = column(evidence, "of_calls") > 0, column(evidence, "rich") > 0
        if (rows := ~about_pair & of_calls & (evidence["same_object"] > 0)).any():
            own = {name: one[rows] for name, one in evidence.items()}
            on_calls.append(Examples(own, labels[rows], counts[rows]))
        # The forest judges plain pairs, and a review of a program's facts has only a few of those.
        if (rows := ~about_pair & ~rich & (together > NEGLIGIBLE)).any() and not (rich & of_calls).any():
            on_events.append((forest.matrix(evidence)[rows], labels[rows], together[rows]))
    if earlier is None:
        # With no verdict on any plain pair, the other verdicts are all that the forest can learn from.
        woods = forest.fit(on_events or [(forest.matrix(one.evidence), *one[1:]) for one in tasks])
    elif found := sum(int(labels.sum()) for _, labels, _ in on_events):
        woods = forest.blended(forest.fit(on_events), earlier, found / (found + EARLIER_RULES))
    else:
        woods = earlier
    weighed = {key: values for key, values in (earlier or {}).items() if key.startswith("weight")}
    return {
        **woods,
        **(weights.fit(on_calls, expected, weighed) if on_calls or weighed else {}),
        "pairs": pairs.fit(on_pairs, _pairs(earlier) if earlier else None),
        "pair_columns": np.array([*pairs.SIGNS]),
    }


def _pairs(arrays: Arrays) -> Floats:
    return pairs.by_name(arrays["pairs"], arrays["pair_columns"].tolist())


def has_only_pairs(evidence: Evidence) -> bool:
    """Whether the candidates are plain responses and precedences, as other miners list them."""
    plain = (column(evidence, "owed") + column(evidence, "needed") > 0) & (column(evidence, "rich") == 0)
    return bool(plain.all())


def probability(arrays: Arrays, evidence: Evidence, only_pairs: bool) -> Floats:
    """Each rule's probability. `only_pairs` is `has_only_pairs` of the review that they belong to."""
    about_pair, together = evidence["about_pair"] > 0, related(evidence)
    on_calls = (column(evidence, "of_calls") > 0) & ~about_pair & ("weights" in arrays)
    # Confidence keeps a sensible order among the rules that the forest is not asked about.
    real = 0.1 * evidence["confidence"].astype(float) ** 4
    rows = np.flatnonzero(~about_pair & (~on_calls | only_pairs) & (together > NEGLIGIBLE))
    real[rows] = forest.score(arrays, evidence, rows)
    # That a constructor is called, or called late, is seldom anybody's rule.
    real *= np.where(evidence["then_constructs"] > 0, CONSTRUCTOR_LAST, 1)
    blunt = together * np.clip(real + FLOOR, FLOOR, 0.995)
    if about_pair.any():
        blunt = np.where(about_pair, pairs.probability(_pairs(arrays), pairs.matrix(evidence)), blunt)
    odds = SHARPNESS * logit(blunt)
    if len(rows := np.flatnonzero(on_calls)):
        kin = np.where(evidence["same_object"][rows] > 0, 1, together[rows])
        weighed = logit(kin * weights.probability(arrays, evidence, rows).clip(1e-5, 0.99))
        # The forest was trained on complete lists of plain pairs, and knows better how few of those are real.
        odds[rows] = (weighed + odds[rows]) / 2 if only_pairs else intent.corrected(weighed, evidence, rows)
    return sigmoid(odds)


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
    keys = (
        ["columns", "pair_columns", "weight_columns"] if "weights" in arrays else ["columns", "pair_columns"]
    )
    names = {key: arrays.get(key, np.array(0)) for key in keys}
    return (
        all((one.ndim, one.dtype.kind) == (1, "U") for one in names.values())
        and are_moderate({key: values for key, values in arrays.items() if key not in names})
        and np.shape(arrays.get("pairs", ())) == (2, len(names["pair_columns"]) + 1)
        and ("weights" not in arrays or weights.is_sound(arrays))
        and trees.is_sound(arrays, len(names["columns"]))
    )
