import math

import numpy as np
import pytest

from triage.stopping.published import RULES
from triage.stopping.state import Estimate, State


def state(verdicts, rest, *, probability=None, target=0.95):
    accepted = np.array(verdicts, bool)
    undecided = np.arange(len(accepted) + rest) >= len(accepted)
    if probability is None:
        probability = np.append(np.where(accepted, 0.9, 0.01), np.full(rest, 0.0001))
    rows = np.arange(len(accepted))
    return State(rows, accepted, int(accepted.sum()), undecided, probability, Estimate(0, 0, 0), target)


@pytest.mark.parametrize("name", RULES)
def test_a_rule_goes_on_while_finds_come_and_stops_long_after_the_last(name):
    likely = np.append(np.full(100, 0.9), np.full(900, 0.01))
    assert not RULES[name](state([], 1000, probability=likely))
    assert not RULES[name](state([1, 1, 1, 0] * 10, 960, probability=likely))
    assert RULES[name](state([1] * 100 + [0] * 600, 300))


def test_fifty_rejections_must_be_in_a_row():
    assert not RULES["rejections"](state([0] * 9 + [1] + [0] * 49, 100))
    assert RULES["rejections"](state([1] + [0] * 50, 100))


@pytest.mark.parametrize(("finds", "needed"), [(10, 146), (100, 56), (200, 6)])
def test_the_knee_needs_less_of_a_bend_the_more_was_found(finds, needed):
    assert not RULES["knee"](state([1] * finds + [0] * (needed - 1), 100))
    assert RULES["knee"](state([1] * finds + [0] * needed, 100))


def test_wallace_counts_an_improbable_find_as_many():
    probability = np.append(np.full(20, 0.9), np.full(980, 0.001))
    assert RULES["wallace"](state([1] * 20 + [0] * 80, 900, probability=probability))
    assert not RULES["wallace"](state([1] * 20 + [0] * 79 + [1], 900, probability=probability))


def test_semi_stops_at_the_target_share_of_its_estimate():
    probability = np.concatenate(
        [np.full(40, 0.95), np.full(100, 0.01), np.full(10, 0.95), np.full(300, 0.01)]
    )
    verdicts = [1] * 40 + [0] * 100
    assert not RULES["semi"](state(verdicts, 310, probability=probability, target=0.9))
    assert RULES["semi"](state(verdicts, 310, probability=probability, target=0.7))


def test_the_hypergeometric_test_equals_its_definition():
    random = np.random.default_rng(0)
    outcomes = []
    for _ in range(150):
        verdicts = random.random(60) < np.linspace(1, -1, 60)
        rest, found = int(random.integers(1, 60)), int(verdicts.sum())
        missed = next(m for m in range(99) if found / (found + m) < 0.9)
        chances = []
        for draws in range(1, 61):
            finds = int(verdicts[-draws:].sum())
            true, urn = missed + finds, rest + draws
            ways = sum(math.comb(true, k) * math.comb(urn - true, draws - k) for k in range(finds + 1))
            chances.append(ways / math.comb(urn, draws))
        outcomes.append(missed > rest or min(chances) < 0.05)
        assert RULES["hypergeometric"](state(verdicts, rest, target=0.9)) == outcomes[-1]
    assert 10 < sum(outcomes) < 120
