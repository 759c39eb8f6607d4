"""Other tools' lists of rules."""

import gzip
import json
import random

import pytest

from tests.checking.logs import accepted
from triage.errors import TriageError
from triage.export.rules import FOR_CHECKING, WRITERS, Exported
from triage.rules.files import as_candidates, read_rule_file
from triage.rules.listed import Known
from triage.rules.rule import Rule


def read_rules(path):
    found = read_rule_file(path)
    return None if found is None else [(one.rule, one.scope) for one in as_candidates(found, path)]


def saved(folder, name, text):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


@pytest.mark.parametrize(
    "text",
    [
        "kind,first,then,scope\nresponse,open,close,\nnever,close,read,object\n",
        "My rules\r\n\r\nThen;Kind;First;Scope\r\nclose; Response ;open;\r\n;;;\r\nread;NEVER;close;Object",
        "kind\tfirst\tthen\tscope\nresponse\topen\tclose\nnever\tclose\tread\tobject\n".encode("utf-16"),
        gzip.compress(b"kind,first,then,scope\nresponse,open,close,\n" + b"never,close,read,object\n" * 2),
    ],
    ids=["clean", "as typed", "utf-16", "gzip with a repeat"],
)
def test_a_csv_as_people_save_it(tmp_path, text):
    assert read_rules(saved(tmp_path, "rules.csv", text)) == [
        (Rule("response", "open", "close"), None),
        (Rule("never", "close", "read"), "object"),
    ]


def test_declare(tmp_path):
    text = """activity log in
    bind log in: org:group
    org:group: A[1], B
    Init[log in] | |
    Sometimes[log in] | |
    Succession[log in, log out] | | |
    AlternateResponse[a,b]
    Alternate Precedence[a, b] | | |
    Alternate Response[c, d] | | |
    not succession[x, y] |A.grade > 2 | |
    """
    listed, left_out, *_ = read_rule_file(saved(tmp_path, "model.decl", text))
    assert [(one.rule.kind, *one.rule.events, one.conditional) for one in listed] == [
        ("starts", "log in", False),
        ("response", "log in", "log out", False),
        ("precedence", "log in", "log out", False),
        ("alternation", "a", "b", False),
        ("response", "c", "d", False),
        ("never", "x", "y", True),
    ]
    assert left_out == ["Sometimes"]
    assert listed[4].rule == Rule("response", "c", "d", until="c")


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("Precedence(ship, pay)", Rule("precedence", "ship", "pay")),
        ("not_response ( f(x), a:b )", Rule("never", "f(x)", "a:b")),
        ("altprecedence[a[0], b] | | |", Rule("precedence", "a[0]", "b", until="b")),
        ("Response('a', \"b c\")", Rule("response", "a", "b c")),
        ("AtMostOne(a)", Rule("once", "a")),
        ("RESPONSE[a%2C b, 100%25]", Rule("response", "a, b", "100%25")),
    ],
)
def test_declare_in_other_spellings(tmp_path, line, rule):
    assert read_rules(saved(tmp_path, "r.decl", f"Response[x, y]\n{line}"))[1:] == [(rule, None)]


@pytest.mark.parametrize(
    ("rule", "formulas"),
    [
        (Rule("response", "a", "b"), ["G(a -> X(F(b)))", "G(a->XFb)", '[]("a" => <>b)', "G(!a || F(b))"]),
        (
            Rule("response", "a", "b"),
            ["□(a → ○◇b)", "G(a=1 --> ()F b);", r"G(!a \/ XF b) # why", "G(a->Fb) // c"],
        ),
        (Rule("response", "a → #1", "b"), ['G("a → #1" → F b)']),
        (Rule("response", "Conn.open", "a b"), ['G((Conn.open) -> XF("a b"))']),
        (Rule("precedence", "a", "b"), ["(!(b) W (a))", "F(b) -> (!b U a)", "(!b U a) | G!b", "a R !b"]),
        (Rule("never", "a", "b"), ["G(a -> X(G(!b)))", "!F(a && XFb)", "G(a -> !F b)"]),
        (Rule("alternation", "a", "b"), ["(!b W a) & G(b -> X(!b W a)) & G(a -> X(!a U b))"]),
        (Rule("never", "a", "b", until="c"), ["G(a -> (!b W c))"]),
        (Rule("next", "a", "b"), ["G(a -> Xb)"]),
        (Rule("absent", "a"), ["!F a"]),
        (None, ["G(a -> XXb)", "!b U a", "G(a xor b)", "G({a;b} |-> c)", "G(a | !a)", "(" * 999, 'F "']),
    ],
)
def test_a_formula_is_told_by_its_meaning(tmp_path, rule, formulas):
    listed, left_out, *_ = read_rule_file(saved(tmp_path, "r.ltl", "\n   support: 4\n".join(formulas)))
    assert ([one.rule for one in listed], left_out) == (
        ([rule] * len(formulas), []) if rule else ([], formulas)
    )


