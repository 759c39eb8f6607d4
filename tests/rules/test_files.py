"""Rules as people write them: in rules.toml, and as ids."""

import re
from pathlib import Path

import numpy as np
import pytest

import triage
from tests.checking.logs import AWKWARD, accepted, write_csv
from tests.rules.definitions import random_rule
from triage import Call, Rule, TriageError
from triage.export.outcome import AcceptedRule
from triage.export.rules import FOR_CHECKING, WRITERS, Exported
from triage.rules import toml_file
from triage.rules.files import read_rule_file
from triage.rules.kinds import KINDS
from triage.rules.listed import Known, Listed
from triage.rules.values import condition_of

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/rules.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```toml\n(.*?)```", MANUAL, re.S) + [
    "\n".join(
        ["[[rule]]", f"kind = {kind!r}", *keys.split("` `"), f"# keeps: {keeps}", f"# breaks: {breaks}"]
    )
    for kind, keys, keeps, breaks in re.findall(r"^\| `(.*)` \| `(.*)` \| (.*) \| (.*) \|$", MANUAL, re.M)
]


@pytest.mark.parametrize(
    "example", EXAMPLES, ids=lambda text: "-".join(re.findall(r"^([\w-]+) =", text, re.M))
)
def test_each_example_of_the_manual_is_kept_and_broken_as_it_says(example, tmp_path):
    (tmp_path / "rules.toml").write_text(example)
    for verb, trace in re.findall(r"# (keeps|breaks): +(.*)", example):
        calls = re.findall(r"([\w.]+)(?:\((\w*)\)|\((.*?)\))?=?(\w*)@?(\d*)<?(\d*)~?(\d*)", trace)
        header = "trace,event,argument,with,result,object,owner,thread"
        path = write_csv(tmp_path / "calls.csv", header, [("t", *one) for one in calls])
        assert bool(triage.check(tmp_path / "rules.toml", triage.read_log([path])[0]).violations) == (
            verb == "breaks"
        )


def test_the_manual_shows_every_kind():
    assert {one.rule.kind for text in EXAMPLES for one in toml_file.read(text, "").listed} == {*KINDS}


def rich_rules():
    random = np.random.default_rng(0)
    rules = [member for kind in KINDS for _ in range(12) for member in random_rule(random, kind).members()]
    tricky = [*AWKWARD, "=true", "until x", "class y", "a or b", "|", "\\"]
    for first, then, until in zip(tricky, tricky[1:], tricky[2:], strict=False):
        rules += [
            Rule("response", Call(first, "raised"), [then, until]),
            Rule("never", first, then, until, first.strip()),
        ]
        rules += [Rule("once", first), Rule("response", first, then), Rule("balance", first, then)]
        rules += [Rule("at-least", first, times=3), Rule("response", first, then, first, within="90s")]
        given = condition_of({"mode": first})
        rules += [
            Rule("inside", Call(first, "true", given), then),
            Rule("response", Call(first, "", given), then),
        ]
    conditions = ({"result": "true"}, {"event": "x"}, {"größe": -1}, {"store": False}, {"flag": 0})
    rules += [Rule("once", Call("a", "", condition_of(table))) for table in conditions]
    rules += [
        Rule("known-errors", ()),
        Rule("response", "a", "b", within="1.5s"),
        Rule("exactly", "7", times=7),
    ]
    return list(dict.fromkeys(rules))


def test_every_rule_has_an_id_of_its_own_that_reads_back():
    assert [Rule.from_id(rule.id) for rule in rich_rules()] == rich_rules()
    assert Rule("response", "=true", "until x").id == "response|=true|until x"


@pytest.mark.parametrize(
    "id", ["", "response", "response|a", "follows|a|b", "once|a|b|c", "once|a|=yes", "once|a\\"]
)
def test_other_text_is_no_id(id):
    assert Rule.from_id(id) is None


@pytest.mark.parametrize("form", FOR_CHECKING)
def test_an_export_reads_back_or_names_what_it_left_out(tmp_path, form):
    known = frozenset([Known("test", "f")])
    rules = [Exported(AcceptedRule(rule, "object", 1, 1, 1, 1), known) for rule in rich_rules()]
    (tmp_path / "rules").write_bytes(WRITERS[form](rules).encode())
    listed, left_out, *_ = read_rule_file(tmp_path / "rules")
    assert {*listed} <= {Listed(rule, "object", known) for rule in rich_rules()}
    assert len(listed) + len(left_out) == len(rules)
    assert bool(left_out) == (form in ("ltl", "decl"))


