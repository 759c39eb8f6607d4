import numpy as np
import pytest

import triage
from triage.evaluation.replay import replay
from triage.lists.read import read_labelled
from triage.stopping import screening
from triage.stopping.state import State


def state(accepted, total, probability=None):
    accepted = np.asarray(accepted, bool)
    rows, undecided = np.arange(len(accepted)), np.arange(total) >= len(accepted)
    probability = np.full(total, 0.05) if probability is None else probability
    estimate = screening.estimate(rows, accepted, undecided, probability)
    return State(rows, accepted, int(accepted.sum()), undecided, probability, estimate, 0.95)


@pytest.mark.parametrize("separation", [0, 1, 2, 3], ids="a ranker {} deviations apart".format)
def test_the_interval_and_the_stop_hold_whatever_the_ranker(separation):
    random, covered, met = np.random.default_rng(separation), [], []
    for _ in range(10):
        truth = np.arange(1000) < 60
        truth = truth[np.argsort(-random.normal(separation * truth))]
        for asked in range(0, 1001, 20):
            now = state(truth[:asked], 1000)
            assert 0 <= now.estimate.low <= now.estimate.remaining <= now.estimate.high <= 1000 - asked
            covered.append(now.estimate.low <= 60 - now.found <= now.estimate.high)
            if screening.enough(now):
                break
        met.append(now.found >= 57)
        assert separation < 3 or asked < 700
    assert np.mean(covered) > 0.8
    assert sum(met) >= 9


@pytest.mark.parametrize("accepted", [[0] * 900, [1] + [0] * 100, [0] * 300 + [1] * 3 + [0] * 50])
def test_a_dry_run_after_few_finds_is_no_reason_to_stop(accepted):
    assert not screening.enough(state(accepted, 1000))


@pytest.mark.parametrize(("asked", "passed_over"), [(0.01, 0.1), (0.45, 0.8)])
def test_likely_candidates_that_were_passed_over_hold_the_stop_back(asked, passed_over):
    accepted, probability = [1] * 40 + [0] * 500, np.full(1000, asked)
    assert screening.enough(state(accepted, 1000, probability))
    probability[-30:] = passed_over
    assert not screening.enough(state(accepted, 1000, probability))


def test_a_real_review_beats_asreviews_count_and_stops_with_the_target_met(shared):
    table, truth = read_labelled(shared / "corpus/screening/Bannach-Brown/candidates.csv.gz")
    with triage.create(None, candidates=table) as review:
        played = replay(review, truth)
    assert played.answers_for(0.95) < 1058 / 1.2
    assert played.met(played.stops["default"])
    assert played.stops["default"] < 0.7 * len(truth)
