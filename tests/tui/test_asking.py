import asyncio
import random
import re

from textual.events import Key

from triage.errors import TriageError
from triage.review import start
from triage.review.loop import Review
from triage.rules.rule import Rule
from triage.tui.widgets import Drawing

TAKE_GIVE = Rule("response", "Pool.take", "Pool.give").id
GIVE_DRAIN = Rule("response", "Pool.give", "Pool.drain").id
TAKE_DRAIN = Rule("response", "Pool.take", "Pool.drain").id
CONSTRUCTOR = [Rule("precedence", "Pool.__init__", f"Pool.{name}").id for name in ("take", "give", "drain")]


def verdicts(review, *ids):
    return [review.candidate(id).verdict for id in ids]


async def test_the_first_view_has_all_that_a_verdict_needs(review, terminal):
    async with terminal(review) as screen:
        for words in (
            "Every Pool.take is later followed by Pool.give, on the same object",
            'G("Pool.take" -> XF "Pool.give")',
            "94% likely",
            "triggered in 8 objects: held in 6, broke in 2",
            "Why: one reason; another",
            "✓ Holds in test_report[0]",
            "✗ Breaks in test_careless",
            "▶ Pool.take",
            "• Pool.give",
            "no Pool.give follows",
            "0 found · about 3 left (1 to 7) · 0 answered",
            "y accept  n reject  s skip",
        ):
            assert words in screen.text


async def test_each_key_and_its_alias_answers_and_undoes(review, terminal):
    async with terminal(review) as screen:
        for keys, verdict, told in [
            ("y a", "accept", "✓ Accepted"),
            ("n x", "reject", "✗ Rejected"),
            ("s space", "skip", "» Skipped"),
        ]:
            for key, undo in zip(keys.split(), ("u", "backspace"), strict=True):
                text = await screen.type(key)
                assert verdicts(review, TAKE_GIVE) == [verdict]
                assert f"{told}: Pool.take followed by Pool.give" in text and "u undo" in text
                assert "Every Pool.take is later followed by Pool.give" in await screen.type(undo)
                assert verdicts(review, TAKE_GIVE) == ["none"]
        assert "Nothing to undo" in await screen.type("u")


async def test_r_enter_and_escape_give_no_verdict(review, terminal):
    async with terminal(review) as screen:
        assert "r gives no verdict" in await screen.type("enter", "escape", "escape", "r")
        assert review.last() is None


async def test_each_key_of_a_burst_answers_the_rule_that_was_drawn(review, terminal, monkeypatch):
    drawn, answered = [], []
    render, answer = Drawing.render_line, Review.answer

    def rendering(self, y):
        if self.id == "body":
            drawn.append(self.screen.members())
        return render(self, y)

    def answering(self, members, verdict, **options):
        answered.append(({*members, *options["rejecting"]} == {*drawn[-1]}, members[0].row, verdict))
        answer(self, members, verdict, **options)

    monkeypatch.setattr(Drawing, "render_line", rendering)
    monkeypatch.setattr(Review, "answer", answering)
    async with terminal(review) as screen:
        await screen.type(*"ynuysnn")
    rows = [(0, "accept"), (1, "reject"), (1, "accept"), (2, "skip"), (6, "reject"), (7, "reject")]
    assert answered[:4] == [(True, *row) for row in rows[:4]]
    assert [(seen, verdict) for seen, _, verdict in answered] == [(True, verdict) for _, verdict in rows]


async def test_a_burst_keeps_its_order_across_pages_and_text_fields(review, terminal):
    async with terminal(review) as screen:
        await screen.type("m", *"yes!", "backspace", *" [/x]", "enter", "y", "question_mark", "alt+n")
    assert review.candidate(TAKE_GIVE).note == "yes [/x]"
    assert verdicts(review, TAKE_GIVE, GIVE_DRAIN) == ["accept", "reject"]


async def test_keys_after_quit_answer_nothing(review, terminal):
    async with terminal(review) as screen:
        for key in "yqyy":
            screen.app.post_message(Key(key, key))
        while screen.app.is_running:
            await asyncio.sleep(0.01)
    assert review.progress().answered == 1


async def test_an_implied_rule_is_counted_explained_and_can_be_contradicted(review, terminal):
    async with terminal(review) as screen:
        assert "+1 implied" in await screen.type("y", "y")
        text = await screen.type("slash", *"response take drain", "enter")
        assert "⇒ implied" in text and "It follows from:" in text
        assert "Contradiction: accepted rules imply 1 rejected rule" in await screen.type("n", "escape")
        text = await screen.type("exclamation_mark")
        assert "Yet these accepted rules imply it" in text and "Pool.give followed by Pool.drain" in text
    assert verdicts(review, TAKE_DRAIN) == ["reject"]


