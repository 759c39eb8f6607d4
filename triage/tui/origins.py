"""How a rule fares in the application's own calls, apart from those that its tests make."""

from rich.text import Text

from triage.rules.excerpts import by_tests
from triage.tui.examples import ExampleView
from triage.tui.layout import Lines, line, wrap
from triage.tui.theme import BAD, GOOD, QUIET


def origins(view: ExampleView, width: int) -> Lines:
    """One line of counts, or none if no call in the log is a test's."""
    if not by_tests(view.log).any() or not view.sides:
        return []
    both = line("calls made by the application: ", _counts(view, False), "   by tests: ", _counts(view, True))
    return wrap(both, width)


def _counts(view: ExampleView, of_tests: bool) -> Text:
    held, broke = (
        sum(
            int((by_tests(view.log)[group.positions] == of_tests).sum())
            for pane in view.sides
            if pane.style == style
            for group in pane.groups
        )
        for style in (GOOD, BAD)
    )
    if not held + broke:
        return line(("none", QUIET))
    return line(
        (f"{held:,} held", GOOD if held else QUIET), ", ", (f"{broke:,} broke", BAD if broke else QUIET)
    )
