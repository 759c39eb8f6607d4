import csv

import numpy as np
import pytest

from triage.evidence import measures as module
from triage.evidence.measures import count_windows, measures
from triage.mining.units import units
from triage.rules.kinds import ORDER_KINDS
from triage.traces.log import Log, Result


def log_of(traces, names, **columns):
    event = np.array([names.index(name) for trace in traces for name in trace], np.int16)
    starts = np.cumsum([0, *map(len, traces)])
    return Log(names, event, starts, list(map(str, range(len(traces)))), **columns)


def every_rule(names):
    return np.indices((len(ORDER_KINDS), len(names), len(names))).reshape(3, -1)


def random_traces(random, names):
    return [random.choice(names, random.integers(1, 13)).tolist() for _ in range(random.integers(1, 6))]


def test_raw_measures_equal_an_independent_implementation(shared):
    example = shared / "papers/example"
    traces = [part.split() for part in (example / "traces.txt").read_text().split("--") if part.strip()]
    names = sorted({name for trace in traces for name in trace})
    rows = list(csv.DictReader((example / "measures.csv").read_text().splitlines()))
    rules = np.array(
        [[ORDER_KINDS.index(r["kind"]), names.index(r["first"]), names.index(r["then"])] for r in rows]
    )
    found = measures(log_of(traces, names), *rules.T)
    assert list(found) == list(rows[0])[8:]
    for column, values in found.items():
        assert values == pytest.approx([float(row[column]) for row in rows], rel=1e-5, abs=1e-9), column


@pytest.mark.parametrize("seed", range(60))
def test_window_counts_equal_their_definition(seed, monkeypatch):
    random = np.random.default_rng(seed)
    if seed % 2:
        monkeypatch.setattr(module, "_BLOCK", 7)
        monkeypatch.setattr(module, "_LARGEST_TABLE", 0)
    names = list("abcde")[: random.integers(1, 6)]
    traces = random_traces(random, names)
    raised = random.random(sum(map(len, traces))) < (0, 0.2, 0.9)[seed % 3]
    log = log_of(traces, names, result=np.where(raised, Result.THROW, Result.VOID))
    flags = iter(raised)
    kept = [[name for name in trace if not next(flags)] for trace in traces]
    windows = [trace[at : at + 5] for trace in kept if trace for at in range(max(len(trace) - 4, 1))]
    rules = every_rule(names)
    rules = rules[:, random.random(rules.shape[1]) < 0.4]
    counted = count_windows(units(log, "trace"), *rules)
    for row, (kind, first, then) in enumerate(rules.T):
        first, then = names[first], names[then]
        a, b = (then, first) if ORDER_KINDS[kind] in ("precedence", "matched") else (first, then)
        assert [column[row] for column in counted] == [
            len(windows),
            sum(a in w for w in windows),
            sum(b in w for w in windows),
            sum(first in w and then in w[w.index(first) + 1 :] for w in windows),
            sum(a in w and b in w for w in windows),
        ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(30))
def test_measures_are_always_numbers_and_normalising_keeps_their_order(seed):
    random = np.random.default_rng(seed)
    names = list("abcdef")
    log = log_of(random_traces(random, names[: 1 + seed % 5]), names)
    raw, normalised = (measures(log, *every_rule(names), normalised=flag) for flag in (False, True))
    for column, values in raw.items():
        assert not np.isnan(values).any(), column
        finite = values[np.isfinite(values)]
        ordered = normalised[column][np.argsort(values)]
        assert (np.diff(ordered) >= 0).all()
        assert (ordered[0], ordered[-1]) == (0, len(set(finite)) > 1)


def test_a_rule_without_counterexamples_has_infinite_odds():
    log = log_of(["ab", "ab", "c", "b"], list("abc"))
    found = measures(log, np.array([0]), np.array([0]), np.array([1]))
    worked_by_hand = {"M1": 0.5, "M2": 1, "M4": 0.75, "M6": 0.5, "M8": 4 / 3, "M14": np.inf, "M21": 0.75}
    assert {column: found[column][0] for column in worked_by_hand} == pytest.approx(worked_by_hand)


def test_no_rules_give_empty_columns():
    found = measures(log_of(["ab"], list("ab")), *np.zeros((3, 0), int), normalised=True)
    assert [len(column) for column in found.values()] == [0] * 38


def test_windows_slide_over_each_rules_own_scope():
    names = list("ab")
    log = log_of(["aabbba"], names, object=np.array([0, 1, 0, 1, 2, -1]))
    rule = np.array([[0], [0], [1]])
    found = measures(log, *rule.repeat(2, axis=1), np.array([0, 1]))
    per_trace, per_object = (measures(log_of(t, names), *rule) for t in (["aabbba"], ["ab", "ab", "b"]))
    for column, values in found.items():
        assert values.tolist() == [*per_trace[column], *per_object[column]]
