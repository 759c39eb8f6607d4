"""Files counted apart, here, in processes and on a cluster, give what one log gives."""

import dataclasses
import os
import socket
import sys
from pathlib import Path

import numpy as np
import pytest

from triage import progress
from triage.errors import TriageError
from triage.mining import file_groups, propose, workers
from triage.mining import tally as tallying
from triage.mining.tally import tally, tally_log
from triage.traces.read import read_log
from triage.traces.reading import Reading


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Six files that are a share each. They have different names, and only some have objects."""
    monkeypatch.setattr(file_groups, "GROUP_BYTES", 1)
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for number in range(6):
        rows = rng.integers([0, number, 0], [40, number + 8, 3], (400, 3))
        lines = [f"t{t},e{e}" + (f",o{o}" if number % 2 else "") for t, e, o in rows]
        Path(f"{number}.csv").write_text(
            "\n".join(["trace,event" + (",object" if number % 2 else ""), *lines])
        )
    return [Path(f"{number}.csv") for number in range(6)]


def assert_same(one, other):
    np.testing.assert_equal(
        *(dataclasses.asdict(dataclasses.replace(each, summary=None)) for each in (one, other))
    )
    assert one.summary.events == other.summary.events


@pytest.mark.parametrize(
    "options", [{}, {"min_confidence": 0.7}, {"pairs": [("e0", "e5"), ("e12", "absent")]}]
)
def test_shares_add_up_to_the_whole_log(files, options):
    found = tally(files, Reading(), **options)
    assert_same(found, tally_log(read_log(files)[0], **options))
    assert (found.summary.files, found.summary.traces) == (6, 240)


def test_a_rule_that_reaches_the_confidence_only_thanks_to_one_file_is_counted_in_all(files, monkeypatch):
    monkeypatch.setattr(propose, "CHEAP", 0)
    files[0].write_text("a\nb\n--\n" * 900 + "b\n--\n" * 900)
    files[1].write_text("a\n--\n" * 100)
    found = tally(files[:2], Reading(), min_confidence=0.9)
    response = found.counts["trace"].kinds["response"]
    assert (response.support[0], response.satisfied[0]) == (1000, 900)


def test_the_budget_of_pairs_and_the_sample_span_all_shares(files, monkeypatch):
    monkeypatch.setattr(propose, "PAIRS", 30)
    monkeypatch.setattr(tallying, "SAMPLE", 600)
    found = tally(files, Reading())
    assert (len(found.first), "30 pairs" in found.left_out) == (60, True)
    assert 500 < len(found.sample) <= 600
    assert all(any(path.name in name for name in found.sample.trace_names) for path in files)


def test_filters_may_empty_some_shares_but_not_all(files):
    reading = Reading(include=["e0", "e1"])
    assert_same(tally(files, reading), tally_log(read_log(files, reading)[0]))
    with pytest.raises(TriageError, match="no event is left"):
        tally(files, Reading(include="nothing"))


def test_a_file_that_changes_between_the_readings_is_refused(files):
    def append(step, share):
        if step == "Counting":
            files[2].write_text("trace,event\nt,new\n")

    token = progress.watcher.set(append)
    try:
        with pytest.raises(TriageError, match=r"2\.csv changed"):
            tally(files, Reading())
    finally:
        progress.watcher.reset(token)


def test_processes_give_the_same_result_and_the_same_errors(files, monkeypatch):
    here = tally(files, Reading())
    monkeypatch.setattr(tallying, "WORTH_A_PROCESS", 1)
    assert_same(tally(files, Reading()), here)
    files[3].write_bytes(b"")
    with pytest.raises(TriageError, match=r"3\.csv"):
        tally(files, Reading())


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


def test_a_cluster_gives_the_same_result(files, cluster):
    assert_same(tally(files, Reading(), scheduler=cluster.scheduler_address), tally(files, Reading()))


@pytest.mark.parametrize("during", ["survey", "count_group"])
def test_a_worker_that_dies_changes_nothing(files, cluster, during, tmp_path):
    from distributed import Client, WorkerPlugin

    died = tmp_path / "died"

    class Mortal(WorkerPlugin):
        """The first worker to start a second task of this kind exits at once, holding a result."""

        started = 0

        def transition(self, key, start, finish, **details):
            self.started += key.startswith(during) and finish == "executing"
            if self.started == 2 and not died.exists():
                died.touch()
                os._exit(1)

    with Client(cluster, set_as_default=False) as client:
        client.register_plugin(Mortal(), name="mortal")
        found = tally(files, Reading(), scheduler=cluster.scheduler_address)
        client.unregister_worker_plugin("mortal")
    assert died.exists()
    assert_same(found, tally(files, Reading()))


def test_the_command_prints_the_same_on_a_cluster(files, cluster, run):
    here = run("mine", *files, "--format", "csv")
    there = run("mine", *files, "--format", "csv", "--scheduler", cluster.scheduler_address)
    assert (there.returncode, there.stdout) == (0, here.stdout)
    assert here.stdout.count("\n") > 100


def test_a_scheduler_that_does_not_answer_is_named(files, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "PATIENCE", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(TriageError, match=f"{address}: no Dask scheduler"):
            tally(files, Reading(), scheduler=address)


def test_the_address_of_a_dashboard_is_refused(files):
    pytest.importorskip("distributed")
    with pytest.raises(TriageError, match="scheme 'http'"):
        tally(files, Reading(), scheduler="http://127.0.0.1:1/status")


def test_a_cluster_of_another_version_is_refused(files, cluster, monkeypatch):
    from distributed import Client

    monkeypatch.setattr(Client, "run", lambda *arguments, **options: {"worker": "0.0.1"})
    with pytest.raises(TriageError, match="all need rule-triage"):
        tally(files, Reading(), scheduler=cluster.scheduler_address)


def test_without_dask_the_extra_is_named(files, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(TriageError, match=r"rule-triage\[cluster\]"):
        tally(files, Reading(), scheduler="tcp://127.0.0.1:1")