async def test_a_group_is_one_question_and_one_undo(review, terminal):
    async with terminal(review) as screen:
        text = await screen.type("y", "y")
        assert "any of these 3 calls" in text and re.search(
            r"\[x\] take 8/8 +\[x\] give 6/6 +\[x\] drain 8/8", text
        )
        assert "▶ Pool.give" in await screen.type("right_square_bracket")
        assert "Accepted 3 rules" in await screen.type("y")
        assert verdicts(review, *CONSTRUCTOR) == ["accept"] * 3
        assert "any of these 3 calls" in await screen.type("u")
        assert verdicts(review, *CONSTRUCTOR) == ["none"] * 3


async def test_an_unticked_member_is_rejected_in_the_step_that_accepts_the_others(review, terminal):
    async with terminal(review) as screen:
        assert "[ ] give" in await screen.type("y", "y", "right_square_bracket", "minus")
        await screen.click("[x] drain")
        assert "[ ] drain" in await screen.click("[x] drain")
        assert "Accepted 1 and rejected 2" in await screen.type("y")
        assert verdicts(review, *CONSTRUCTOR) == ["accept", "reject", "reject"]
        await screen.type("u")
    assert verdicts(review, *CONSTRUCTOR) == ["none"] * 3


async def test_a_group_can_be_taken_one_by_one(review, terminal):
    async with terminal(review) as screen:
        assert "One by one: 2 of 3" in await screen.type("s", "s", "g", "n", "y", "u")
        assert "One by one" not in await screen.type("n", "y")
    assert verdicts(review, *CONSTRUCTOR) == ["reject", "reject", "accept"]


async def test_the_never_rules_of_an_event_are_one_question(review, terminal):
    review.answer([review.candidate(row) for row in range(9)], "reject")
    async with terminal(review) as screen:
        assert "After Pool.drain there is never any of these 2 calls" in screen.text
        assert "Nothing is left to ask" in await screen.type("y", "y", "n")
    assert [found.kind for found in review.accepted()] == ["never", "never"]


async def test_the_stop_gives_its_reason_and_takes_no_key(review, terminal):
    async with terminal(review) as screen:
        text = await screen.type("y", "n", "n")
        assert "You can stop: 1 found" in text and "v recheck" in text
        await screen.type("y")
    assert review.progress().answered == 4


async def test_a_recheck_hides_the_earlier_verdict_and_can_change_it(review, terminal):
    async with terminal(review, (200, 60)) as screen:
        text = await screen.type("n", "n", "n", "v", "slash", "l", "p", "u")
        assert "Recheck" in text and "0 of 1 answered" in text
        assert not any(word in text for word in ("likely", "%", "ejected", "Why", "found"))
        doubted = review.next("recheck").id
        assert "1 changed" in await screen.type("y")
        assert verdicts(review, doubted) == ["accept"]
        assert "0 of 1 answered" in await screen.type("u")
        assert "likely" in await screen.type("escape")
        assert verdicts(review, doubted) == ["reject"]


async def test_an_audit_shows_its_cost_first_and_survives_a_quit(review, terminal):
    review.answer(review.next(), "accept")
    async with terminal(review) as screen:
        assert "Start an audit of 10 questions?" in await screen.type("A") and review.round("audit") is None
        text = await screen.type("y", "n", "n")
        assert "2 of 10 answered" in text and "likely" not in text
    async with terminal(review, mode="audit") as screen:
        assert "2 of 10 answered" in screen.text
        assert "0 real among 10" in await screen.type(*"n" * 8)


async def test_a_failed_write_is_never_shown_as_taken(review, terminal, monkeypatch):
    def full(*_):
        raise TriageError("calls.triage: the disk is full")

    async with terminal(review) as screen:
        with monkeypatch.context() as patch:
            patch.setattr("triage.session.file.SessionFile.append", full)
            text = await screen.type("y")
        assert "Your answer was not saved" in text and "the disk is full" in text
        text = await screen.type("n", "y", "enter")
        assert "0 answered" in text and "Accepted" not in text and review.last() is None
        await screen.type("y")
    assert verdicts(review, TAKE_GIVE) == ["accept"]


async def test_a_teammates_answer_shows_but_never_swaps_the_question(review, terminal):
    async with terminal(review) as screen:
        with start.open(review.path, reviewer="other") as other:
            other.answer(other.candidate(TAKE_GIVE), "accept")
        screen.app.keep_in_touch()
        text = await screen.type()
        assert "1 found" in text and "Every Pool.take is later followed by Pool.give" in text
        await screen.type("n")
    assert review.candidate(TAKE_GIVE).votes == {"other": True, "reviewer": False}


async def test_no_run_of_keys_breaks_the_screen(review, terminal):
    keys = [
        *"ynsuumodcjkgvlpAftr",
        *("enter", "escape", "escape", "tab", "slash", "plus", "question_mark", "end", "pagedown"),
        *("exclamation_mark", "full_stop", "right_square_bracket", "backspace"),
    ]
    chance = random.Random(1)
    async with terminal(review) as screen:
        for size in [(80, 24), (200, 60), (20, 6), (120, 35)]:
            await screen.pilot.resize_terminal(*size)
            for _ in range(5):
                assert (await screen.type(*chance.choices(keys, k=4))).strip()
        assert screen.app.is_running
