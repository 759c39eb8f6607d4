"""Help, written from a page's live keys, so that it cannot drift."""

from textual.binding import Binding

from triage.tui.layout import GUTTER, Lines, beside, line, wrap
from triage.tui.page import Page, TextPage
from triage.tui.theme import KEY, QUIET

_KEYS = 10


class HelpPage(TextPage):
    def __init__(self, page: Page) -> None:
        super().__init__("Keys", self._list)
        self._explained: dict[str, list[list[Binding]]] = {}
        for keys in page.live_keys():
            if keys[0].tooltip:
                self._explained.setdefault(keys[0].tooltip, []).append(keys)

    def _list(self, width: int, height: int) -> Lines:
        lines = []
        for explanation, actions in self._explained.items():
            names = [
                (self.app.get_key_display(key) + " ", QUIET if alias else KEY)
                for keys in actions
                for alias, key in enumerate(keys)
            ]
            lines += beside([line(*names)], wrap(line(explanation), width - _KEYS - GUTTER), _KEYS)
        return lines
