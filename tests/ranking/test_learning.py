from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import triage
from triage.ranking import gaussian
from triage.review.models import model_for
from triage.rules.nesting import callers
from triage.session.contents import About, Contents
from triage.session.ranked import Ranked
from triage.session.settings import Settings
from triage.stopping.estimate import estimate
from triage.traces.log import Log


def test_a_large_log_stops_soon_with_its_rules(services, play):
    path, true = services(count=25)
    with triage.create(None, traces=[path]) as review:
        assert review.progress().candidates > 5000
        assert play(review, true) < 1.3 * len(true)
        assert len(review.accepted()) >= 0.95 * len(true)


def test_a_lower_target_stops_sooner(services, play):
    path, true = services(count=25)
    answers = []
    for target in (0.6, 0.99):
        with triage.create(
            None, traces=[path], target=target, kinds=("response", "precedence", "alternation")
        ) as review:
            answers.append(play(review, true))
            assert len(review.accepted()) >= target * len(true)
    assert answers[0] < answers[1]


def test_unrelated_events_hardly_raise_the_estimate(services):
    estimates = []
    for noise in (0, 100):
        with triage.create(None, traces=[services(noise=noise)[0]]) as review:
            estimates.append(review.progress().remaining)
    assert estimates[1] < 1.5 * estimates[0]


def test_a_log_with_no_real_rule_ends_early(services, play):
    with triage.create(None, traces=[services(count=6)[0]], kinds=("response", "precedence")) as review:
        assert play(review, set()) < review.progress().candidates / 8
        assert "probably none" in review.recommendation()


def test_spelling_does_not_change_the_ranking(services):
    ranked = []
    for spell, verbs in [
        ("Pool{}.{}(int)".format, ("<init>", "getItem", "setItem", "shutDown")),
        ("app.db.pool_{}.{}".format, ("__init__", "get_item", "set_item", "shut_down")),
    ]:
        with triage.create(None, traces=[services(spell=spell, verbs=verbs)[0]]) as review:
            ranked.append(np.sort(review.forecast.probability))
    np.testing.assert_allclose(*ranked)


def model_of(rules, prior):
    return model_for(
        Contents(About(Settings(), triage.Reading()), Ranked(rules, prior), list, list), Settings()
    )


@pytest.fixture
def task(services):
    path, true = services(count=5)
    with triage.create(None, traces=[path], kinds=("response", "precedence")) as review:
        rules = review.contents.rules
        truth = np.array([rules.rule(row) in true for row in range(len(rules))])
        return rules, review.contents.probability, truth


@pytest.mark.parametrize("pool", [4800, 60])
def test_the_learner_recovers_from_a_reversed_prior(task, pool, monkeypatch):
    monkeypatch.setattr(gaussian, "LIKELIEST", pool)
    rules, prior, truth = task
    reversed_prior = np.sort(prior)[::-1][np.argsort(np.argsort(prior))]
    model, rows = model_of(rules, reversed_prior), np.empty(0, int)
    while ((forecast := model.update(rows, truth[rows])).undecided & truth).any():
        rows = np.append(rows, np.where(forecast.undecided, forecast.priority, -1).argmax())
    assert len(rows) < len(rules) / 3


@pytest.mark.parametrize("pool", [4800, 60])
def test_the_state_depends_on_the_answers_alone(task, pool, monkeypatch):
    monkeypatch.setattr(gaussian, "LIKELIEST", pool)
    rules, prior, truth = task
    rows = np.random.default_rng(0).permutation(len(rules))[:300]
    stepwise = model_of(rules, prior).learner
    for count in range(0, 300, 7):
        stepwise.learn(rows[:count], truth[rows[:count]] ^ (np.arange(count) == count - 3))
    at_once = model_of(rules, prior).learner.learn(rows, truth[rows])
    np.testing.assert_allclose(stepwise.learn(rows, truth[rows]), at_once, rtol=1e-5)


@pytest.fixture
def short_epochs(monkeypatch):
    monkeypatch.setattr(gaussian, "FIRST_EPOCH", 32)
    monkeypatch.setattr(gaussian, "EPOCH", 16)


@pytest.mark.parametrize("pool", [4800, 60])
def test_the_state_depends_on_the_answers_alone_across_epochs(task, short_epochs, pool, monkeypatch):
    monkeypatch.setattr(gaussian, "LIKELIEST", pool)
    rules, prior, truth = task
    rows, used = np.argsort(-prior)[:300:3], model_of(rules, prior).learner
    for count, changed in [
        (31, 0),
        (32, 0),
        (33, 0),
        (32, 0),
        (48, 0),
        (49, 48),
        (49, 47),
        (100, 99),
        (3, 0),
    ]:
        verdicts, fresh = truth[rows[:count]] ^ (np.arange(count) == changed), model_of(rules, prior).learner
        np.testing.assert_allclose(*(one.learn(rows[:count], verdicts) for one in (used, fresh)), rtol=1e-5)
        np.testing.assert_allclose(used.held_out(), fresh.held_out(), rtol=1e-5)
        assert used.raised_by(rows[0]) == fresh.raised_by(rows[0])


