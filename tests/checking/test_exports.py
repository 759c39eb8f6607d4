"""Each format of the accepted rules."""

import csv
import gzip
import io
import sqlite3
from contextlib import closing
from itertools import pairwise

import pytest
from markdown_it import MarkdownIt

from tests.checking.logs import AWKWARD, accepted
from triage.errors import TriageError
from triage.export.rules import FOR_CHECKING, WRITERS, Exported
from triage.export.saving import require_replaceable
from triage.rules.calls import SCOPES
from triage.rules.files import read_rule_file
from triage.rules.kinds import KINDS
from triage.rules.listed import Known, Listed
from triage.rules.rule import Rule
from triage.text import printable

RULES = [
    Exported(
        accepted(KINDS[n % 4], first, then, SCOPES[n % 2], note=first, reviewers=(then,)),
        frozenset([Known(first, then)]),
    )
    for n, (first, then) in enumerate(pairwise([*AWKWARD, AWKWARD[0]]))
]


@pytest.mark.parametrize("form", FOR_CHECKING)
def test_an_export_reads_back_as_it_was(tmp_path, form):
    (tmp_path / "rules").write_bytes(WRITERS[form](RULES).encode())
    listed, left_out, *_ = read_rule_file(tmp_path / "rules")
    assert set(listed) == {Listed(one.rule, one.scope, known) for one, known, _ in RULES}
    assert not left_out


@pytest.mark.parametrize("form", WRITERS)
def test_no_export_holds_what_a_terminal_would_obey(form):
    assert all(printable(line) == line for line in WRITERS[form](RULES).split("\n"))


def test_no_csv_cell_is_a_formula():
    cells = [cell for row in csv.reader(io.StringIO(WRITERS["csv"](RULES))) for cell in row]
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


@pytest.mark.parametrize("name", [*AWKWARD, "https://example.org www.example.org"], ids=ascii)
def test_markdown_shows_a_name_as_it_is(name):
    text = WRITERS["markdown"]([Exported(accepted("response", name, "b", note=f"({name})"), frozenset())])
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    rule, *_, note = [token.children for token in tokens if token.type == "inline"][-5:]
    assert {part.type for part in rule + note} == {"text", "code_inline"}
    assert "".join(part.content for part in rule) == f"Every {printable(name)} is later followed by b"
    assert "".join(part.content for part in note) == f"({printable(name)})"


@pytest.mark.parametrize("form", ["text", "markdown", "csv", "json", "ltl", "decl"])
def test_scope_evidence_reviewer_note_and_premises_are_there(form):
    premise = Rule("alternation", "lock", "unlock")
    rules = [
        accepted("alternation", "lock", "unlock", "object", note="see the manual"),
        accepted("response", "lock", "unlock", "object", reviewers=(), premises=(premise,)),
    ]
    text = WRITERS[form]([Exported(one, frozenset()) for one in rules])
    assert all(word in text for word in ("object", "10", "ada", "see the manual", "implied"))
    assert "alternation" in text[text.rindex("implied") :]


def test_declare_and_ltl_statements():
    rules = [Exported(accepted(kind, "a", "f(int[], b)"), frozenset()) for kind in ("alternation", "never")]
    declare, ltl = (
        [line for line in WRITERS[f](rules).splitlines() if line[0] != "#"] for f in ("decl", "ltl")
    )
    assert declare == [
        "activity a",
        "activity f(int%5B%5D%2C b)",
        "Alternate Response[a, f(int%5B%5D%2C b)] | | |",
        "Alternate Precedence[a, f(int%5B%5D%2C b)] | | |",
        "Not Response[a, f(int%5B%5D%2C b)] | | |",
    ]
    assert ltl == [one.rule.ltl() for one, *_ in rules]


def test_graphs_leave_out_implied_edges():
    spelled = ["alternation a b", "response a b", "response b c", "response a c", "never c a"]
    rules = [Exported(accepted(*rule.split()), frozenset()) for rule in spelled]
    assert WRITERS["mermaid"](rules).splitlines()[-3:] == [
        '    e0 -->|"alternates with (per trace)"| e1',
        '    e1 -->|"followed by (per trace)"| e2',
        '    e2 -.-x|"then never (per trace)"| e0',
    ]
    assert WRITERS["dot"](rules).count(" -> ") == 3


@pytest.mark.parametrize("form", sorted(WRITERS.keys() - {"toml"}))
def test_an_earlier_export_may_be_replaced(tmp_path, form):
    (tmp_path / "old.txt").write_bytes(WRITERS[form](RULES).encode())
    require_replaceable(tmp_path / "old.txt", [])
    with pytest.raises(TriageError, match="is an input"):
        require_replaceable(tmp_path / "old.txt", [tmp_path / "." / "old.txt"])


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("calls.csv", b"trace,event\n1,open\n"),
        ("calls.json", b"trace,event\n1,open\n"),
        ("odd.csv", b"run,step\n1,open\n"),
        ("calls.csv.gz", gzip.compress(b"trace,event\n1,open\n")),
        ("plain.txt", b"open\nclose\n"),
        ("chrome.json", b'{"traceEvents": [{"name": "open", "ph": "X", "ts": 1, "pid": 1, "tid": 1}]}'),
        ("log.xml", b'<?xml version="1.0"?>\n<log xes.version="1.0"><trace><event/></trace></log>'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_traces_are_never_replaced(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(TriageError, match="never replaced"):
        require_replaceable(tmp_path / name, [])


def test_a_session_is_never_replaced_whatever_its_name(tmp_path):
    with closing(sqlite3.connect(tmp_path / "rules.json")) as database:
        database.execute("create table answers (id)")
    with pytest.raises(TriageError, match="never replaced"):
        require_replaceable(tmp_path / "rules.json", [])


def test_an_export_names_only_broken_rules_that_it_wrote(tmp_path, run):
    (tmp_path / "log.txt").write_text("lock\nunlock\n--\n" * 9 + "lock\n")
    run("next", "log.txt", "--session", "a.triage")
    run("answer", "a.triage", "accept", "alternation|lock|unlock")
    implied = "Every lock is later followed by unlock"
    assert implied in run("export", "a.triage", "-o", "rules.json").stderr
    said = run("export", "a.triage", "-o", "rules.toml").stderr
    assert "The traces break 1 accepted rule;" in said
    assert implied not in said
