import math

import numpy as np
import pytest

import triage
from triage.errors import TriageError
from triage.lists.table import Table
from triage.ranking import choose
from triage.ranking.published import strategies


@pytest.fixture(scope="module")
def table(planted):
    documents = planted[0]
    ids = [str(row) for row in range(len(documents))]
    return Table("csv", ids, ids, documents, [""] * len(ids), {})


def play(review, truth, answers):
    asked = []
    while len(asked) < answers and (candidate := review.next()):
        asked.append(candidate.row)
        review.answer(candidate, "accept" if truth[candidate.row] else "reject")
    return asked


@pytest.mark.parametrize("strategy", choose.STRATEGIES)
def test_a_resumed_review_and_an_undo_change_no_question(strategy, table, planted, tmp_path):
    truth, settings = planted[1], {"candidates": table, "strategy": strategy, "keywords": ("t1",)}
    with triage.create(None, **settings) as review:
        expected = play(review, truth, 24)
    with triage.create(tmp_path / "a.triage", **settings) as review:
        asked = play(review, truth, 8)
        play(review, ~truth, 3)
        for _ in range(3):
            review.undo()
        asked += play(review, truth, 6)
    with triage.open(tmp_path / "a.triage") as review:
        assert asked + play(review, truth, 10) == expected


@pytest.mark.parametrize("strategy", ["certainty", "uncertainty", "switch"])
def test_each_strategy_asks_what_its_name_says(strategy, table, planted):
    with triage.create(None, candidates=table, strategy=strategy, learner="svm", keywords=("t1",)) as review:
        play(review, planted[1], 1)
        for _ in range(40):
            state = review.forecast.state
            sure = strategy == "certainty" or (strategy == "switch" and state.found >= strategies.STABLE)
            distance = np.abs(state.probability - (1 if sure else 0.5))
            assert distance[play(review, planted[1], 1)[0]] == pytest.approx(distance[state.undecided].min())
        assert state.found > strategies.STABLE


def test_s_cal_samples_growing_batches_and_then_asks_the_rest(table, planted, monkeypatch):
    monkeypatch.setattr(strategies, "SAMPLE", 3)
    truth = planted[1]
    with triage.create(None, candidates=table, strategy="s-cal", keywords=("t1",)) as review:
        fresh, size = np.ones(len(truth), bool), 1
        fresh[play(review, truth, 1)] = False
        while fresh.any():
            size += math.ceil(size / 10)
            ranked = np.argsort(-review.forecast.probability, kind="stable")
            batch = ranked[fresh[ranked]][:size]
            assert set(play(review, truth, min(3, len(batch)))) <= set(batch)
            fresh[batch] = False
        assert review.progress().answered < 70
        play(review, truth, 30)
        assert review.progress().accepted == truth.sum()


def test_a_keyword_start_prefers_rare_words_and_short_texts():
    documents = ["common words", "common rare and many other words too", "common rare", "common common"]
    assert np.argsort(-strategies.opening(documents, ["RARE common"], 0)).tolist() == [2, 1, 3, 0]


def test_a_random_start_keeps_its_order_until_the_first_find(table, planted):
    truth = planted[1]
    order = np.argsort(-strategies.opening(table.documents, (), 3))
    first = truth[order].argmax() + 1
    with triage.create(None, candidates=table, start="random", seed=3) as review:
        asked = play(review, truth, first + 5)
    assert asked[:first] == order[:first].tolist()
    assert asked[first:] != order[first : first + 5].tolist()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"start": "keywords"}, "needs keywords"),
        ({"keywords": ("absent",)}, "no candidate holds"),
        ({"start": "random", "keywords": ("t1",)}, "takes no keywords"),
        ({"strategy": "best"}, "certainty, uncertainty"),
    ],
)
def test_bad_settings_leave_no_session(settings, cause, table, tmp_path):
    with pytest.raises(TriageError, match=cause):
        triage.create(tmp_path / "a.triage", candidates=table, **settings)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("learner", "strategy"), [("default", "s-cal"), ("svm-undersample", "switch")])
def test_rules_are_reviewed_by_the_same_methods(learner, strategy, saved):
    calls = ["openFile", "read", "closeFile", "lock", "unlock"]
    log = saved("log.csv", "trace,event\n" + "".join(f"{n},{call}\n" for n in range(5) for call in calls))
    with triage.create(None, traces=[log], learner=learner, strategy=strategy, keywords=("close",)) as review:
        assert "closeFile" in review.next().rule.events
        while candidate := review.next():
            review.answer(
                candidate, "accept" if candidate.rule.events == ("openFile", "closeFile") else "reject"
            )
        assert {one.rule.events for one in review.accepted() if not one.premises} == {
            ("openFile", "closeFile")
        }
        assert review.progress().stop
