"""A small project with its traces, and a review of them whose numbers are fixed here."""

import asyncio
import csv
from contextlib import asynccontextmanager
from dataclasses import replace

import numpy as np
import pytest
from textual import events

from triage.review import start
from triage.review.loop import Review
from triage.review.models import Model
from triage.stopping.state import Estimate
from triage.tui.app import ReviewApp

LIBRARY = '''\
class Pool:
    """Keeps connections to one database."""

    def __init__(self, size=4):
        self.free = size

    def take(self, timeout: float = 1.0) -> "Connection":
        """Borrow a connection.

        The caller must give it back.
        """

    def give(self, connection):
        """Return a borrowed connection."""

    def drain(self):
        """Close every connection. The pool cannot be used again."""
'''
CLIENT = """\
def report(rows):
    pool = Pool()
    for row in rows:
        connection = pool.take()
        log("taken")
        pool.give(connection)
    pool.drain()


def careless():
    pool = Pool()
    pool.take()  # never given back
    pool.drain()


def hasty(pool):
    pool.take(timeout=0)
"""
RULES = [
    ("response", "Pool.take", "Pool.give"),
    ("response", "Pool.give", "Pool.drain"),
    ("precedence", "Pool.__init__", "Pool.take"),
    ("precedence", "Pool.__init__", "Pool.give"),
    ("precedence", "Pool.__init__", "Pool.drain"),
    ("response", "Pool.take", "Pool.drain"),
    ("response", "Pool.take", "db.log"),
    ("precedence", "db.log", "Pool.give"),
    ("response", "Pool.give", "Pool.take"),
    ("never", "Pool.drain", "Pool.take"),
    ("never", "Pool.drain", "Pool.give"),
]


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


def calls():
    loop = [("Pool.take", 4), ("db.log", 5), ("Pool.give", 6)]
    for number in range(6):
        yield f"test_report[{number}]", [("Pool.__init__", 2), *loop * (number + 1), ("Pool.drain", 7)]
    yield "test_careless", [("Pool.__init__", 11), ("Pool.take", 12), ("Pool.drain", 13)]
    yield "test_hasty", [("Pool.__init__", 2), ("Pool.take", 17), ("Pool.drain", 7)]


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("NO_COLOR", "VISUAL", "EDITOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "db.py").write_text(LIBRARY)
    (tmp_path / "client.py").write_text(CLIENT)
    rows = [
        (trace, name, "" if name == "db.log" else 1, f"client.py:{line} report")
        for trace, events in calls()
        for name, line in events
    ]
    write_csv(tmp_path / "calls.csv", "trace,event,object,site", rows)
    write_csv(
        tmp_path / "rules.csv",
        "kind,first,then,scope",
        [(*rule, "trace" if "db.log" in rule else "object") for rule in RULES],
    )
    return tmp_path


@pytest.fixture
def steady(monkeypatch):
    """Asks in the list's order and stops after two rejections, whatever the prior and the learner say."""
    update = Model.update

    def fixed(self, *arguments, **options):
        forecast = update(self, *arguments, **options)
        probability = 0.94 * 0.7 ** np.resize(
            [0, 1, 2, 2.5, 3, 5, 6, 7, 8, 9, 9.5], len(forecast.probability)
        )
        left = probability[forecast.undecided].sum()
        estimate = Estimate(left, int(left / 2), int(2 * left) + 1)
        state = replace(forecast.state, probability=probability, estimate=estimate)
        stop = (~state.accepted).sum() >= 2
        return replace(forecast, state=state, priority=probability, stop=stop, finds_left=estimate)

    monkeypatch.setattr(Model, "update", fixed)
    monkeypatch.setattr(Review, "reasons", lambda _, one: [] if one.blind else ["one reason", "another"])
    monkeypatch.setattr("triage.review.results.pace", lambda times: None)


@pytest.fixture
def review(project, steady):
    inputs = {"traces": [project / "calls.csv"], "candidates": project / "rules.csv"}
    with start.create(project / "calls.triage", **inputs, prior="flat", reviewer="reviewer") as made:
        yield made


class Terminal:
    """The real screen, with keys that arrive all at once as a fast typist's do."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def type(self, *keys):
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))
        taken = asyncio.Event()
        self.app.call_later(taken.set)
        await asyncio.wait_for(taken.wait(), 30)
        await self.pilot.pause(0)
        return self.text

    @property
    def text(self):
        lines = self.app.screen._compositor.render_strips()
        return "\n".join(line.text.rstrip() for line in lines)

    async def click(self, words):
        row, line = next((row, line) for row, line in enumerate(self.text.split("\n")) if words in line)
        await self.pilot.click(offset=(line.index(words), row))
        return await self.type()


@pytest.fixture
def terminal(tmp_path):
    @asynccontextmanager
    async def opened(review, size=(80, 24), mode="review", problems=None):
        async with ReviewApp(review, tmp_path, mode, problems).run_test(size=size) as pilot:
            await pilot.app.workers.wait_for_complete()
            await pilot.pause(0)
            yield Terminal(pilot)

    return opened
