"""A recording, a session and a file of rules that release 2.0 wrote get the verdicts that it gave."""

import gzip
import shutil
from pathlib import Path

import pytest

import triage
from triage.review.problems import review_problems
from triage.rules import toml_file

STORED = Path(__file__).with_name("version-2")
VIOLATIONS = {
    "alternation|Conn.open|Conn.close": 24,
    "never|Conn.close|Conn.query|until Conn.open": 2,
    "precedence|Conn.open|Conn.close": 14,
    "precedence|Conn.open|Conn.query": 14,
    "response|Conn.__init__|Conn.close": 5,
    "response|Conn.open|Conn.close": 9,
}


@pytest.fixture(params=["recording", "session"])
def log(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("app", "test_app"):
        shutil.copy(STORED / f"{name}.txt", f"{name}.py")
    if request.param == "recording":
        return triage.read_log([STORED / "calls.csv.gz"])[0]
    Path("calls.triage").write_bytes(gzip.decompress((STORED / "calls.triage.gz").read_bytes()))
    with triage.open("calls.triage") as review:
        return review.log


def test_the_same_calls_are_blamed_and_the_known_ones_pass(log):
    strict = triage.check(STORED / "rules.toml", log, strict=True)
    assert {verdict.rule.id: verdict.new for verdict in strict.verdicts} == VIOLATIONS
    result = triage.check(STORED / "rules.toml", log)
    assert result.passed and result.known == sum(VIOLATIONS.values())


def test_each_of_its_known_problems_can_be_put_on_the_list_to_fix(log):
    before = Path(shutil.copy(STORED / "rules.toml", "rules.toml")).read_text()
    with review_problems("rules.toml", log) as review:
        for problem in map(review.candidate, range(len(review))):
            review.answer(problem, "accept")
            assert problem.place in [one.site.place for one in triage.check("rules.toml", log).findings]
            review.answer(problem, "reject")
            assert triage.check("rules.toml", log).passed
        while review.undo():
            pass
    assert toml_file.read(Path("rules.toml").read_text(), "").known == toml_file.read(before, "").known
