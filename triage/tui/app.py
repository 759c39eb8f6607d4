"""The application: takes keys strictly in order, and owns the terminal."""

import asyncio
import gc
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import cast

from textual import events
from textual.app import App, SuspendNotSupported
from textual.dom import DOMNode
from textual.widgets import Input

from triage.errors import TriageError
from triage.review.counting import ProblemCount
from triage.review.loop import Review
from triage.review.views import Mode
from triage.rules.index import occurrences
from triage.source.tree import Place, SourceTree
from triage.tui import code, theme
from triage.tui.asking import AskingPage
from triage.tui.dialogs import Failure
from triage.tui.editor import editor_command
from triage.tui.help import HelpPage
from triage.tui.layout import BLANK, hint, line
from triage.tui.page import Page

_WATCH_SECONDS = 2
_COUNT_SECONDS = 0.5
_AWAY_SECONDS = 30 * 60
_HUNG_UP = 129


class ReviewApp(App[bool]):
    """It ends with True if the reviewer wants to go through the problems next."""

    TITLE = "triage"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False

    def __init__(
        self,
        review: Review,
        source: Path | None = None,
        mode: Mode = "review",
        problems: ProblemCount | None = None,
    ) -> None:
        # With the terminal's own colours as the base, NO_COLOR gives none at all rather than greys.
        super().__init__(ansi_color="NO_COLOR" in os.environ or None)
        self.review, self.source = review, SourceTree(source or Path.cwd())
        self.ansi_theme_dark, self.ansi_theme_light = theme.DARK_COLOURS, theme.LIGHT_COLOURS
        self.register_theme(theme.DARK)
        self.register_theme(theme.LIGHT)
        self.theme = "dark" if self.current_theme.dark else "light"
        if review.log is not None:
            occurrences(review.log, "")  # Builds the index that makes the first excerpt as quick as the rest.
        self._quitting = False
        self._last_key = time.monotonic()
        self.asking = AskingPage(review, mode, problems)

    @property
    def page(self) -> Page:
        return cast(Page, self.screen)

    async def on_mount(self) -> None:
        await self.push_screen(self.asking)
        self.run_worker(self._scan())
        self.set_interval(_WATCH_SECONDS, self.keep_in_touch)
        self.set_interval(_COUNT_SECONDS, self._count_problems)
        if not self.is_headless and sys.platform != "win32":
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, self._hang_up)
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit)

    async def on_event(self, event: events.Event) -> None:
        """Textual passes keys through each widget's own queue, where a later one can overtake an earlier."""
        if not isinstance(event, events.Key):
            await super().on_event(event)
        elif self.is_running and not self._quitting:
            self.app_focus, self._last_key = True, time.monotonic()
            if event.key.startswith("alt+") and len(event.key) == 5 and self.page is not self.asking:
                # Escape and a quick next key reach us as one.
                await self._press("escape", None)
                await self._press(event.key[-1], event.key[-1])
            else:
                await self._press(event.key, event.character if event.is_printable else None)

    async def _press(self, key: str, character: str | None) -> None:
        page, subject = self.page, self.page.subject
        page.message = BLANK
        if key in ("ctrl+c", "ctrl+q"):
            await self.action_quit()
        elif character and isinstance(page.focused, Input):
            page.focused.replace(character, *page.focused.selection)
        elif active := page.active_bindings.get(key):
            await self._attempt(active.binding.action, active.node)
        elif character:
            page.message = line(
                f"{character} does nothing here:  ", hint("question_mark", "lists the keys", "?")
            )
        self.page.redraw()
        if self.page.subject != subject and not self._quitting:
            await self._drawn()

    async def _attempt(self, action: str, node: DOMNode) -> None:
        try:
            await self.run_action(action, node)
        except TriageError as error:
            await self.push_screen(Failure("That did not work", str(error)))

    async def _drawn(self) -> None:
        """Wait until the page is on the terminal, so that the next key meets a candidate that was shown."""
        with suppress(TimeoutError):  # A page that has failed never draws.
            await asyncio.wait_for(self.page.wait_for_refresh(), 1)

    async def close_page(self) -> None:
        await self.pop_screen()
        self.page.resume()

    def edit(self, place: Place | None) -> None:
        if place is None:
            self.page.message = line(code.MISSING)
            return
        command = editor_command(place)
        failure = None
        with suppress(SuspendNotSupported), self.suspend():
            try:
                subprocess.run(command, check=False)
            except OSError as error:
                # Raised only once the terminal is ours again.
                failure = TriageError(f"cannot run the editor {command[0]}: {error.strerror}")
        if failure:
            raise failure
        self.source.forget()

    async def action_help(self) -> None:
        if isinstance(self.page, HelpPage):
            await self.close_page()
        else:
            await self.push_screen(HelpPage(self.page))

    def action_toggle_dark(self) -> None:
        self.theme = "light" if self.current_theme.dark else "dark"

    async def action_quit(self) -> None:
        self.leave(for_problems=False)

    def leave(self, *, for_problems: bool) -> None:
        self._quitting = True
        self.exit(for_problems)

    def _count_problems(self) -> None:
        """Count while the reviewer thinks, so that the number is there whenever they stop."""
        if problems := self.asking.problems:
            with suppress(TriageError):
                if time.monotonic() - self._last_key > _COUNT_SECONDS:
                    problems.start()
            if problems.poll():
                self.page.redraw()

    async def _scan(self) -> None:
        rested = time.monotonic()
        for _ in self.source.scan():
            if time.monotonic() - rested > 0.005:
                await asyncio.sleep(0.002)
                rested = time.monotonic()
        self.page.redraw()

    def keep_in_touch(self) -> None:
        """Renew the hold on the question and show the team's progress, but never swap the question."""
        if not self.is_headless and not os.isatty(0):
            self._hang_up()
        with suppress(TriageError):
            changed = self.review.refresh()
            if time.monotonic() - self._last_key > _AWAY_SECONDS:
                return  # The hold runs out, and the question goes back to the team.
            self.review.next(self.asking.mode)
            if self.asking.question is None and self.page is self.asking:
                self.asking.resume()
            elif changed:
                self.page.redraw()

    def _hang_up(self) -> None:
        """The terminal is gone, and Textual would wait for ever to restore it. Every answer is on disk."""
        with suppress(TriageError):
            self.review.close()
        os._exit(_HUNG_UP)


def run(
    review: Review, *, source: Path | None = None, mode: Mode = "review", problems: ProblemCount | None = None
) -> bool:
    """Show the review, or a recheck or audit that has been started. Return whether its problems come next."""
    if source is not None and not source.is_dir():
        raise TriageError(f"{source}: the source must be a folder")
    app = ReviewApp(review, source, mode, problems)
    gc.freeze()  # A full collection over all that is loaded would delay a key by several frames.
    goes_on = app.run()
    if app.return_code:
        sys.exit(app.return_code)
    return bool(goes_on)
