"""From a key press to the frame that answers it, in a pseudo-terminal."""

import csv
import random
import shutil
from collections.abc import Iterator
from itertools import islice, permutations, product
from pathlib import Path

import triage
from benchmarks.harness import SHARED, Row, made_log, p95
from benchmarks.terminal import Terminal

BUDGET = 100
# The keys are on the last line, so a frame has arrived whole when they have.
FRAME = "{}.*quit"


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    presses = 10 if quick else 40
    task = SHARED / "corpus/inspected" / ("kamranzafar.jtar" if quick else "commons-codec")
    triage.create(scratch / "task.triage", traces=[task / "traces.csv.gz"]).close()
    for size in [(80, 24)] if quick else [(80, 24), (200, 60)]:
        session = shutil.copyfile(scratch / "task.triage", scratch / "fresh.triage")
        yield from _review(session, task.name, size, presses)
    count = 5_000 if quick else 500_000
    yield from _review(_many(scratch, count), f"{count:,} candidates", (80, 24), presses)
    yield from _long_trace(scratch, 50_000 if quick else 1_000_000, presses)


def _timed(what: str, times: list[float]) -> Row:
    return Row(f"{what}, p95", 1000 * p95(times), "ms", BUDGET, "budget", 1)


def _review(session: Path, name: str, size: tuple[int, int], presses: int) -> Iterator[Row]:
    name, chance = f"{name}, {size[0]}x{size[1]}", random.Random(0)
    with triage.open(session) as review:
        answered = review.progress().answered
    with Terminal("review", session, cwd=session.parent, size=size) as screen:

        def press(keys: str, until: str) -> float:
            screen.rest(0.04)
            return screen.press(keys, until)

        yield Row(f"resume to first question: {name}", screen.press("", FRAME.format("answered")), "s")
        counts = [FRAME.format(f"· {answered + n:,} answered") for n in range(presses + 1)]
        yield _timed(f"key to next rule: {name}", [press(chance.choice("ynn"), n) for n in counts[1:]])
        yield _timed(f"undo: {name}", [press("u", n) for n in counts[::-1][1 : presses // 3]])
        yield Row(f"open the search: {name}", 1000 * press("/", "Search.*back"), "ms")
        yield _timed(f"search, each letter: {name}", [press(key, "Search.*back") for key in "close"])
        press("\x15\r", FRAME.format("Search"))
        yield _timed(f"list, a page down: {name}", [press("\x1b[6~", "▌.*quit") for _ in range(presses // 2)])


def _many(scratch: Path, count: int) -> Path:
    """A session of so many rules, over as many names as that takes."""
    log = made_log(scratch, count, int(1.1 * (count / 2) ** 0.5), count // 50)
    with log.open(newline="") as file:
        names = sorted({row["event"] for row in csv.DictReader(file)})
    rules = product(permutations(names, 2), ("response", "precedence"))
    with (scratch / "rules.csv").open("w", newline="") as file:
        rows = ((kind, *pair) for pair, kind in islice(rules, count))
        csv.writer(file).writerows([("kind", "first", "then"), *rows])
    with triage.create(scratch / "many.triage", traces=[log], candidates=scratch / "rules.csv") as review:
        assert len(review) == count
    return scratch / "many.triage"


def _long_trace(scratch: Path, events: int, presses: int) -> Iterator[Row]:
    triage.create(scratch / "long.triage", traces=[made_log(scratch, events, 20, 1)]).close()
    name, frame = f"one trace of {events:,} events", FRAME.format(r"event [\d,]+ of")
    with Terminal("review", "long.triage", cwd=scratch) as screen:
        screen.press("", FRAME.format("answered"))
        yield Row(f"open {name}", 1000 * screen.press("\r", frame), "ms")
        times = []
        for _ in range(presses):
            screen.rest(0.04)
            times.append(screen.press("\x1b[6~", frame))
        yield _timed(f"a page down: {name}", times)
