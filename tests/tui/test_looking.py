import json
import re
from dataclasses import replace

import pytest

from tests.tui.conftest import write_csv
from triage.export.outcome import Point
from triage.review import start
from triage.rules.rule import Rule
from triage.tui.curve import recall_curve

TAKE_GIVE = Rule("response", "Pool.take", "Pool.give").id


async def test_counterexamples_are_stepped_by_site_and_examples_within_one(review, terminal):
    async with terminal(review) as screen:
        assert "Holds in test_report[1]" in await screen.type("full_stop")
        text = await screen.type("tab", "j")
        assert "Breaks in test_hasty" in text and "site 2/2" in text and "client.py:17" in text
        text = await screen.type("enter")
        assert "event 2 of 3" in text and re.search(r"▶ +17 +pool.take\(timeout=0\)", text)


async def test_a_long_trace_opens_at_the_example_and_moves_to_either_end(tmp_path, steady, terminal):
    events = ["noise"] * 20_000 + ["open", "noise", "close"] + ["noise"] * 20_000
    log = write_csv(tmp_path / "long.csv", "trace,event", [("t", event) for event in events])
    rules = write_csv(tmp_path / "one.csv", "kind,first,then", [("response", "open", "close")])
    async with terminal(start.create(None, traces=[log], candidates=rules, prior="flat")) as screen:
        text = await screen.type("enter")
        assert "event 20,001 of 40,003" in text and "▶ open" in text and "• close" in text
        assert "event 40,003 of" in await screen.type("end")
        assert "event 20,003 of" in await screen.type("left_square_bracket")


@pytest.mark.parametrize("height", [24, 22, 20])
async def test_a_short_excerpt_still_counts_every_event(tmp_path, steady, terminal, height):
    before, after = [f"a{n}" for n in range(9)], [f"b{n}" for n in range(9)]
    rows = [("bad", name) for name in (*before, "open", *after)] + [("good", "open"), ("good", "end")]
    log = write_csv(tmp_path / "two.csv", "trace,event", rows)
    rules = write_csv(tmp_path / "one.csv", "kind,first,then", [("response", "open", "end")])
    async with terminal(
        start.create(None, traces=[log], candidates=rules, prior="flat"), (80, height)
    ) as screen:
        text = screen.text.partition("Breaks in bad")[2]
    hidden = sum(map(int, re.findall(r"… (\d+) event", text)))
    assert "▶ open" in text and hidden + len(re.findall(r" [ab]\d", text)) == 18


async def test_a_trace_narrows_to_the_examples_object(review, terminal):
    async with terminal(review) as screen:
        assert "db.log" in await screen.type("enter")
        assert "db.log" not in await screen.type("o")


async def test_the_code_page_has_both_methods_and_the_call_site(review, terminal):
    async with terminal(review, (80, 30)) as screen:
        text = await screen.type("c")
    assert "def take(self, timeout: float=1.0)" in text and "The caller must give it back." in text
    assert "Return a borrowed connection." in text and re.search(r"▶ +4 +connection = pool.take\(\)", text)


async def test_the_code_page_has_the_method_of_each_alternative(project, terminal):
    (project / "rules.toml").write_text(
        '[[rule]]\nof = "Pool"\nevery = "take"\nfollowed-by = ["give", "drain"]'
    )
    review = start.create(
        None, traces=[project / "calls.csv"], candidates=project / "rules.toml", prior="flat"
    )
    async with terminal(review, (80, 40)) as screen:
        text = await screen.type("c")
    assert re.findall(r"def (\w+)\(self", text) == ["take", "drain", "give"]


