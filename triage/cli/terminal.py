"""Standard error: messages, and a bar for work that lasts."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import click

from triage import progress
from triage.text import printable

QUIET_FOR = 0.4
"""Seconds of work that go by without a bar."""


@contextmanager
def while_read(stream: TextIO) -> Iterator[None]:
    """A reader that has seen enough, such as `head`, ends the block and changes no exit code.

    Nor does any failure to write a message to standard error.
    """
    harmless = OSError if stream is sys.stderr else BrokenPipeError
    try:
        yield
    except harmless:
        # Later writes, and Python's last flush, would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(text: str) -> None:
    with while_read(sys.stderr):
        click.echo(printable(text), err=True)


@contextmanager
def working() -> Iterator[None]:
    """Show what the block reports through `progress.report`, if it lasts and somebody is watching."""
    if not sys.stderr.isatty() or progress.watcher.get():
        yield
        return
    latest: list[tuple[str, float | None]] = [("Working", None)]
    done = threading.Event()

    def watch(step: str, share: float | None) -> None:
        latest[0] = step, share

    def draw() -> None:
        if done.wait(QUIET_FOR):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        with Progress(
            *columns, console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
        ) as bar:
            bar.add_task("")
            [task] = bar.tasks
            while not done.is_set():
                step, share = latest[0]
                task.description = printable(step)
                # A task that reaches its total stops its clock, though more steps may follow.
                task.total, task.completed = (None, 0) if share is None else (1.001, share)
                bar.refresh()
                done.wait(0.1)

    drawing = threading.Thread(target=draw, daemon=True)
    token = progress.watcher.set(watch)
    drawing.start()
    try:
        yield
    finally:
        done.set()
        drawing.join()
        progress.watcher.reset(token)