@pytest.mark.parametrize("slip", ["G(a -> XF b", "G(a -> XF b) c", "G(a - F b)", "(!b W )", "G(a F b)"])
def test_a_mistyped_formula_is_refused_with_its_line(tmp_path, slip):
    with pytest.raises(TriageError, match="line 2: not an LTL formula"):
        read_rule_file(saved(tmp_path, "r.ltl", f"G(a -> F b)\n{slip}\n"))


@pytest.mark.parametrize(
    "rule", [Rule("once", "a"), Rule("response", "b", "a", "c"), Rule("precedence", "a", "b", "c")]
)
def test_our_own_formulas_read_back_without_their_comments(tmp_path, rule):
    assert read_rules(saved(tmp_path, "r.ltl", rule.ltl())) == [(rule, None)]


def test_texada(tmp_path):
    formulas = ["G(p->X F q)", "!p W q", "G(p -> XG !q)", 'G(p -> XF "the end")', "G(p -> XXq)"]
    document = [
        {"prop-type": {"str": f}, "prop-instances": [{"vars": {"p": "a", "q": "b"}}]} for f in formulas
    ]
    listed, left_out, *_ = read_rule_file(saved(tmp_path, "texada.out", json.dumps(document)))
    expected = [
        ("response", "a", "b"),
        ("precedence", "b", "a"),
        ("never", "a", "b"),
        ("response", "a", "the end"),
    ]
    assert ([one.rule for one in listed], left_out) == ([Rule(*one) for one in expected], ["G(p -> XXq)"])


def test_the_published_samples(shared):
    sepsis = [rule for rule, _ in read_rules(shared / "formats/decl/sepsis.decl")]
    assert [rule.kind for rule in sepsis] == ["starts", "next", "precedence", "response"]
    assert sepsis[3] == Rule("response", "CRP", "Release B")
    texada = {rule for rule, _ in read_rules(shared / "formats/texada-json/osx-login.json")}
    lines = (shared / "oracle/osx-login.expected.tsv").read_text().splitlines()[1:]
    assert texada == {Rule(*line.split("\t")[:3]) for line in lines}


@pytest.mark.parametrize(
    ("name", "text"),
    [("t.csv", "id,title,text,kind\n1,a,b,c\n"), ("t.json", '{"runs": []}'), ("t.ris", "TY  - JOUR\n")],
)
def test_a_table_is_no_list_of_rules(tmp_path, name, text):
    assert read_rules(saved(tmp_path, name, text)) is None


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("r.csv", "kind,first,then\nresponse,a,b\nfollows,a,b\n", "rule 2: the kind is 'follows'"),
        ("r.csv", "kind,first,then\nresponse,a,\n", "rule 1: the rule has no `then`"),
        ("r.csv", "kind,first,then,scope\nresponse,a,b,process\n", "the scope is 'process'"),
        ("r.csv", "kind,first,then,known\nresponse,a,b,[1]\n", "a known violation has"),
        ("r.csv", "kind,first,then\n", "has no rule"),
        ("r.json", '{"format": "rule-triage rules", "version": 4}', "upgrade"),
        ("r.json", '{"format": "rule-triage rules", "ver', "not valid JSON"),
        ("r.json", "[" * 100_000, "not valid JSON"),
        ("r.json", '[{"prop-type": 1}]', "Texada"),
        ("r.decl", "activity a\nResponse[a]", "line 2: Response needs two activities"),
        ("r.decl", "Response[a, b", "line 1: not a constraint"),
        ("r.decl", "Response[a, b]\nPrecedence a b", "line 2: not a constraint"),
        ("r.decl", "Response[a, b]\nPrecedence: [a, b]", "line 2: not a constraint"),
        ("r.decl", "Often[a]", "only Often"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_list_is_named_with_the_place_and_the_cause(tmp_path, name, text, message):
    with pytest.raises(TriageError, match=f"{name}.*{message}"):
        read_rules(saved(tmp_path, name, text))


@pytest.mark.parametrize("form", FOR_CHECKING)
def test_a_damaged_export_is_read_or_refused_but_never_crashes(tmp_path, form):
    known = frozenset([Known("test", "f")])
    text = WRITERS[form]([Exported(accepted(kind, "a", "b"), known) for kind in ("alternation", "never")])
    generator, refused = random.Random(0), 0
    for _ in range(150):
        at, noise = generator.randrange(len(text)), generator.choice([*'[]{}",|\\\n1', "null", ""])
        try:
            read_rules(saved(tmp_path, f"r.{form}", text[:at] + noise + text[at + generator.randrange(9) :]))
        except TriageError:
            refused += 1
    assert 0 < refused < 150
