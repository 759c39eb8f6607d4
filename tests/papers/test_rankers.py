import sys
from functools import cache

import numpy as np
import pytest

from triage.arrays import pack, unpack
from triage.errors import TriageError
from triage.ranking import trees
from triage.ranking.published import rankers
from triage.ranking.published.rankers import ensembles, fusions, scoring
from triage.ranking.published.rankers.lists import Lists, average_precision, best_first
from triage.ranking.published.rankers.names import COLUMNS, FUSIONS, LEARNERS, MEASURES

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def planted(seed, size=80):
    """A task, on a scale of its own, whose true rules are those where M6 + M21 is highest."""
    random = np.random.default_rng(seed)
    raw = random.random((size, len(COLUMNS)))
    merit = raw[:, 5] + raw[:, 20]
    raw *= 10 ** random.uniform(-2, 2)
    raw[0, 13] = np.inf
    return dict(zip(COLUMNS, raw.T, strict=True)), merit > np.quantile(merit, 0.8)


TRAINING = [planted(seed) for seed in range(6)]


@cache
def fitted(name):
    return unpack(pack(rankers.fit(name, TRAINING)))


@pytest.mark.parametrize("name", rankers.NAMES)
def test_the_contract_of_every_ranker(name):
    arrays = fitted(name)
    assert rankers.is_sound(name, arrays)
    evidence, labels = planted(99, 500)
    probability = rankers.probability(name, arrays, evidence)
    assert ((probability > 0) & (probability < 1)).all()
    assert probability.sum() == pytest.approx(labels.sum(), rel=0.25)
    scores = scoring.scores(name, arrays, scoring.matrix(evidence))
    assert (best_first(probability) == best_first(scores)).all()
    backwards = {column: values[::-1] for column, values in evidence.items()}
    assert rankers.probability(name, arrays, backwards)[::-1] == pytest.approx(probability)
    for size in (0, 1, 3):
        alike = rankers.probability(name, arrays, dict.fromkeys(COLUMNS, np.ones(size)))
        assert len(alike) == size
        assert len(set(alike)) <= 1
    if name in LEARNERS:
        # Chance gives 0.2, and either planted measure alone about 0.55.
        assert average_precision(labels[best_first(probability)]) > 0.75


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_repeats_itself_and_copes_with_one_tiny_task(name):
    raw, labels = np.array([[1.0] * 38, [0.0] * 38, [0.0] * 38]), np.array([True, False, False])
    one, again = (scoring.learn(name, [(raw, labels), (raw, labels & False)], seed=3) for _ in range(2))
    assert scoring.is_sound(name, one)
    assert scoring.scores(name, one, raw).tolist() == scoring.scores(name, again, raw).tolist()
    with pytest.raises(TriageError, match="both true and false"):
        scoring.learn(name, [(raw, labels | True)], seed=3)


def test_a_measure_ranks_by_its_own_column_and_goes_by_number_or_name():
    evidence, _ = planted(1)
    probability = rankers.probability("m14", rankers.ready("Odds Ratio"), evidence)
    assert (best_first(probability) == best_first(evidence["M14"])).all()
    assert (len(MEASURES), len(LEARNERS), len(FUSIONS), len(set(rankers.NAMES))) == (38, 8, 5, 51)
    with pytest.raises(TriageError, match=r"no ranker is called 'M39'.*lambdamart"):
        rankers.ready("M39")


def test_the_comb_fusions_by_hand():
    scores = np.array([[0.5, 0, 1], [0, 0, 0], [0.2, 0.2, 0.2]])
    assert fusions.combsum(scores) == pytest.approx([1.5, 0, 0.6])
    assert fusions.combmnz(scores) == pytest.approx([3, 0, 1.8])
    assert fusions.combanz(scores) == pytest.approx([0.75, 0, 0.2])


