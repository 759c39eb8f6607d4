import math
from functools import cache

import numpy as np
import pytest

from triage.stopping import audit, recheck


@pytest.mark.parametrize(
    ("found", "rest", "true", "size"),
    [(40, 300, 3, 150), (100, 2000, 30, 200), (10, 50, 1, 45), (200, 1000, 150, 60)],
)
def test_the_bound_covers_the_real_recall(found, rest, true, size):
    bound = cache(lambda hits: audit.bound(found, rest, size, hits))
    hits = [int((audit.draw(np.arange(rest), size, seed) < true).sum()) for seed in range(1000)]
    assert np.mean([bound(k).recall <= (found + k) / (found + true) for k in hits]) >= 0.94


def test_the_bound_is_the_most_misses_that_the_sample_does_not_refute():
    rest = 13
    for size in range(rest + 1):
        for hits in range(size + 1):
            ways = {
                true: sum(math.comb(true, k) * math.comb(rest - true, size - k) for k in range(hits + 1))
                for true in range(hits, rest - size + hits + 1)
            }
            most = max(true for true in ways if ways[true] * 20 > math.comb(rest, size))
            assert audit.bound(5, rest, size, hits).missed == most - hits


@pytest.mark.parametrize("target", [0.8, 0.95, 0.99])
@pytest.mark.parametrize(("found", "rest"), [(0, 40), (5, 100), (19, 200), (57, 1000), (400, 500_000)])
def test_the_sample_is_the_smallest_that_can_prove_the_target(found, rest, target):
    size = audit.sample_size(found, rest, target)
    assert audit.bound(found, rest, size, 0).recall >= target > audit.bound(found, rest, size - 1, 0).recall


def test_the_cost_is_most_of_the_rest_when_little_was_found_and_nothing_when_little_is_left():
    assert audit.sample_size(18, 1000, 0.95) in (950, 951)
    assert audit.sample_size(200, 1000, 0.95) < 250
    assert audit.sample_size(200, 10, 0.95) == audit.sample_size(0, 0, 0.95) == 0


def test_a_tenth_is_rechecked_and_the_most_doubted_comes_first():
    accepted = np.arange(30) < 10
    held_out = np.where(accepted, 0.9, 0.05)
    held_out[[3, 7, 20]] = 0.2, 0.1, 0.85
    assert recheck.doubted(accepted, held_out).tolist() == [7, 20, 3]


def test_rejections_get_places_even_when_every_acceptance_is_more_doubted():
    accepted = np.arange(50) < 20
    held_out = np.linspace(0.01, 0.3, 50)
    assert recheck.doubted(accepted, held_out).tolist() == [0, 1, 2, 49, 48]


@pytest.mark.parametrize("verdicts", [[], [1], [0], [1] * 25, [0] * 25])
def test_one_sided_and_short_ledgers_can_be_rechecked(verdicts):
    accepted = np.array(verdicts, bool)
    assert len(recheck.doubted(accepted, np.full(len(accepted), 0.5))) == math.ceil(len(accepted) / 10)
    assert not len(recheck.knee(accepted))


def test_the_knee_recheck_takes_early_rejections_and_late_acceptances():
    accepted = np.array([1, 1, 0, 1, 1, 1, 0, 0, 0, 0, 0, 1, 0, 0], bool)
    assert recheck.knee(accepted).tolist() == [2, 11]
