"""From the stop of a review to the list to fix."""

from pathlib import Path

import pytest

import triage
from triage.review.counting import ProblemCount
from triage.review.problems import review_problems

SOURCE = "def load(path):\n    f = open(path)\n    text = f.read()\n    f.close()\n    return text\n"


@pytest.fixture(autouse=True)
def in_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pyproject.toml").touch()


async def test_the_stop_counts_the_problems_and_one_key_leads_to_them(review, terminal):
    problems = ProblemCount(review)
    async with terminal(review, problems=problems) as screen:
        assert "f does nothing here" in await screen.type("f")
        assert "f export to rules.toml" in await screen.type("y", "n", "n")
        problems.start()
        problems.poll(60)
        assert "The rules find 3 problems:  f export" in await screen.type("j")
        Path("rules.toml").touch()
        assert "Export to rules.toml, which exists?" in await screen.type("f")
        await screen.type("n")
        Path("rules.toml").unlink()
        await screen.pilot.press("f")
    assert screen.app.return_value is True


async def test_a_problem_shows_its_way_out_and_takes_a_reason(terminal):
    Path("app.py").write_text(SOURCE)
    Path("rules.toml").write_text('packs = ["stdlib"]\n')
    with review_problems("rules.toml") as review:
        async with terminal(review) as screen:
            for words in (
                "In load, no close follows if `read()` on line 3 raises.",
                "Why: sure from the source",
            ):
                assert words in screen.text
            assert "▶ 2 " in screen.text and "↳ 3 " in screen.text and "y to fix  n known" in screen.text
            assert "Known: app.py:2" in await screen.type("m", *"tiny", "enter", "n")
    assert 'reason = "tiny"' in Path("rules.toml").read_text()


async def test_enter_opens_the_trace_of_a_problem(project, terminal):
    Path("rules.toml").write_text('[[rule]]\nevery = "Pool.take"\nfollowed-by = "Pool.give"\n')
    with review_problems("rules.toml", triage.read_log(["calls.csv"])[0]) as review:
        async with terminal(review) as screen:
            assert "trace test_careless" in await screen.type("enter")
        async with terminal(review, (100, 40)) as screen:
            assert "trace test_careless" in screen.text and "never given back" in screen.text


async def test_a_problem_follows_its_line_when_the_file_is_edited(terminal):
    Path("app.py").write_text(SOURCE)
    Path("rules.toml").write_text('packs = ["stdlib"]\n')
    with review_problems("rules.toml") as review:
        Path("app.py").write_text("import os\n\n" + SOURCE)
        async with terminal(review) as screen:
            assert "▶ 4 " in screen.text and "↳ 5 " in screen.text and "edited" not in screen.text
        Path("app.py").write_text(SOURCE.replace("open(path)", "path"))
        async with terminal(review) as screen:
            assert "This code has been edited" in screen.text