def test_the_corr_fusions_by_hand():
    # The top lists are rows {0}, {0}, {0, 1, 2} and {3}.
    scores = np.array([[1, 1, 1, 0], [0, 0, 1, 0], [0, 0, 1, 0], [0, 0, 0, 1.0]])
    assert fusions.corra(scores) == pytest.approx([2 / 3, 2 / 3, 2 / 3, 1])
    assert fusions.corrb(scores) == pytest.approx([1 / 3, 0, 0, 1])


def test_trees_as_arrays_score_as_their_libraries_do():
    lightgbm = pytest.importorskip("lightgbm")
    from sklearn.tree import DecisionTreeClassifier

    evidence, labels = planted(0, 300)
    seen, unseen = np.split(scoring.matrix(evidence)[:, :8].astype(np.float32), [200])
    tree = DecisionTreeClassifier(min_samples_leaf=4).fit(seen, labels[:200])
    model = trees.joined([ensembles._from_sklearn(tree.tree_, 0.5)] * 2)
    assert trees.score(model, unseen) == pytest.approx(tree.predict_proba(unseen)[:, 1])
    booster = lightgbm.train({"verbosity": -1, "num_threads": 1}, lightgbm.Dataset(seen, labels[:200]), 5)
    model = trees.joined(
        [ensembles._from_lightgbm(t["tree_structure"]) for t in booster.dump_model()["tree_info"]]
    )
    assert trees.score(model, unseen) == pytest.approx(booster.predict(unseen))


def test_lambdamart_takes_a_list_longer_than_lightgbm_does():
    random = np.random.default_rng(0)
    features = random.random((10_050, 1))
    model = ensembles.lambdamart(Lists.of([(features, features[:, 0] > 0.99)], random), random)
    low, high = trees.score(model, np.array([[0.5], [0.999]]))
    assert low < high


def test_lambdamart_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(TriageError, match=r"rule-triage\[papers\]"):
        rankers.fit("lambdamart", TRAINING)


@pytest.mark.parametrize(
    ("name", "key", "damage"),
    [
        ("mart", "left", np.zeros_like),
        ("mart", "right", lambda right: right + 10**6),
        ("mart", "right", lambda right: right * 0 - 1),
        ("mart", "feature", lambda feature: feature + 38),
        ("mart", "feature", lambda feature: feature.astype(float)),
        ("mart", "roots", lambda roots: roots.repeat(100)),
        ("mart", "roots", lambda roots: roots[:0]),
        ("mart", "threshold", lambda threshold: threshold[1:]),
        ("mart", "value", lambda value: value * np.nan),
        ("ranknet", "layer1", lambda layer: layer[1:]),
        ("ranknet", "layer0", lambda layer: layer * 1e300),
        ("listnet", "layer0", np.ravel),
        ("support", "calibration", lambda pair: pair.astype(str)),
        ("support", "calibration", lambda pair: pair[:1]),
    ],
)
def test_damaged_arrays_are_not_sound(name, key, damage):
    assert not rankers.is_sound(name, fitted(name) | {key: damage(fitted(name)[key])})
    assert not rankers.is_sound(name, {k: array for k, array in fitted(name).items() if k != key})


def test_whatever_passes_the_check_gives_probabilities():
    random = np.random.default_rng(0)
    evidence, _ = planted(0, 20)
    passed = 0
    for name in ["rankboost", "mart", "ranknet"] * 80:
        arrays = {key: array.copy() for key, array in fitted(name).items()}
        key = random.choice(list(arrays))
        arrays[key].flat[random.integers(arrays[key].size)] = random.choice(
            [-2, -1, 0, 1, 37, 38, 500, 10**8]
        )
        with np.errstate(over="ignore"):
            arrays[key] = arrays[key].astype(random.choice([arrays[key].dtype, np.int8, np.float16]))
        if rankers.is_sound(name, arrays):
            passed += 1
            probability = rankers.probability(name, arrays, evidence)
            assert ((probability >= 0) & (probability <= 1)).all()
    assert 20 < passed < 220
