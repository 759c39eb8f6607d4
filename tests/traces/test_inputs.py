import json
from dataclasses import asdict

import numpy as np

from triage.traces import edit
from triage.traces.log import NONE
from triage.traces.read import parts, read_part
from triage.traces.summary import Summary

ONE = "trace,event,object,site\n1,open,5,a.py:1\n2,f(int[]),,\n"
TWO = "trace,event\n1,close\n"


def test_one_id_in_two_files_is_two_traces_unless_joined(read):
    apart = read(ONE, TWO)
    assert apart.traces == [["open"], ["f(int[])"], ["close"]]
    assert apart.column("object") == [0, NONE, NONE]
    assert "ids repeat across files" in apart.notes
    assert [edit.unlabelled(name) for name in apart.log.trace_names] == ["1", "2", "1"]
    assert read(ONE, TWO, join=True).traces == [["open", "close"], ["f(int[])"]]
    assert read("a\n", "b\n", join=True).traces == [["a", "b"]]


def test_summaries_of_parts_add_up(read, tmp_path):
    whole = read(ONE, TWO).summary
    assert sum((read_part(group)[1] for group in parts(tmp_path)), Summary()) == whole
    assert Summary(**json.loads(json.dumps(asdict(whole)))) == whole


def test_filters_match_whole_names_and_may_empty_a_file(read):
    assert read(ONE, TWO, include=["f(int[])", "o*"]).traces == [["open"], ["f(int[])"]]
    assert read(ONE, TWO, exclude=["clos?", "pen"]).log.names == ["f(int[])", "open"]


def test_a_selection_survives_as_bytes(read):
    log = edit.from_bytes(edit.to_bytes(edit.select(read(ONE, TWO).log, [2, 0])))
    assert [log.names[code] for code in log.event] == ["close", "open"]
    assert np.array_equal(log.site, [NONE, 0]) and log.sites == ["a.py:1"] and log.depth is None


def test_inspect_takes_a_folder_and_standard_input(run, tmp_path):
    (tmp_path / "logs/.git").mkdir(parents=True)
    for name in ("logs/one.csv", "logs/README.md", "logs/.git/HEAD"):
        (tmp_path / name).write_text(ONE)
    found = json.loads(run("inspect", "logs", "-", "--json", input="a\n--\nb\n").stdout)
    assert (found["files"], found["traces"], found["events"], found["names"]) == (2, 4, 4, 4)


def test_the_preview_keeps_escapes_as_text(run):
    shown = run("inspect", "-", input="trace,event\nt1,\x1b[2Jopen\n").stdout
    assert "Trace t1 (1 event)\n  \\x1b[2Jopen" in shown