def test_summarised_answers_teach_nearly_what_exact_ones_do(task, request):
    rules, prior, _ = task
    rows = np.random.default_rng(0).permutation(len(rules))[:209]
    verdicts = (rules.kind[rows] == 0) & (rules.then[rows] % 3 == 0)  # nothing that the prior expects
    exact = model_of(rules, prior).learner.learn(rows, verdicts)
    request.getfixturevalue("short_epochs")
    summarised = model_of(rules, prior).learner.learn(rows, verdicts)
    assert np.abs(summarised - exact).mean() < np.abs(prior - exact).mean() / 4
    assert summarised.sum() == pytest.approx(exact.sum(), rel=0.1)


def test_an_interrupted_update_leaves_nothing_half_learnt(task, monkeypatch):
    rules, prior, truth = task
    rows, learner = np.argsort(-prior)[:20], model_of(rules, prior).learner
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(gaussian.Posterior, "absorb", Mock(side_effect=KeyboardInterrupt))
        learner.learn(rows, truth[rows])
    fresh = model_of(rules, prior).learner
    np.testing.assert_allclose(learner.learn(rows, truth[rows]), fresh.learn(rows, truth[rows]))


def test_leaving_out_the_last_answer_is_as_if_it_was_never_given(task):
    rules, prior, truth = task
    rows = np.argsort(-prior)[:50]
    learner = model_of(rules, prior).learner
    without = learner.learn(rows[:-1], truth[rows[:-1]])[rows[-1]]
    learner.learn(rows, truth[rows] ^ (rows == rows[-1]))
    assert learner.held_out()[-1] == pytest.approx(without, rel=0.05)


def test_reasons_come_from_the_model():
    path = Path(__file__).parents[2] / "sample_traces/ZipFile/traces.csv.gz"
    with triage.create(None, traces=[path]) as review:
        assert "close sounds like an end" in review.reasons(review.candidate("never|close|entries"))
        review.answer("response|entries|close", "accept")
        assert "like 1 rule that you accepted" in review.reasons(review.candidate("response|getEntry|close"))
    with triage.create(None, traces=[path], prior="flat") as review:
        assert [phrase[:5] for phrase in review.reasons(review.next())] == ["holds"]


@pytest.mark.parametrize("mean", [0.02, 0.7, 5, 300])
def test_the_range_covers_rules_that_stand_and_fall_together(mean):
    random = np.random.default_rng(0)
    left = estimate(np.full(10_000, mean / 10_000))
    truths = random.poisson(mean * random.gamma(2, 1 / 2, 20_000))
    assert left.remaining == pytest.approx(mean)
    assert 0.89 < np.mean((left.low <= truths) & (truths <= left.high)) < (0.93 if mean > 100 else 1)


def test_the_range_never_passes_what_is_left():
    assert estimate(np.full(3, 0.99)).high == 3
    assert estimate(np.empty(0)).high == 0


def test_callers_equal_their_definition():
    random = np.random.default_rng(0)
    trace, thread, depth = np.sort(random.integers(5, size=400)), *random.integers(-1, 4, size=(2, 400))
    depth = depth + 1
    expected = [
        max(
            (j for j in range(i) if (trace[j], thread[j]) == (trace[i], thread[i]) and depth[j] < depth[i]),
            default=-1,
        )
        for i in range(400)
    ]
    log = Log(["a"], trace * 0, np.searchsorted(trace, range(6)), [*"abcde"], thread=thread, depth=depth)
    assert callers(log).tolist() == expected


def test_a_call_inside_another_ranks_below_one_beside_it(tmp_path):
    calls = [("Job.alpha", 0), ("Job.beta", 1), ("Job.gamma", 0)]
    rows = [f"{trace},{name},1,{depth},void" for trace in range(9) for name, depth in calls]
    (tmp_path / "log.csv").write_text("\n".join(["trace,event,object,depth,result", *rows]))
    (tmp_path / "list.csv").write_text(
        "kind,first,then,asks\nalternation,Job.alpha,Job.beta,order\nalternation,Job.alpha,Job.gamma,order"
    )
    with triage.create(None, traces=[tmp_path / "log.csv"], candidates=tmp_path / "list.csv") as review:
        nested, beside = review.forecast.probability
        assert nested < beside / 10
        assert "against: beta is called inside alpha" in review.reasons(review.candidate(0))


def test_one_of_several_constructors_is_no_sure_start(tmp_path):
    made = ["Pool.<init>()"] * 12 + ["Pool.<init>(int)"] * 8
    rows = [f"{trace},{name},1" for trace, first in enumerate(made) for name in (first, "Pool.take()")]
    (tmp_path / "log.csv").write_text("\n".join(["trace,event,object", *rows]))
    with triage.create(None, traces=[tmp_path / "log.csv"]) as review:
        assert review.candidate("precedence|Pool.<init>()|Pool.take()").probability < 0.5


def test_rejecting_the_surest_rules_does_not_bring_up_ones_that_never_hold():
    path = Path(__file__).parents[2] / "sample_traces/ZipOutputStream/traces.csv.gz"
    with triage.create(None, traces=[path]) as review:
        review.answer(review.question().members, "reject")
        for _ in range(10):
            assert review.next().satisfied > 0
            review.answer(review.next(), "accept" if review.next().then == "close" else "reject")
