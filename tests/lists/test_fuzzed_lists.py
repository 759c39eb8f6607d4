"""A damaged list is refused in one line, or else can be stored and written back."""

import json
import random
from pathlib import Path

import pytest

from triage.errors import TriageError
from triage.export.lists import Decision, render
from triage.lists.read import read_candidates
from triage.lists.table import from_bytes, to_bytes

ROUNDS = 150
TEXTS = {
    "a.csv": 'id,title,text,n,included\n1,A,"x, y",1.5,1\n2,B,z,"2,000",\n',
    "a.ris": "TY  - JOUR\nTI  - A\nAB  - x\ny\nN1  - ASReview_relevant\nER  - \n" * 2,
    "a.nbib": "PMID- 1\nTI  - A\n      b\nLID - 10.1/a [doi]\nDP  - 2019 Jan\n",
    "a.ciw": "FN x\nVR 1.0\nPT J\nAU A\n   B\nTI T\nER\nEF",
    "a.enw": "%0 Book\n%T A\n%K a\nb\n",
    "a.xml": "<xml><records><record><title><style>A</style></title></record></records></xml>",
    "a.bib": '@string{j = "J"}\n@article{a, title = {\\"{o} {B} \\frac}, journal = j, author = {A and B}}\n'
    * 2,
}
PIECES = ["", "\n", '"', ",", "-", "e999", "\u0663", "ER  - \n", "TY  - ", '\'"\\ud800"', "\r", "\ufeff", "."]
PIECES += ["{", "}", "\\", "@", "<", "\t"]
VALUES = [
    None,
    0,
    -1,
    1e400,
    True,
    "",
    "\ud800",
    "a\0b",
    "//[",
    "x" * 5000,
    [],
    [None],
    [{}],
    {},
    {"text": 1},
]


def survives(path):
    try:
        table = from_bytes(to_bytes(read_candidates(path)))
    except TriageError as error:
        assert path.name in str(error)
        return False
    assert len(set(table.ids)) == len(table.titles) == len(table.texts)
    assert all(isinstance(text, str) for text in (*table.ids, *table.titles, *table.texts, *table.places))
    for form in {"csv", table.source.replace("references", "ris")}:
        verdicts = {row: Decision(row % 2 == 0, "note") for row in range(len(table))}
        assert render(table, verdicts, form).encode()
    return True


@pytest.mark.parametrize("name", TEXTS)
def test_damaged_text(saved, name):
    chance, outcomes = random.Random(0), set()
    for _ in range(ROUNDS):
        text = TEXTS[name]
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(PIECES) + text[at + chance.randrange(4) :]
        outcomes.add(survives(saved(name, text)))
    assert outcomes == {True, False}


def slots(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from slots(inner)


def test_sarif_with_values_of_the_wrong_type(saved):
    document = json.loads((Path(__file__).parent / "data/bandit.sarif").read_text())
    run = document["runs"][0]
    run["results"] = [run["results"][0] | {"suppressions": [{"kind": "inSource"}]}, {"kind": "pass"}]
    run["tool"]["driver"]["rules"][1:], run["properties"] = [], {}
    chance, outcomes = random.Random(0), set()
    for _ in range(2 * ROUNDS):
        holder, key = chance.choice(list(slots(document)))
        before, holder[key] = holder[key], chance.choice(VALUES)
        outcomes.add(survives(saved("a.sarif", json.dumps(document))))
        holder[key] = before
    assert outcomes == {True, False}
