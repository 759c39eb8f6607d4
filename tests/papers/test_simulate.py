import json

import numpy as np
import pytest
from click.testing import CliRunner

import triage
from triage.arrays import unpack
from triage.cli import simulate
from triage.evaluation import cases, summary, training
from triage.evaluation.corpus import read_corpus
from triage.evaluation.replay import Replay, replay
from triage.evaluation.tasks import read_labels
from triage.papers.examples import examples
from triage.ranking.published import rankers
from triage.stopping.published import RULES


@pytest.fixture
def task(corpus):
    return corpus / "suite/pipe"


def simulated(*arguments):
    result = CliRunner().invoke(simulate.command, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_simulation_is_the_review_that_a_person_would_have(task, tmp_path):
    (played,) = simulated(task)
    true, found, stops = read_labels(task / "labels.csv"), [0], []
    with triage.create(
        tmp_path / "s", traces=[task / "traces.csv"], kinds=("response", "precedence")
    ) as review:
        for _ in played["found"][1:]:
            candidate = review.next()
            review.answer(candidate, "accept" if candidate.rule in true else "reject")
            found.append(len(review.accepted()))
            stops.append(review.progress().stop)
    assert played["found"] == found
    assert played["stops"]["default"]["answers"] == stops.index(True) + 1
    assert played["answers"]["100%"] == found.index(len(true))


def test_traces_with_a_labels_file_are_a_task(task):
    (folder,), (files,) = simulated(task), simulated(task / "traces.csv", "--labels", task / "labels.csv")
    assert files | {"task": "pipe"} == folder


def test_kinds_narrow_the_candidates_and_what_is_lost_is_said(task, run):
    done = run("simulate", task, "--kinds", "response")
    assert "leaves out 7 true rules" in done.stderr
    assert done.stdout.startswith("Recall\n100% |")
    assert "1 of 1" in done.stdout


def test_rules_compared_on_one_ledger_stop_where_each_stops_alone(task):
    (together,) = simulated(task, "--compare-stops", "--target", 0.8)
    assert list(together["stops"]) == ["default", *RULES]
    assert len({stop["answers"] for stop in together["stops"].values()}) > 2
    for name in RULES:
        (alone,) = simulated(task, "--stop-rule", name, "--target", 0.8)
        assert alone["stops"] == {name: together["stops"][name]}


def test_flipped_answers_are_counted_and_the_recheck_beats_chance(task):
    plays = simulated(task, "--flip", 0.1, "--repeats", 12)
    asked, slips = (
        np.array(
            [
                [
                    (one["asked"], one["wrongly_accepted"] + one["wrongly_rejected"])
                    for one in play["rechecks"].values()
                ]
                for play in plays
            ]
        )
        .sum(axis=0)
        .T
    )
    assert 0.05 < slips[-1] / asked[-1] < 0.2
    assert slips[0] / asked[0] > 0.4
    assert plays[3]["found"] == simulated(task, "--flip", 0.1, "--seed", 3)[0]["found"]


def test_a_reviewer_who_is_always_wrong_slips_on_every_answer(task):
    review, truth = cases.case_at(task).begin()
    everything = replay(review, truth, flip=1).rechecks["everything"]
    assert everything.asked == everything.wrongly_accepted + everything.wrongly_rejected > 0


@pytest.mark.parametrize("ranker", ["M2", "corra", "adarank"])
def test_a_ranker_by_name_changes_the_order(task, ranker):
    assert simulated(task, "--ranker", ranker)[0]["found"] != simulated(task)[0]["found"]


def test_training_leaves_out_the_tasks_own_family(corpus, monkeypatch):
    seen, train = [], training.train
    monkeypatch.setattr(
        training, "train", lambda tasks, ranker: seen.append([t.name for t in tasks]) or train(tasks, ranker)
    )
    simulated(corpus / "suite/file-old", corpus / "suite/pipe", "--train-on", corpus)
    assert seen == [["pipe", "socket"], ["file-new", "file-old", "socket"]]


@pytest.mark.parametrize("options", [[], ["--learner", "svm", "--strategy", "switch", "--keywords", "leak"]])
def test_a_table_is_simulated_from_its_label_column(tmp_path, options):
    rows = [
        f"{n},item {n},{'leak of memory' if n % 20 == 7 else 'style of code'},{int(n % 20 == 7)}"
        for n in range(100)
    ]
    (tmp_path / "candidates.csv").write_text("\n".join(["id,title,text,label", *rows]))
    (played,) = simulated(tmp_path, *options)
    assert (played["candidates"], played["true"]) == (100, 5)
    assert played["answers"]["100%"] - played["found"].index(1) < 20


def test_a_task_with_no_true_rule_ends_at_the_stop(task, tmp_path):
    (tmp_path / "none.csv").write_text("kind,first,then,label\nresponse,open,read,0\nresponse,read,open,0\n")
    (played,) = simulated(task / "traces.csv", "--labels", tmp_path / "none.csv", "--compare-stops")
    assert (played["true"], played["answers"]["95%"], played["stops"]["knee"]["met"]) == (0, 0, True)


@pytest.mark.parametrize("rows", ["", "response,,close,1\n", "response,lock,unlock,1\n"])
def test_labels_of_other_traces_are_refused(task, tmp_path, rows):
    (tmp_path / "other.csv").write_text(f"kind,first,then,label\n{rows}")
    with pytest.raises(triage.TriageError, match=r"other\.csv"):
        simulated(task / "traces.csv", "--labels", tmp_path / "other.csv")


def test_the_curve_and_the_totals():
    played = Replay(9, 4, 0.5, [0, 2, 2, 3, 3], {"default": 2}, {})
    lines = summary.curve(played).splitlines()
    assert lines[1:7] == [
        "100% |",
        " 90% |",
        " 80% |" + " " * 47 + "." * 17,
        *lines[4:6],
        " 50% |" + " " * 15 + "#" * 49,
    ]
    assert lines[-2].index("^") == 5 + 32
    assert summary.answers_needed([("a", played), ("b", played)]).rows[-1] == ["total", 18, 8, 2, *[None] * 4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["traces.csv"], "give the traces and --labels"),
        ([".."], "not a labelled task"),
        ([".", "--flip", "nan"], "from 0 to 1"),
        ([".", "--stop-rule", "elbow"], "hypergeometric"),
        ([".", "--train-on", "."], "unrelated to pipe"),
        (["traces.csv", "--labels", "traces.csv"], "traces.csv"),
    ],
)
def test_bad_input_gets_one_line(task, run, arguments, message):
    done = run("simulate", *arguments, cwd=task)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_rebuilt_examples_train_the_ranker_that_the_tasks_would(corpus, tmp_path, monkeypatch):
    read = read_corpus(corpus)
    monkeypatch.setattr(rankers, "EXAMPLES", tmp_path / "examples.npz")
    rankers.EXAMPLES.write_bytes(examples(read))
    trained = unpack(training.train(read.tasks, "M21").to_bytes())
    assert rankers.ready("M21")["calibration"] == pytest.approx(trained["calibration"])
