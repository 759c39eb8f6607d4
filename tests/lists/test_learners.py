import numpy as np
import pytest

from triage import progress
from triage.errors import TriageError
from triage.ranking import choose, features, text


def make(name, documents, numbers=None, prior=None, seed=0):
    return choose.learner(name, documents=documents, numbers=numbers or {}, prior=prior, seed=seed)


def answers_to_find_all(learner, truth):
    rows = np.array([truth.argmax()])
    while truth[rows].sum() < truth.sum():
        probability = learner.learn(rows, truth[rows])
        probability[rows] = -1
        rows = np.append(rows, probability.argmax())
    return len(rows)


@pytest.fixture(params=[(1024, 256), (16, 8)], ids=["one epoch", "several epochs"])
def epoch(request, monkeypatch):
    monkeypatch.setattr(text, "FIRST_EPOCH", request.param[0])
    monkeypatch.setattr(text, "EPOCH", request.param[1])


@pytest.mark.parametrize("name", choose.LEARNERS)
def test_every_learner_finds_planted_words(name, planted):
    documents, truth = planted
    assert answers_to_find_all(make(name, documents), truth) < 100


@pytest.mark.parametrize("name", choose.LEARNERS)
def test_every_learner_uses_the_numbers(name, planted):
    truth = planted[1]
    size = np.exp(np.random.default_rng(0).normal(8 * truth))
    assert answers_to_find_all(make(name, [""] * len(truth), {"size": size}), truth) < 60


def test_the_default_finds_a_band_in_the_middle_of_a_column():
    size = np.random.default_rng(0).permutation(400).astype(float)
    assert answers_to_find_all(make("default", ["row"] * 400, {"size": size}), abs(size - 200) < 15) < 80


def test_idle_numbers_lose_their_say(planted):
    documents, truth = planted
    idle = {"year": np.random.default_rng(1).random(len(truth))}
    rows = np.arange(200)
    with_them, without = (
        make("default", documents, numbers).learn(rows, truth[rows]) for numbers in (idle, {})
    )
    assert np.corrcoef(with_them, without)[0, 1] > 0.99


@pytest.mark.parametrize("name", choose.LEARNERS)
def test_the_result_depends_on_the_answers_alone(name, planted, epoch):
    documents, truth = planted
    numbers = {"size": np.arange(300.0) % 7}
    used, rows = make(name, documents, numbers), np.arange(50)
    for count in (0, 1, 15, 16, 17, 16, 40, 33, 32, 50, 3, 0, 34):
        verdicts = truth[:count] ^ (rows[:count] == count - 2)
        fresh = make(name, documents, numbers)
        np.testing.assert_allclose(
            used.learn(rows[:count], verdicts), fresh.learn(rows[:count], verdicts), atol=1e-5
        )
        np.testing.assert_allclose(used.held_out(), fresh.held_out(), atol=1e-5)


def test_held_out_is_close_to_leaving_the_answer_out(planted):
    documents, truth = planted
    learner, rows = make("default", documents), np.arange(80)
    left_out = [learner.learn(rows[rows != row], truth[:80][rows != row])[row] for row in rows]
    seen = learner.learn(rows, truth[rows])[rows]
    assert np.abs(learner.held_out() - left_out).mean() < np.abs(seen - left_out).mean() / 3


def test_earlier_epochs_are_remembered(planted, epoch):
    documents, truth = planted
    rows = np.argsort(~truth[:200], kind="stable")  # every find comes early
    probability = make("default", documents).learn(rows, truth[rows])[200:]
    assert np.median(probability[truth[200:]]) > np.quantile(probability[~truth[200:]], 0.9)


@pytest.mark.parametrize("name", choose.LEARNERS)
@pytest.mark.parametrize("documents", [[], ["alone"], ["", ""], ["no", "shared", "word \ud800"]])
def test_bare_lists_can_be_answered_to_the_end(name, documents):
    learner = make(name, documents, {"empty": np.full(len(documents), np.nan)})
    for count in range(len(documents) + 1):
        probability = learner.learn(np.arange(count), np.arange(count) == 0)
        assert len(probability) == len(documents)
        assert ((probability > 0) & (probability < 1)).all()


@pytest.mark.parametrize("name", choose.LEARNERS)
def test_before_any_answer_the_prior_ranks_or_else_the_seed(name, planted):
    none = np.zeros(0, int), np.zeros(0, bool)
    documents, truth = planted
    assert truth[make(name, documents, prior=0.1 + 0.5 * truth).learn(*none).argmax()]
    assert len({make(name, documents, seed=seed).learn(*none).argmax() for seed in range(3)}) == 3


@pytest.mark.parametrize(
    ("one", "other"),
    [("closeStream", "close_stream"), ("Depressed", "depression"), ("抑郁模型", "动物模型研究")],
)
def test_words_match_across_spellings(one, other):
    rows = features.words([one, other, "else"]).toarray()
    assert rows[0] @ rows[1] == pytest.approx(1)
    assert not rows[2].any()


def test_an_unknown_learner_is_refused():
    with pytest.raises(TriageError, match="choose from default, svm"):
        make("forest", ["a"])


def test_probabilities_follow_the_latest_rate_of_finds():
    documents = [f"same words w{row % 50}" for row in range(400)]
    accepted = np.arange(300) < 100
    assert make("default", documents).learn(np.arange(300), accepted)[300:].mean() < 0.03


def test_an_interrupted_update_leaves_no_trace(planted, monkeypatch):
    monkeypatch.setattr(text, "FIRST_EPOCH", 16)
    monkeypatch.setattr(text, "EPOCH", 16)
    documents, truth = planted
    learner, rows = make("default", documents), np.arange(300)

    def interrupt(step, share):
        if share:
            raise KeyboardInterrupt

    token = progress.watcher.set(interrupt)
    with pytest.raises(KeyboardInterrupt):
        learner.learn(rows, truth)
    progress.watcher.reset(token)
    np.testing.assert_allclose(learner.learn(rows, truth), make("default", documents).learn(rows, truth))
