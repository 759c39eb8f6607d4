import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import triage
from triage.arrays import pack, unpack
from triage.evaluation.tasks import read_labels, task_folders
from triage.ranking.prior import resolve, shipped

SAMPLES = Path(__file__).parents[2] / "sample_traces"


def test_a_trained_prior_ranks_another_api(run, tmp_path):
    done = run("train", SAMPLES / "BufferedReader", SAMPLES / "FileOutputStream", "-o", "own.prior")
    assert done.returncode == 0, done.stderr
    traces = [SAMPLES / "ZipFile/traces.csv.gz"]
    with triage.create(
        None, traces=traces, prior=tmp_path / "own.prior", kinds=("response", "precedence")
    ) as review:
        best = [review.candidate(row).rule for row in review.search()[:5]]
    assert set(best) <= set(read_labels(SAMPLES / "ZipFile/labels.csv"))


def test_finished_sessions_teach_the_next_review(services, play, tmp_path):
    # This team wants no response rules, which the shipped prior cannot know.
    def review_of(path, seed, prior):
        log, true = services(count=8, seed=seed)
        wanted = {rule for rule in true if rule.kind == "precedence"}
        with triage.create(
            path, traces=[log], prior=prior, kinds=("response", "precedence", "alternation")
        ) as review:
            rules, probability = review.contents.rules, review.forecast.probability
            play(review, wanted)
        return np.mean([probability[row] for row in range(len(rules)) if rules.rule(row) in true - wanted])

    before = review_of(tmp_path / "first.triage", 0, None)
    assert review_of(None, 1, triage.train([tmp_path / "first.triage"])) < 0.75 * before


def test_train_replaces_only_a_prior(run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    done = run("train", SAMPLES / "ZipFile", "-o", "notes.txt")
    assert (done.returncode, (tmp_path / "notes.txt").read_text()) == (2, "mine")


def test_a_task_with_labels_and_legal_uses_counts_once(tmp_path):
    for name in ("labels.csv", "legal.csv.gz"):
        (tmp_path / name).touch()
    assert task_folders(tmp_path, "legal.csv.gz") == [tmp_path]


def test_a_session_without_answers_trains_nothing(services, tmp_path):
    triage.create(tmp_path / "new.triage", traces=[services()[0]]).close()
    with pytest.raises(triage.TriageError, match="nothing to train on"):
        triage.train([tmp_path / "new.triage"])


@pytest.mark.parametrize("version", [1, 2])
def test_a_prior_of_each_format_ranks_as_it_did(version, tmp_path):
    stored = Path(__file__).with_name(f"version-{version}.prior")
    with triage.open(shutil.copy(stored.parents[1] / f"review/version-{version}.triage", tmp_path)) as review:
        probability = resolve(stored).probability(review.contents.rules.evidence)
    np.testing.assert_allclose(probability, json.loads(stored.with_suffix(".json").read_text()), atol=1e-5)


def changed(**arrays):
    return pack(unpack(shipped().to_bytes()) | arrays)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b"", "not a prior"),
        (lambda: shipped().to_bytes()[:5000], "not a prior"),
        (lambda: b"cos\nsystem\n(S'exit 1'\ntR.", "not a prior"),
        (lambda: changed(format=np.array(3)), "newer"),
        (lambda: changed(left=np.zeros_like(shipped().arrays["left"])), "damaged"),
        (lambda: changed(pairs=np.zeros(3)), "damaged"),
    ],
)
def test_a_bad_prior_is_refused_by_name(make, message, tmp_path):
    (tmp_path / "bad.prior").write_bytes(make())
    with pytest.raises(triage.TriageError, match=f"bad.prior.*{message}"):
        resolve(tmp_path / "bad.prior")
