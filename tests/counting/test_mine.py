"""The `mine` command, and its agreement with other miners."""

import csv
import io

import numpy as np
import pytest
from click.testing import CliRunner

from triage.cli.mine import command
from triage.io.spreadsheet import unguard
from triage.mining.counts import PAIR_KINDS
from triage.mining.tally import tally
from triage.ranking.prior import resolve
from triage.traces.reading import Reading

ORACLES = ["osx-login", "two-phase-commit", "alternating", "stackar", "reviewing"]


def mine(*arguments):
    return CliRunner().invoke(command, [*map(str, arguments)], catch_exceptions=False)


def rows(*arguments):
    result = mine(*arguments, "--format", "csv")
    assert result.exit_code == 0, result.stderr
    return {rule(row): row for row in csv.DictReader(io.StringIO(result.stdout))}


def rule(row):
    return row["kind"], unguard(row["first"]), unguard(row["then"])


def table(path, delimiter="\t"):
    with path.open(newline="") as file:
        return {rule(row): row for row in csv.DictReader(file, delimiter=delimiter)}


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "files.txt"
    path.write_text("open\nread\nread\nclose\n--\n" * 9 + "open\nread\n")
    return path


@pytest.mark.parametrize("name", ORACLES)
def test_the_rules_without_exception_are_those_of_texada(shared, name):
    found = rows(shared / f"oracle/{name}.txt", "--min-confidence", 1, "--kinds", ",".join(PAIR_KINDS))
    expected = table(shared / f"oracle/{name}.expected.tsv")
    assert found.keys() == expected.keys()
    for key, row in expected.items():
        assert key[0] == "alternation" or found[key]["support"] == row["synoptic_support"]


@pytest.mark.parametrize("name", ORACLES)
def test_counts_by_trace_are_those_of_pm4py(shared, name):
    expected = table(shared / f"oracle/{name}.all-pairs.tsv")
    found = tally([shared / f"oracle/{name}.txt"], Reading(), pairs=[key[1:] for key in expected])
    at = {
        (found.names[a], found.names[b]): row
        for row, (a, b) in enumerate(zip(found.first, found.then, strict=True))
    }
    for (kind, *pair), row in expected.items():
        counts, pair = found.counts["trace"].kinds[kind], at[tuple(pair)]
        assert counts.triggered[pair] == int(row["pm4py_activated_traces"])
        assert counts.held[pair] == int(row["pm4py_satisfied_traces"])
        if kind == "response":
            assert counts.support[pair] == int(row["texada_support_potential"])
            assert counts.satisfied[pair] == int(row["texada_support"])


def test_the_printed_measures_are_those_of_the_paper(shared):
    found = rows(shared / "papers/example/traces.txt", "--measures", "--min-confidence", 0)
    for key, row in table(shared / "papers/example/measures.csv", ",").items():
        for column in (f"M{number}" for number in range(1, 39)):
            assert float(found[key][column]) == pytest.approx(float(row[column]), rel=1e-5, abs=1e-6)


def test_csv_has_the_counts_best_first(log):
    found = rows(log)
    closing = found["response", "read", "close"]
    assert list(closing)[:7] == ["kind", "first", "then", "scope", "probability", "support", "confidence"]
    assert (closing["scope"], closing["support"], float(closing["confidence"])) == ("trace", "19", 18 / 19)
    probability = [float(row["probability"]) for row in found.values()]
    assert probability == sorted(probability, reverse=True)
    assert probability[0] > probability[-1]


def test_kinds_and_confidence_choose_the_rules(log):
    found = rows(log, "--kinds", "Response, alternation", "--min-confidence", 0.94)
    assert set(found) == {
        ("response", "open", "read"),
        ("response", "read", "close"),
        ("alternation", "open", "close"),
    }


def test_a_rule_on_objects_is_counted_on_objects(tmp_path):
    lines = "t,open,a\nt,open,b\nt,close,a\nt,open,c\nt,close,c\n"
    (tmp_path / "log.csv").write_text(f"trace,event,object\n{lines}")
    closing = rows(tmp_path / "log.csv")["response", "open", "close"]
    assert (closing["scope"], closing["support"], float(closing["confidence"])) == ("object", "3", 2 / 3)


def test_the_table_reads_as_english_and_never_rounds_up_to_certainty(tmp_path):
    (tmp_path / "log.txt").write_text("lock\nunlock\n--\n" * 9999 + "lock\n")
    result = mine(tmp_path / "log.txt")
    assert "Read 10,000 traces" in result.stderr
    assert " 99.9%     10,000  Every lock is later followed by unlock, in the same trace\n" in result.stdout
    assert "100.0%      9,999  lock must come before any unlock, in the same trace\n" in result.stdout


def test_names_stay_text(tmp_path):
    (tmp_path / "log.csv").write_text('trace,event\nt,=1+1\nt,"\x1b[2J,é"\n', encoding="utf-8")
    assert "\x1b" not in mine(tmp_path / "log.csv").stdout
    found = rows(tmp_path / "log.csv")["response", "=1+1", "\x1b[2J,é"]
    assert found["first"] == "'=1+1"
    assert "\x1b" not in found["then"]


def test_a_log_without_a_pair_gives_only_the_header(tmp_path):
    (tmp_path / "log.txt").write_text("a\n--\nb\n")
    assert mine(tmp_path / "log.txt", "--measures").stdout.count("\n") == 1
    assert "Found 0 candidates" in mine(tmp_path / "log.txt").stderr


def test_normalised_measures_span_zero_to_one(log):
    raw, scaled = (
        [float(row["M1"]) for row in rows(log, flag).values()] for flag in ("--measures", "--normalised")
    )
    assert scaled == pytest.approx((np.array(raw) - min(raw)) / np.ptp(raw))


def test_a_ranker_or_a_prior_decides_the_order(log, tmp_path):
    support = [float(row["M1"]) for row in rows(log, "--ranker", "M1", "--measures").values()]
    assert support == sorted(support, reverse=True)
    resolve("flat").save(tmp_path / "flat.prior")
    assert len({row["probability"] for row in rows(log, "--prior", tmp_path / "flat.prior").values()}) == 1


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--kinds", "response,answer"], "not 'answer'"),
        (["--min-confidence", "90"], "from 0 to 1"),
        (["--min-confidence", "nan"], "from 0 to 1"),
        (["--prior", "flat", "--ranker", "M1"], "not both"),
        (["--measures", "--format", "table"], "--format csv"),
    ],
)
def test_bad_usage_is_explained(run, log, options, said):
    result = run("mine", log, *options)
    assert (result.returncode, result.stdout) == (2, "")
    assert said in result.stderr


def test_what_is_left_out_is_said(log, monkeypatch):
    monkeypatch.setattr("triage.mining.propose.PAIRS", 1)
    assert "--min-confidence X brings back" in mine(log).stderr


def test_only_the_csv_says_that_the_constructor_comes_first(tmp_path):
    path = tmp_path / "calls.txt"
    path.write_text("Pipe.__init__\nPipe.put\nPipe.close\n--\n" * 9)
    shown = mine(path)
    assert "Pipe.put must come before" in shown.stdout
    assert "Pipe.__init__ must come before" not in shown.stdout
    assert "a constructor comes first: 2." in shown.stderr
    assert ("precedence", "Pipe.__init__", "Pipe.put") in rows(path)