def test_a_fact_is_one_short_entry_and_known_violations_stand_apart():
    uses = [f"Db.{verb}_{number}" for verb in ("read", "write") for number in range(20)]
    rules = [
        accepted("never", end, use, "object", note="closed")
        for end in ("Db.close", "Db.stop")
        for use in uses
    ]
    rules += [accepted("response", use, "Db.close", "object") for use in uses]
    rules.append(accepted("response", "Db.a", "Db.b", premises=(Rule("alternation", "Db.a", "Db.b"),)))
    text = WRITERS["toml"]([Exported(one, frozenset([Known("t", "f")] * (one is rules[0]))) for one in rules])
    facts, known = text.split("[[known]]")
    assert facts.count("[[rule]]") == 2 and len(facts.splitlines()) < 36
    assert 'of = "Db"\nafter = ["close", "stop"]' in facts and 'note = "closed"' in facts
    assert "never|Db.close|Db.read_0" in known
    assert {one.rule for one in toml_file.read(text, "").listed} == {one.rule for one in rules[:-1]}


def test_a_place_that_breaks_several_rules_is_one_known_entry():
    leak = frozenset([Known(file="app.py", function="f", times=1)])
    rules = [Exported(accepted("response", use, "Db.close", "object"), leak) for use in ("Db.get", "Db.put")]
    text = WRITERS["toml"](rules)
    assert text.count("[[known]]") == 1
    assert [one.known for one in toml_file.read(text, "").listed] == [leak, leak]


GOOD = '[[rule]]\nevery = "a"\nfollowed-by = "b"\n\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '[[rule]]\nevery = "a"\nfolowed-by = "b"',
            "line 7: `folowed-by` means nothing here. Did you mean followed-by",
        ),
        ('[[rule]]\nevery = "a"', "line 5: a rule needs `every` and `followed-by`"),
        ('[[rule]]\nevery = "a"\nfollowed-by = []', "line 5: a response rule needs the names of two events"),
        ('[[rule]]\nevery = "a"\nfollowed-by = "b"\nnever = "c"', "line 8: `never` means nothing here"),
        ('[[rule]]\nevery = "a"\nbalanced-by = "b"\nuntil = "c"', "line 8: `until` means nothing here"),
        ('[[rule]]\nonce = "a"\nscope = "process"', "line 7: the scope is 'process'"),
        ('[[rule]]\nevent = "a"\nat-most = 0', "line 5: `at-most` needs a whole number"),
        ('[[rule]]\nevent = "a"\nexactly = "2"', "line 5: `exactly` needs a whole number"),
        ('[[rule]]\nonce = "a"\nwithin = "1h"', "line 7: `within` means nothing here"),
        (GOOD + 'within = "soon"', "line 9: `within` is 'soon'"),
        ('[[rule]]\nnever-occurs = "a"\nclass = "C"', "line 5: an absent rule cannot have a `class`"),
        ('[[known]]\nrule = "response|a|b"\nshare = 2', "line 5: a `share` is above 0 and up to 1"),
        ("[[rule]]\nonce = 3", "line 6: an event is a name"),
        ('[[rule]]\nonce = { event = "a", result = "yes" }', "line 5: the result is 'yes'"),
        ('[[rule]]\nonce = "a"\nnote = 1', "line 7: `note` must be text"),
        ('[[rule]]\nonce = "a"\nof = 1', "line 7: `of` must be text"),
        ("[[rule]]\nonce = a", "line 6, column 8: not valid TOML"),
        ('[[rules]]\nonce = "a"', r"line 5: an entry is \[\[rule\]\]"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, message):
    (tmp_path / "rules.toml").write_text(GOOD + text)
    with pytest.raises(TriageError, match=f"^[^,]*rules.toml, {message}"):
        read_rule_file(tmp_path / "rules.toml")


@pytest.mark.parametrize("form", ["toml", "json", "csv"])
def test_rules_of_format_version_2_still_pass_their_known_violation(form):
    listed, left_out, *_ = read_rule_file(Path(__file__).with_name("version-2") / f"rules.{form}")
    notes = {one.rule.id: one.note for one in listed}
    assert left_out == [] and "never|Store.commit|Store.put|until Store.begin" in notes
    assert notes["response|Store.begin|=raised|Store.close|class Store"] == "model-labelled"
    result = triage.check(listed, triage.read_log([ROOT / "triage/demo/calls.csv.gz"])[0])
    assert (result.checked, result.violations, result.known) == (len(listed) - 1, 0, 1)


@pytest.mark.parametrize("form", ["json", "csv", "ltl", "decl"])
def test_rules_of_format_1_open_whole(form):
    listed, left_out, *_ = read_rule_file(Path(__file__).with_name("version-1") / f"rules.{form}")
    by_id = {one.rule.id: one for one in listed}
    assert (len(listed), left_out) == (7, [])
    assert (by_id["never|close|write"].note, by_id["never|close|write"].scope) == ("model-labelled", "object")
    log, _ = triage.read_log([ROOT / "sample_traces/ZipOutputStream/traces.csv.gz"])
    result = triage.check(listed, log)
    assert (result.checked, result.violations) == (7, 0) and result.known > 0
