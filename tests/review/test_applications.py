"""What a review asks of an application, whose own code makes most of the calls."""

import random

import pytest

import triage
from tests.checking.logs import write_csv
from triage import Rule
from triage.review import prepare
from triage.rules.excerpts import examples
from triage.source.habits import read_habits
from triage.source.site import Site
from triage.source.tree import SourceTree

HEADER = "trace,event,object,depth,site,result,class"
SOURCE = """\
def serve(user):
    user.assume()
    try:
        work()
    finally:
        user.revert()

def show(page):
    page.heading()
    page.footer()

def later(stack):
    db = Db()
    stack.callback(db.close)
"""


def life(trace, kind, *calls, module="app"):
    """The rows of one object. Each call is a method and its site."""
    return [(trace, f"{kind}.{name}", kind, 0, site, "void", f"{module}.{kind}") for name, site in calls]


def questions(review, accept=lambda member: False):
    asked = []
    while not review.progress().stop:
        asked.append(question := review.question())
        yes = [one for one in question.members if accept(one)]
        no = [one for one in question.members if one not in yes]
        review.answer(yes or no, "accept" if yes else "reject", rejecting=no if yes else ())
    return asked


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("application"), []
    (folder / "app.py").write_text(SOURCE)
    for test in range(30):
        rows += life(test, "User", ("assume", "app.py:2 serve"), ("revert", "app.py:6 serve"))
        rows += life(test, "Page", ("heading", "app.py:9 show"), ("footer", "app.py:10 show"))
        rows += life(test, "Gate", *[("acquire", "app.py:20 go"), ("release", "app.py:21 go")] * 2)
        helper = ("start", "tests/test_a.py:1 t"), ("stop", "tests/test_a.py:2 t")
        rows += life(test, "Stub", *helper, module="app.testing.stubs")
        for kind in ("Db", "Cache", "Feed"):
            site = "tests/test_a.py:3 t" if test % 5 else "app.py:30 main"
            calls = [("__init__", site), ("use", site), ("close", site)]
            leaks = kind == "Feed" and test not in (5, 10, 15, 20, 25)
            rows += life(test, kind, *calls[: 3 - leaks])
    write_csv(folder / "calls.csv", HEADER, rows)
    return folder


@pytest.fixture
def review(folder):
    with triage.create(None, traces=[folder / "calls.csv"], source=folder) as review:
        yield review


def test_a_protected_pair_leads_a_mere_sequence_is_unlikely_and_a_helper_is_not_asked(review):
    why = review.reasons(review.candidate("response|User.assume|User.revert"))
    assert "the source protects revert with `finally` (app.py:6)" in why
    asked = questions(review, lambda one: one.kind == "response")
    assert "response|User.assume|User.revert" in {one.candidate.id for one in asked[:4]}
    shown = [one for question in asked for one in question.members]
    assert not [one for one in shown if one.first.startswith("Stub")]
    assert not [one for one in shown if one.first.startswith("Page") and one.probability > 0.1]


def test_closing_is_one_question_in_which_a_class_that_mostly_leaks_starts_unticked(review):
    (closing,) = [one for one in questions(review) if one.title.startswith("Objects of these 3 classes")]
    assert {one.id for one in closing.members} == {
        f"response|{kind}.__init__|{kind}.close" for kind in ("Db", "Cache", "Feed")
    }
    assert {one.first for one in closing.doubtful} == {"Feed.__init__"}


@pytest.mark.parametrize("verdict", [True, False])
def test_what_a_pair_owes_is_asked_once(review, verdict):
    forms = {f"{kind}|Gate.acquire|Gate.release" for kind in ("response", "alternation", "balance")}
    asked = questions(review, lambda one: verdict and one.id == "response|Gate.acquire|Gate.release")
    (question,) = [one for one in asked if forms & {member.id for member in one.members}]
    assert question.candidate.kind == "response"


def test_the_applications_counterexample_comes_first_though_tests_have_more(review):
    breaking = examples(review.log, Rule("response", "Feed.__init__", "Feed.close"), "object").breaking
    assert [(one.site, len(one.positions)) for one in breaking] == [
        ("app.py:30 main", 1),
        ("tests/test_a.py:3 t", 24),
    ]


def test_habits_follow_one_variable_and_know_a_deferred_call(folder):
    habits = read_habits(SourceTree(folder), ["app.py"])
    assert {*habits.in_order} == {("assume", "revert"), ("heading", "footer"), ("Db", "close")}
    assert {pair: place.line for pair, place in habits.protected.items()} == {
        ("assume", "revert"): 6,
        ("Db", "close"): 14,
    }


@pytest.mark.parametrize(
    ("site", "in_tests"),
    [
        ("tests/a.py:1 f", True),
        ("pkg\\testing\\a.py:1", True),
        ("conftest.py:1", True),
        ("PoolTest.java:4", True),
        ("latest.py:1 test_connection", False),
        ("contest/a.py:1", False),
    ],
)
def test_a_site_is_a_tests_by_its_path(site, in_tests):
    assert Site.parse(site).in_tests == in_tests


def test_every_class_of_a_project_is_asked_though_not_all_rules_can_be_weighed(tmp_path, monkeypatch):
    monkeypatch.setattr(prepare, "MOST_WEIGHED", 40)
    chance, rows, kinds = random.Random(0), [], [f"C{number}" for number in range(20)]
    for kind in kinds:
        for test in range(10):
            names = ["__init__", "open", *chance.sample(["read", "write", "get", "put"], 3), "close"]
            rows += life(
                f"{kind}_{test}", kind, *((name, f"a.py:{at} f{test}") for at, name in enumerate(names))
            )
    with triage.create(None, traces=[write_csv(tmp_path / "calls.csv", HEADER, rows)]) as review:
        questions(review, lambda one: one.kind == "response" and one.then.endswith("close"))
        assert {one.then for one in review.accepted()} == {f"{kind}.close" for kind in kinds}