async def test_the_scope_key_comes_back_to_the_owner(tmp_path, terminal):
    calls = [("t", "Cursor.fetch", 2, 1), ("t", "Connection.close", 1, "")]
    log = write_csv(tmp_path / "owned.csv", "trace,event,object,owner", calls)
    rules = write_csv(
        tmp_path / "one.csv", "kind,first,then", [("never", "Connection.close", "Cursor.fetch")]
    )
    async with terminal(start.create(None, traces=[log], candidates=rules, prior="flat")) as screen:
        scopes = [screen.app.asking.shown.scope]
        for _ in range(3):
            await screen.type("o")
            scopes.append(screen.app.asking.shown.scope)
    assert scopes == ["owner", "object", "trace", "owner"]


async def test_the_editor_opens_at_the_selected_method(review, terminal, monkeypatch):
    opened = []
    async with terminal(review) as screen:
        monkeypatch.setattr(screen.app, "edit", lambda place: opened.append((place.path.name, place.line)))
        await screen.type("e", "c", "e", "tab", "j", "e", "tab", "e")
    assert opened == [("client.py", 4), ("db.py", 7), ("db.py", 13), ("client.py", 4)]


async def test_a_group_that_shares_its_second_event_lists_the_first_ones(tmp_path, steady, terminal):
    names = ["File.read", "File.write", "File.close"]
    log = write_csv(tmp_path / "file.csv", "trace,event,object", [("t", name, 1) for name in names])
    rules = [("response", name, "File.close", "object") for name in names[:2]]
    listed = write_csv(tmp_path / "closing.csv", "kind,first,then,scope", rules)
    async with terminal(start.create(None, traces=[log], candidates=listed, prior="flat")) as screen:
        assert "File.close, on the same object\n    [x] read 1/1   [x] write 1/1\n" in screen.text


async def test_a_warning_shows_its_code(project, steady, terminal):
    where = {"artifactLocation": {"uri": str(project / "client.py")}, "region": {"startLine": 12}}
    result = {"ruleId": "R1", "message": {"text": "Leaked"}, "locations": [{"physicalLocation": where}]}
    run = {"tool": {"driver": {"name": "lint"}}, "results": [result]}
    (project / "lint.sarif").write_text(json.dumps({"version": "2.1.0", "runs": [run]}))
    async with terminal(start.create(None, candidates=project / "lint.sarif")) as screen:
        assert "Leaked" in screen.text and re.search(r"▶ 12 +pool.take\(\)  # never", screen.text)
        assert "def report" in await screen.type(*"kkk")


async def test_missing_source_and_a_missing_editor_are_named(review, project, terminal):
    async with terminal(review) as screen:
        assert "Set EDITOR" in await screen.type("e")
    (project / "client.py").unlink()
    async with terminal(review) as screen:
        assert "--source" in await screen.type("e")


async def test_scope_and_note_change_the_rule_on_screen(review, terminal):
    async with terminal(review) as screen:
        text = await screen.type("o", "m", *"see docs", "enter")
        assert "Pool.give, in the same trace" in text and "8 traces" in text and "Note: see docs" in text
        assert "Pool.give, on the same object" in await screen.type("u", "u")


async def test_related_rules_show_their_verdicts_and_take_answers(review, terminal):
    async with terminal(review) as screen:
        assert re.search(r"Pool.give followed by Pool.take +reverse", await screen.type("l"))
        assert re.search(r"✗ +Pool.give followed by Pool.take", await screen.type("n"))
        assert "Every Pool.take is later followed by Pool.give" in await screen.type("escape")


async def test_search_filters_by_words_verdict_and_event_and_changes_answers(review, terminal):
    async with terminal(review) as screen:
        assert "2 of 11" in await screen.type("n", "slash", *"never")
        assert "2 of 11" in await screen.type("ctrl+u", "enter", "e", *"log", "enter")
        assert re.search(r"Search +rejected +1 of 11", await screen.type("e", "tab", "tab"))
        assert "✗ rejected (reviewer no)" in await screen.type("enter")
        assert re.search(r"✓ +Pool.take followed by Pool.give", await screen.type("y"))
    assert review.candidate(TAKE_GIVE).verdict == "accept"


