import csv
import random
from itertools import permutations

import numpy as np
import pytest

from tests.counting import definitions
from tests.papers.test_measures import log_of
from triage.errors import TriageError
from triage.mining import propose
from triage.mining.counts import PAIR_KINDS, count
from triage.mining.sample import sample
from triage.mining.tally import tally, tally_log
from triage.traces.log import Log, Result, Unseen
from triage.traces.reading import Reading


def pairs_of(found):
    return set(zip(found.first.tolist(), found.then.tolist(), strict=True))


def protocols(names, traces, uses, seed=0):
    """Name 2k is always followed, a little later, by name 2k + 1."""
    rng = np.random.default_rng(seed)
    opened = rng.integers(names // 2, size=(traces, uses)) * 2
    time = rng.random((traces, uses)) * uses
    order = np.argsort(np.hstack([time, time + 3 * rng.random((traces, uses))]))
    event = np.take_along_axis(np.hstack([opened, opened + 1]), order, 1).ravel().astype(np.int32)
    starts = np.arange(traces + 1) * 2 * uses
    return Log([f"e{n:05}" for n in range(names)], event, starts, [f"t{n}" for n in range(traces)])


def planted(log):
    return {(int(name), int(name) + 1) for name in set(log.event) if name % 2 == 0}


@pytest.mark.parametrize("seed", range(24))
def test_a_small_log_gets_every_pair_that_shares_a_trace(seed, monkeypatch):
    monkeypatch.setattr("triage.mining.probes.BATCH", 10 if seed & 8 else 1000)
    log = definitions.random_log(seed, names=60 if seed % 3 else 6)
    units = definitions.units_of(log, "trace")
    expected = {pair for unit in units for pair in permutations({name for name, _ in unit}, 2)}
    for min_confidence in (None, 0, 0.9):
        found = tally_log(log, min_confidence=min_confidence)
        assert list(zip(found.first.tolist(), found.then.tolist(), strict=True)) == sorted(expected)
        assert found.left_out == ""


@pytest.mark.parametrize("seed", range(40))
def test_screening_loses_no_rule_that_reaches_the_confidence(seed, monkeypatch):
    monkeypatch.setattr(propose, "CHEAP", 0)
    log = definitions.random_log(seed, names=7, traces=150, longest=4 + seed)
    every = np.array(list(permutations(range(7), 2)))
    counts = count(log, "trace", *every.T)
    kinds = [counts.kinds[kind] for kind in PAIR_KINDS[:3]]
    best = np.max([kind.satisfied / np.maximum(kind.support, 1) for kind in kinds], axis=0)
    # A confidence that some rule has exactly is where an error of rounding would show.
    for min_confidence in [1, *np.sort(best[best > 0])[::-4][:4]]:
        reaching = set(map(tuple, every[best >= min_confidence].tolist()))
        assert reaching <= pairs_of(tally_log(log, min_confidence=min_confidence))


def test_screening_is_not_misled_by_a_log_that_starts_badly(monkeypatch):
    monkeypatch.setattr(propose, "CHEAP", 0)
    traces = [[0]] * 100 + [[0, 1]] * 900 + [[1]] * 5000
    log = Log(["a", "b"], np.concatenate(traces), np.cumsum([0, *map(len, traces)]), ["t"] * len(traces))
    assert (0, 1) in pairs_of(tally_log(log, min_confidence=0.9))
    assert not pairs_of(tally_log(log, min_confidence=0.91))


def test_screening_spares_most_of_the_counting(monkeypatch):
    monkeypatch.setattr(propose, "CHEAP", 0)
    log = protocols(names=60, traces=2000, uses=5)
    assert pairs_of(tally_log(log, min_confidence=0.9)) == {
        p for a, b in planted(log) for p in [(a, b), (b, a)]
    }


@pytest.mark.parametrize("shape", [(200, 500, 10), (200, 1, 5000), (2000, 500, 20)])
@pytest.mark.parametrize("limit", ["PAIRS", "WORK"])
def test_past_a_budget_the_real_pairs_stay_and_the_rest_is_reported(shape, limit, monkeypatch):
    log = protocols(*shape)
    monkeypatch.setattr(propose, limit, 5 * shape[0] if limit == "PAIRS" else 0)
    monkeypatch.setattr(propose, "WORK_PER_EVENT", 35)
    found, everything = tally_log(log), tally_log(log, min_confidence=0)
    assert planted(log) <= pairs_of(found) < pairs_of(everything)
    assert f"{len(found.first) // 2:,} pairs" in found.left_out
    assert "--min-confidence" in found.left_out
    assert everything.left_out == ""


def test_too_many_confident_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(propose, "MOST_PAIRS", 100)
    monkeypatch.setattr(propose, "CHEAP", 0)
    with pytest.raises(TriageError, match=r"more than 100 pairs .* 0\.9"):
        tally_log(protocols(names=40, traces=1, uses=2000), min_confidence=0.9)


def test_given_pairs_may_name_events_that_never_occur():
    found = tally_log(
        protocols(names=2, traces=3, uses=1), pairs=iter([("e00000", "a"), ("e00000", "e00001")])
    )
    assert found.names == found.sample.names == ["a", "e00000", "e00001"]
    assert (found.first.tolist(), found.then.tolist()) == ([0, 1, 1, 2], [1, 0, 2, 1])
    response = found.counts["trace"].kinds["response"]
    assert (response.support.tolist(), response.satisfied.tolist()) == ([0, 3, 3, 3], [0, 0, 3, 0])


@pytest.mark.parametrize("min_confidence", [None, 0.5])
def test_a_log_of_calls_that_all_raised_has_no_pairs(min_confidence):
    log = Log(
        ["a", "b"], np.arange(2), np.array([0, 2]), ["t"], np.zeros(2, int), result=np.full(2, Result.THROW)
    )
    found = tally_log(log, min_confidence=min_confidence)
    assert (len(found.first), found.counts["object"].total) == (0, 0)


def test_a_sample_has_whole_traces_and_the_rare_names():
    log = protocols(names=20, traces=5000, uses=3)
    log.event[12345] = 20
    log.names.append("rare")
    part = sample(log, 600)
    assert len(part) == 600
    assert set(part.event) == set(log.event)
    numbers = [int(name[1:]) for name in part.trace_names]
    assert np.array_equal(part.event, log.event.reshape(-1, 6)[numbers].ravel())
    assert np.histogram(numbers, 4, (0, 5000))[0].min() > 15


def test_a_trace_cut_for_the_sample_breaks_no_response():
    log = protocols(names=200, traces=1, uses=2000)
    part = sample(log, 400)
    assert np.array_equal(part.event, log.event[:100])
    assert (part.unseen == Unseen.END).all()


def test_the_defaults_leave_nothing_out_of_the_corpus(shared):
    for traces in shared.glob("corpus/inspected/*/traces.csv.gz"):
        found = tally([traces], Reading())
        assert found.left_out == ""
        assert len(found.sample) == found.summary.events
        with traces.with_name("labels.csv").open() as file:
            true = [(row["first"], row["then"]) for row in csv.DictReader(file) if row["label"] == "1"]
        labelled = tally_log(found.sample, pairs=true)
        assert in_order(labelled) <= in_order(found)


def in_order(found):
    rows = np.flatnonzero(found.counts["trace"].ordered)
    return {(found.names[found.first[row]], found.names[found.then[row]]) for row in rows}


def test_past_the_budget_a_class_keeps_its_pairs_and_so_do_strangers_that_go_together(monkeypatch):
    chance = random.Random(0)
    uses = [[f"C{n}.open", f"C{n}.close"] for n in range(60)]
    traces = [
        [call for use in chance.sample(uses, 8) for call in use[: 1 + (chance.random() < 0.3)]]
        + ["A.ask", "B.reply"] * (number % 9 == 0)
        for number in range(900)
    ]
    monkeypatch.setattr(propose, "WORK", 0)
    monkeypatch.setattr(propose, "WORK_PER_EVENT", 8)
    names = sorted({call for trace in traces for call in trace})
    found = tally_log(log_of(traces, names))
    assert found.left_out and len(found.first) < 4000
    kept = {(names[first], names[then]) for first, then in pairs_of(found)}
    assert {("A.ask", "B.reply"), *map(tuple, uses)} <= kept


def test_a_sample_of_a_large_log_misses_no_rare_pair(monkeypatch):
    log = protocols(400, traces=4000, uses=5)
    names = [*log.names, "rare", "rare end"]
    log.event[log.starts[1234] : log.starts[1234] + 2] = [400, 401]
    log = Log(names, log.event, log.starts, log.trace_names)
    for name, value in {"PROBED_EVENTS": 8000, "FEW_TRACES": 4, "WORK": 100_000}.items():
        monkeypatch.setattr(propose, name, value)
    assert len(propose._enough_to_probe(log, 100_000)) < len(log) / 3
    found = tally_log(log)
    assert planted(log) <= pairs_of(found) and found.left_out
