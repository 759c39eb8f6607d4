"""Small questions over the page: a yes or no, a line of text, an event's name, and a failure."""

from collections.abc import Awaitable, Callable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Input

from triage.text import printable
from triage.tui.layout import BLANK, Lines, line, paragraphs, tail
from triage.tui.page import BACK, Keys, ListPage, Page, key, titled
from triage.tui.theme import BAD, QUIET
from triage.tui.widgets import Drawing


class Dialog(Page, inherit_bindings=False):
    """A title and a few sentences. Only its own keys work, so none that was typed ahead answers a rule."""

    BINDINGS: ClassVar[Keys] = [BACK]

    def __init__(self, title: Text, text: str) -> None:
        super().__init__()
        self._heading, self._text = title, text

    def top(self, width: int) -> Lines:
        return titled(self._heading, BLANK, width)

    def body(self) -> ComposeResult:
        yield Drawing(self._draw, id="body")

    def _draw(self, width: int, height: int) -> Lines:
        text = paragraphs(self._text, min(width, 100))[: max(height - 3, 1)]
        return [BLANK, *text, BLANK, self.footer(min(width, 100))]


class Failure(Dialog, inherit_bindings=False):
    BINDINGS: ClassVar[Keys] = [key("escape,enter", "back", "Go back", "back"), key("q", "app.quit", "Quit")]

    def __init__(self, title: str, cause: str) -> None:
        super().__init__(line((f"✗ {title}", f"bold {BAD}")), cause)


class Confirm(Dialog, inherit_bindings=False):
    BINDINGS: ClassVar[Keys] = [
        key("y", "confirm", "Do it", "yes"),
        key("n,escape", "back", "Leave it", "no"),
    ]

    def __init__(self, title: str, text: str, then: Callable[[], object]) -> None:
        super().__init__(line((title, "bold")), text)
        self._then = then

    async def action_confirm(self) -> None:
        self._then()
        await self.action_back()


class Prompt(Dialog):
    BINDINGS: ClassVar[Keys] = [key("enter", "save", "Save", "save")]

    def __init__(self, title: str, text: str, value: str, then: Callable[[str], object]) -> None:
        super().__init__(line((title, "bold")), text)
        self._field, self._then = field(value), then
        self._before = self._field.value

    def body(self) -> ComposeResult:
        yield self._field
        yield from super().body()

    def on_mount(self) -> None:
        self.set_focus(self._field)

    async def action_save(self) -> None:
        if self._field.value != self._before:
            self._then(self._field.value.strip())
        await self.action_back()


class EventPicker(ListPage):
    """Completes an event's name from any words of it. The `likely` names stand first."""

    BINDINGS: ClassVar[Keys] = [key("enter", "choose", "Choose the event", "choose")]

    def __init__(self, title: str, likely: Sequence[str], then: Callable[[str], Awaitable[object]]) -> None:
        super().__init__()
        self._heading, self._likely, self._then = title, likely, then
        self._field = field(placeholder="type any part of the name")
        self._typed: str | None = None
        self._names: list[str] = []

    def top(self, width: int) -> Lines:
        count = line((f"{len(self._names):,} of {len(self.review.events):,}", QUIET))
        return titled(line((self._heading, "bold")), count, width)

    def body(self) -> ComposeResult:
        yield self._field
        yield self.rows

    def on_mount(self) -> None:
        self.set_focus(self._field)
        self.on_input_changed()

    def on_input_changed(self) -> None:
        typed = self._field.value.casefold().strip()
        if typed != self._typed:
            self._typed, words = typed, typed.split()
            names = dict.fromkeys([*self._likely, *self.review.events])
            self._names = [name for name in names if all(word in name.casefold() for word in words)]
            if typed:
                self._names.sort(key=lambda name: (name.casefold() != typed, len(name)))
            self.rows.show(len(self._names))
            self.redraw()

    def row(self, index: int, width: int) -> Text:
        text = line(tail(self._names[index], width))
        text.highlight_words((self._typed or "").split(), "bold cyan", case_sensitive=False)
        return text

    def action_move(self, rows: int) -> None:
        self.on_input_changed()
        super().action_move(rows)

    async def action_choose(self) -> None:
        self.on_input_changed()
        if self._names:
            await self.action_back()
            await self._then(self._names[self.rows.cursor])


def field(value: str = "", placeholder: str = "") -> Input:
    entry = Input(printable(value), placeholder, select_on_focus=False, compact=True)
    entry.cursor_blink = False
    return entry