async def test_dismissing_an_event_shows_its_count_asks_first_and_undoes_as_one(review, terminal):
    async with terminal(review) as screen:
        assert "Dismiss 2 open rules on db.log?" in await screen.type("d", *"log", "enter", "enter")
        await screen.type("n")
        assert review.progress().dismissed == 0
        assert "Dismissed: db.log" in await screen.type("d", *"log", "enter", "y")
        assert review.progress().dismissed == 2
        await screen.type("u")
    assert review.progress().dismissed == review.progress().answered == 0


async def test_a_new_rule_shows_its_evidence_before_it_is_added(review, terminal):
    async with terminal(review) as screen:
        text = await screen.type("plus", *"init", "enter", *"dra", "enter")
        assert re.search(r"Pool.__init__ followed by Pool.drain +held in 8 of 8", text)
        assert "✓ Holds in" in await screen.type("enter") and len(review) == 11
        assert "✓  Pool.__init__ followed by" in await screen.type("y")
    assert [found.rule for found in review.accepted()] == [Rule("response", "Pool.__init__", "Pool.drain")]


async def test_progress_has_the_curve_and_the_protocol(review, terminal):
    async with terminal(review, (80, 50)) as screen:
        text = await screen.type("y", "y", "p")
    assert "95% target" in text and "2 answers" in text
    assert "○ after take" in text and "└─ give → after give" in text


def test_the_curve_rises_with_the_finds_under_the_band_and_the_target(review):
    points = [Point(answers, min(answers, 4), 5, 7) for answers in range(9)]
    progress = replace(review.progress(), facts=4, facts_remaining=1.0)
    rows = [row.plain[3:] for row in recall_curve(points, progress, 12, 10)[:8]]
    assert rows == [
        "         ",
        "░░░░░░░░░",
        "░░░░░░░░░",
        "╌╌╌╌╌╌╌╌╌",
        "    █████",
        "   ██████",
        "  ███████",
        " ████████",
    ]


async def test_the_mouse_answers_opens_and_selects(review, terminal):
    async with terminal(review) as screen:
        await screen.click("Breaks in")
        assert "event 2 of 3" in await screen.click("Breaks in")
        await screen.click("esc back")
        assert "✓ Accepted" in await screen.click("y accept")
        await screen.click("/ search")
        await screen.click("db.log before any")
        assert '!"Pool.give" W "db.log"' in await screen.click("db.log before any")


@pytest.mark.parametrize("size", [(80, 24), (200, 60)])
async def test_any_name_stays_text_on_every_page(tmp_path, steady, terminal, size):
    first, then = "list[int].[/x]\x1b]0;title\x07", "閉じる\u202e" + "very_long_" * 40 + "end"
    (tmp_path / "a[b].py").write_text("call()  # \x1b[2J [red]\n")
    rows = [("[bold]\x9bt", name, "a[b].py:1") for name in (first, then)]
    log = write_csv(tmp_path / "odd.csv", "trace,event,site", rows)
    review = start.create(None, traces=[log], prior="flat", kinds=("response",))
    async with terminal(review, size) as screen:
        for keys in ("", "enter", "escape slash", "escape d", "enter", "escape m", "escape y p end"):
            text = await screen.type(*keys.split())
            assert "[/x]\\x1b]0;title\\x07" in text
            assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", text)
        assert "# \\x1b[2J [red]" in await screen.type("escape", "u", "c")


async def test_a_tables_row_shows_its_text_and_scrolls(tmp_path, steady, terminal):
    rows = [("1", "A [b] paper", "word " * 600 + "conclusion"), ("2", "Another paper", "Short.")]
    review = start.create(None, candidates=write_csv(tmp_path / "papers.csv", "id,title,text", rows))
    async with terminal(review) as screen:
        assert "A [b] paper" in screen.text and "conclusion" not in screen.text
        assert "conclusion" in await screen.type(*"j" * 12)
        text = await screen.type("o", "d", "plus", "enter", "y")
        assert "Another paper" in text and "Accepted: A [b] paper" in text
        assert "✓ accepted" in await screen.type("slash")


