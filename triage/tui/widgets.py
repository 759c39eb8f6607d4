"""Two widgets that draw only the lines in sight."""

from collections.abc import Callable
from functools import lru_cache

from rich.style import Style
from rich.text import Span, Text
from textual import events
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from triage.errors import TriageError
from triage.tui.layout import BLANK, CONSOLE, Lines, clip, line, paragraphs
from triage.tui.theme import BAD, KEY, SELECTED


def _strip(widget: Widget, text: Text) -> Strip:
    return _rendered(text.plain, tuple(text.spans), widget.rich_style, widget.size.width)


@lru_cache(1024)
def _rendered(plain: str, spans: tuple[Span, ...], base: Style, width: int) -> Strip:
    """Most lines of a frame were in the one before."""
    segments = Text(plain, spans=list(spans)).render(CONSOLE)
    return Strip(segments).apply_style(base).adjust_cell_length(width, base)


def attempt(draw: Callable[[int, int], Lines], width: int, height: int) -> Lines:
    """Drawing reads the session, which another process can lock or remove."""
    try:
        return draw(width, height)
    except TriageError as error:
        return paragraphs(str(error), width, BAD)


class Drawing(Widget):
    """Shows the lines that `draw(width, height)` returns. New lines need no new layout, which is slow."""

    ALLOW_SELECT = False

    def __init__(self, draw: Callable[[int, int], Lines], id: str) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._draw = draw
        self._drawn: tuple[Size, Lines] | None = None

    def redraw(self) -> None:
        self._drawn = None
        self.refresh()

    def render_line(self, y: int) -> Strip:
        if self._drawn is None or self._drawn[0] != self.size:
            self._drawn = self.size, attempt(self._draw, *self.size)
        lines = self._drawn[1]
        return _strip(self, lines[y] if y < len(lines) else BLANK)


class Rows(ScrollView, can_focus=False, inherit_bindings=False):
    """Any number of rows, made by `draw(row, width)` as they come into sight."""

    ALLOW_SELECT = False

    def __init__(self, draw: Callable[[int, int], Text], *, selectable: bool = True) -> None:
        super().__init__()
        self.auto_links = False
        self._draw, self._selectable = draw, selectable
        self.count = self.cursor = 0

    def show(self, count: int, cursor: int = 0) -> None:
        self.count, self.virtual_size = count, Size(0, count)
        self.select(cursor, centre=True)

    def select(self, row: int, *, centre: bool = False) -> None:
        self.cursor = max(0, min(row, self.count - 1))
        if self._selectable and self.size:
            self.scroll_to_region(
                Region(0, self.cursor, 1, 1), center=centre, animate=False, force=True, immediate=True
            )
        self.refresh()

    def move(self, rows: int) -> None:
        if self._selectable:
            self.select(self.cursor + rows)
        else:
            self.scroll_to(y=self.scroll_y + rows, animate=False)

    def on_resize(self) -> None:
        self.select(self.cursor, centre=True)

    async def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if self._selectable and at is not None and (row := at.y + self.scroll_offset.y) < self.count:
            await self.run_action(f"screen.pick({row})")

    def render_line(self, y: int) -> Strip:
        row, width = y + self.scroll_offset.y, self.scrollable_content_region.width - 1
        if row >= self.count:
            return _strip(self, BLANK)
        if not self._selectable:
            return _strip(self, self._draw(row, width))
        text = line(
            ("▌" if row == self.cursor else " ", KEY), clip(self._draw(row, width - 1), width, pad=True)
        )
        if row == self.cursor:
            text.stylize_before(SELECTED)
        return _strip(self, text)
