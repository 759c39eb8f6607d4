import csv
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from triage.cli import evaluate
from triage.errors import TriageError
from triage.evaluation.corpus import read_corpus
from triage.evaluation.metrics import METRICS, metrics, over_tasks
from triage.papers import findings, protocol
from triage.papers.protocol import FOREST, Results, Trial
from triage.ranking.published.rankers import ensembles, scoring


@pytest.fixture(scope="module")
def read(corpus):
    return read_corpus(corpus)


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    monkeypatch.setattr(ensembles, "TREES", 10)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_metrics_by_hand():
    ranked = np.isin(np.arange(1, 31), [1, 4, 12, 25])
    precision = (1 / 1 + 2 / 4 + 3 / 12 + 4 / 25) / 4
    assert metrics(ranked) == pytest.approx([precision, 2, 2, 3, 3, 4, 12, 25, 25])
    assert over_tasks(np.array([metrics(ranked)] * 2))[:3] == pytest.approx([precision, 4, 4])


def test_no_task_is_ranked_by_a_model_that_saw_its_family(read, monkeypatch):
    family = {raw.tobytes(): number for raw, number in zip(read.measures, read.families, strict=True)}
    ranked = []

    def scores(name, seen, raw, normalised):
        ranked.append(family[raw.tobytes()])
        assert seen == set(read.families) - {ranked[-1]}
        return raw[:, 0]

    monkeypatch.setattr(
        scoring, "learn", lambda name, tasks, *_, **__: {family[x.tobytes()] for x, _ in tasks}
    )
    monkeypatch.setattr(scoring, "scores", scores)
    protocol.run(read, [Trial("mart", 3)], 2, jobs=1)
    assert np.bincount(ranked).tolist() == [4, 2, 2]


def test_ties_fall_at_random(read, monkeypatch):
    monkeypatch.setattr(scoring, "scores", lambda name, model, raw, normalised: np.zeros(len(raw)))
    (values,) = protocol.run(read, [Trial("support", 2)], 5, jobs=1).trials.values()
    assert len(set(values[:, 0, 0])) == 5


def test_results_do_not_depend_on_the_number_of_jobs(read):
    trial = Trial("rankboost", 2)
    alone, together = (protocol.run(read, [trial], 2, jobs=jobs).trials[trial] for jobs in (1, 2))
    assert (alone == together).all()


def test_the_wilcoxon_table_knows_that_less_effort_is_better():
    weak = np.random.default_rng(0).uniform(20, 30, (10, 6, len(METRICS)))
    strong = weak * np.where(np.arange(len(METRICS)) < 5, 1.5, 0.5)
    trials = {Trial("mart", 2): strong, Trial("lift", 2): weak, Trial("phi", 2): weak**2 / strong}
    table = findings.tables(Results(2, trials, np.empty(0)))["wilcoxon"]
    assert {(row[2], *row[4:]) for row in table.rows} == {("lift", 1 / 2**10, 1 / 2**6)}
    assert findings.p_greater(weak[0, 0], weak[0, 0]) == 1


def test_the_command_prints_and_writes_every_table(corpus, tmp_path):
    options = ["--rankers", "default,random-forest,CombSUM,M14", "--repeats", "2", "--jobs", "1"]
    result = CliRunner().invoke(
        evaluate.command, [str(corpus), "-o", str(tmp_path), *options], catch_exceptions=False
    )
    assert result.stdout.startswith("4 tasks, ")
    assert "Gini importance" in result.stdout
    rankers = {row["ranker"]: float(row["MAP"]) for row in rows(tmp_path / "rankers.csv")}
    assert rankers.keys() == {"default", FOREST, "combsum"}
    precisions = [float(row["AP"]) for row in rows(tmp_path / "runs.csv") if row["ranker"] == "combsum"]
    assert (len(precisions), np.mean(precisions)) == (8, pytest.approx(rankers["combsum"], abs=1e-5))
    assert [row["folds"] for row in rows(tmp_path / "folds.csv")] == ["2", "3"]
    assert [row["top measures"] for row in rows(tmp_path / "top.csv")] == ["5", "10", "15", "20", "25", "38"]
    assert sum(float(row["share"]) for row in rows(tmp_path / "importance.csv")) == pytest.approx(1, abs=1e-3)
    plots = {path.stem for path in tmp_path.glob("*.png") if path.read_bytes().startswith(b"\x89PNG")}
    assert plots == {"rankers", "measures", "importance", "folds", "normalisation", "top"}


def test_without_the_extra_the_rest_still_runs(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluate, "find_spec", lambda name: None)
    options = ["-o", str(tmp_path), "--repeats", "1", "--jobs", "1", "--no-variations"]
    result = CliRunner().invoke(evaluate.command, [str(corpus), *options], catch_exceptions=False)
    assert result.stderr.count("rule-triage[papers]") == 2
    assert (len(rows(tmp_path / "rankers.csv")), len(rows(tmp_path / "measures.csv"))) == (13, 38)
    assert not list(tmp_path.glob("*.png"))


def test_too_few_tasks_are_refused(corpus, read, run, tmp_path):
    shutil.copytree(corpus / "suite/pipe", tmp_path / "few/pipe")
    done = run("evaluate", "few")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "few: needs two unrelated tasks" in done.stderr
    with pytest.raises(TriageError, match="4 folds need as many unrelated tasks, and there are 3"):
        protocol.plan(read, [FOREST], 4, variations=False)
