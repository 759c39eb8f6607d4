"""What every screen shares: a table of keys, a frame, and the way back."""

from collections.abc import Callable
from functools import cached_property
from typing import ClassVar, Protocol, TypeAlias, cast

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from triage.review.loop import Review
from triage.source.tree import Place, SourceTree
from triage.tui.layout import BLANK, Lines, clip, hint, hints, line, spread
from triage.tui.theme import RULED
from triage.tui.widgets import Drawing, Rows, attempt

Keys: TypeAlias = list[BindingType]


class Host(Protocol):
    """What a page needs of the application."""

    review: Review
    source: SourceTree

    async def close_page(self) -> None: ...

    def edit(self, place: Place | None) -> None: ...

    def leave(self, *, for_problems: bool) -> None: ...


def key(keys: str, action: str, explanation: str, footer: str = "") -> Binding:
    """Help lists every key with its explanation; the footer shows the first of those that have a label."""
    return Binding(keys, action, footer, show=bool(footer), tooltip=explanation, priority=keys == "enter")


BACK = key("escape", "back", "Go back", "back")


class Page(Screen[None], inherit_bindings=False):
    """A title above, a status and the keys below. Subclasses supply what lies between."""

    AUTO_FOCUS = ""
    BINDINGS: ClassVar[Keys] = [
        key("question_mark", "app.help", ""),
        key("ctrl+z", "app.suspend_process", ""),
        key("t", "app.toggle_dark", "Switch between the dark and the light theme"),
        key("q", "app.quit", "Quit; every answer is already saved"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.message = BLANK
        """Takes the place of the status until the next key."""

    @property
    def host(self) -> Host:
        return cast(Host, self.app)

    @property
    def review(self) -> Review:
        return self.host.review

    @property
    def source(self) -> SourceTree:
        return self.host.source

    @property
    def subject(self) -> object:
        """What a verdict given now would be about."""
        return None

    def compose(self) -> ComposeResult:
        yield Drawing(lambda width, _: self.top(width), id="top")
        yield from self.body()
        yield Drawing(
            lambda width, _: [clip(self.message or self.status(width), width), self.footer(width)],
            id="bottom",
        )

    def body(self) -> ComposeResult:
        yield from ()

    def top(self, width: int) -> Lines:
        return [BLANK]

    def status(self, width: int) -> Text:
        return BLANK

    def redraw(self) -> None:
        for drawing in self.query(Drawing):
            drawing.redraw()

    def resume(self) -> None:
        """The page is in front again, and the review may have changed meanwhile."""
        self.redraw()

    def live_keys(self) -> list[list[Binding]]:
        """The keys that work now, those of one action together, this page's own first."""
        actions: dict[str, list[Binding]] = {}
        for active in self.active_bindings.values():
            if active.node is self:
                actions.setdefault(active.binding.action, []).append(active.binding)
        order = [key.action for base in type(self).__mro__ for key in vars(base).get("BINDINGS", ())]
        return sorted(actions.values(), key=lambda keys: order.index(keys[0].action))

    async def action_back(self) -> None:
        await self.host.close_page()

    def footer(self, width: int) -> Text:
        keys = [first for first, *_ in self.live_keys()]
        names = {"app.help": "help", "app.quit": "quit"}
        right = hints(self._hint(key, names[key.action]) for key in keys if key.action in names)
        left = [self._hint(key, key.description) for key in keys if key.show]
        while left and hints(left).cell_len + right.cell_len + 2 > width:
            left.pop()
        return spread(hints(left), right, width)

    def _hint(self, binding: Binding, label: str) -> Text:
        return hint(binding.key, label, self.app.get_key_display(binding))


def titled(title: Text, note: Text, width: int) -> Lines:
    return [spread(title, note, width), line(("─" * width, RULED))]


class ListPage(Page):
    """A page around one list of rows."""

    SELECTABLE = True
    BINDINGS: ClassVar[Keys] = [
        key("down,j", "move(1)", "Down, up"),
        key("up,k", "move(-1)", "Down, up"),
        key("pagedown", "turn(1)", "A page down, up"),
        key("pageup", "turn(-1)", "A page down, up"),
        key("home", "end(-1)", "To the top, the bottom"),
        key("end", "end(1)", "To the top, the bottom"),
        BACK,
    ]

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.row, selectable=self.SELECTABLE)

    def body(self) -> ComposeResult:
        yield self.rows

    def row(self, index: int, width: int) -> Text:
        raise NotImplementedError

    def redraw(self) -> None:
        super().redraw()
        self.rows.refresh()

    def action_move(self, rows: int) -> None:
        self.rows.move(rows)

    def action_turn(self, pages: int) -> None:
        self.action_move(pages * max(self.rows.size.height - 1, 1))

    def action_end(self, direction: int) -> None:
        self.action_move(direction * self.rows.count)

    def action_pick(self, row: int) -> None:
        """A click selects a row, and another opens it."""
        if row == self.rows.cursor:
            self.app.simulate_key("enter")
        self.rows.select(row)
        self.redraw()


class TextPage(ListPage):
    """Lines to read, made anew for each size by `write(width, height)`."""

    SELECTABLE = False
    BINDINGS: ClassVar[Keys] = [key("down,j", "move(1)", "Down, up", "scroll")]

    def __init__(self, title: str, write: Callable[[int, int], Lines]) -> None:
        super().__init__()
        self._name_shown, self._write = title, write
        self._lines: Lines = []

    def top(self, width: int) -> Lines:
        return titled(line((self._name_shown, "bold")), BLANK, width)

    def row(self, index: int, width: int) -> Text:
        return self._lines[index]

    def on_mount(self) -> None:
        self.resume()

    def on_resize(self) -> None:
        self.resume()

    def resume(self) -> None:
        width, height = self.app.size
        self._lines = attempt(self._write, width - 7, height - 4)
        self.rows.show(len(self._lines), self.rows.cursor)
        super().resume()
