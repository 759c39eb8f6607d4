"""After a change that is meant, look at the new pictures and run pytest with --snapshot-update."""

import pytest

from triage.review.loop import Review
from triage.tui.app import ReviewApp


@pytest.fixture(autouse=True)
def fixed_advice(monkeypatch):
    monkeypatch.setattr(Review, "recommendation", lambda _: "You can stop: the reason, with its numbers.")


async def scanned(pilot):
    await pilot.app.workers.wait_for_complete()


@pytest.mark.parametrize("keys", ["", "tnn"], ids=["first_view", "light_group_at_the_stop"])
def test_picture(snap_compare, review, project, keys):
    assert snap_compare(ReviewApp(review, project), press=keys, run_before=scanned)


async def test_a_wide_terminal_adds_the_code_and_the_sidebar(review, terminal, snapshot):
    async with terminal(review, (200, 60)) as screen:
        assert await screen.type("y", "y", "n", "n") == snapshot