async def test_help_lists_the_keys_that_work_with_their_aliases(review, terminal):
    async with terminal(review, (80, 40)) as screen:
        text = await screen.type("question_mark")
        assert (
            re.search(r"y a +Accept", text) and re.search(r"n x +Reject", text) and "one by one" not in text
        )
        assert "one by one" in await screen.type("escape", "y", "y", "question_mark")


@pytest.mark.parametrize("keys", ["", "slash", "c"])
async def test_no_color_draws_in_the_terminals_own_colours(review, terminal, monkeypatch, keys):
    monkeypatch.setenv("NO_COLOR", "1")
    async with terminal(review, (200, 60)) as screen:
        await screen.type(*keys.split())
        styles = {part.style for row in screen.app.screen._compositor.render_strips() for part in row}
    colours = {colour for style in styles if style for colour in (style.color, style.bgcolor) if colour}
    assert colours and all(colour.is_default for colour in colours)


async def test_a_rule_is_changed_piece_by_piece_and_accepted_in_place_of_the_old(review, terminal):
    async with terminal(review) as screen:
        assert "held in 6, broke in 2" in await screen.type("E")
        text = await screen.type("down", "down", "plus", *"drain", "enter")
        assert "followed by Pool.drain or Pool.give" in text and "held in 8, broke in 0" in text
        assert "Pool.drain that returned true or" in await screen.type("equals_sign")
        await screen.type(*["equals_sign"] * 6, "end", "up", "enter")
        assert review.progress().answered == 0
        assert "Accepted 1 and rejected 1" in await screen.type("y")
    assert [one.id for one in review.accepted()] == ["response|Pool.take|Pool.drain||Pool.give|class Pool"]
    assert review.candidate(TAKE_GIVE).verdict == "reject"


async def test_a_rule_is_given_an_arguments_value_and_made_one_on_a_hold(tmp_path, terminal):
    calls = [("lock", 'mode="w"'), ("write", ""), ("lock.__exit__", ""), ("lock", '!mode="w"'), ("write", "")]
    write_csv(tmp_path / "calls.csv", "trace,event,with,thread", [("t", *call, 0) for call in calls])
    write_csv(tmp_path / "rules.csv", "kind,first,then", [("precedence", "lock", "write")])
    inputs = {"traces": [tmp_path / "calls.csv"], "candidates": tmp_path / "rules.csv"}
    with start.create(tmp_path / "calls.triage", **inputs, prior="flat") as review:
        async with terminal(review) as screen:
            text = await screen.type("E", *["enter"] * 7)
            assert "write comes only between lock and lock.__exit__, in the same thread" in text
            text = await screen.type("down", "w")
            assert 'between lock(mode="w") and' in text and "is held" in text
            await screen.type("y")
        (accepted,) = review.accepted()
    assert (accepted.id, accepted.scope) == ('inside|lock|=mode="w"|write|until lock.__exit__', "thread")


async def test_closings_are_listed_by_class_and_the_applications_calls_are_counted_apart(tmp_path, terminal):
    rows = []
    for test in range(10):
        site = "tests/test_a.py:3 t" if test else "app.py:30 main"
        for kind in ("Db", "Feed"):
            calls = ["__init__", "close"][: 1 if kind == "Feed" and test > 2 else 2]
            rows += [(test, f"{kind}.{name}", kind, 0, site) for name in calls]
    log = write_csv(tmp_path / "calls.csv", "trace,event,object,depth,site", rows)
    async with terminal(start.create(None, traces=[log])) as screen:
        text = await screen.type("right_square_bracket")
    assert "Objects of these 2 classes are closed" in text
    assert "[x] Db, by close 10/10" in text and "[ ] Feed, by close 3/10" in text
    assert "calls made by the application: 1 held, 0 broke   by tests: 2 held, 7 broke" in text
