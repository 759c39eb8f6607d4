"""`triage mine` against its peers, and how soon a review shows its first question.

pm4py is run beside it when PM4PY_PYTHON names the Python of another environment that has it.
"""

import os
import time
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from statistics import median

from benchmarks.harness import Cost, Row, made_log, process, seconds, triage, yardstick
from benchmarks.reading import FORMATS, written
from benchmarks.terminal import Terminal
from triage.mining.tally import tally
from triage.traces.reading import Reading

SAMPLES = Path(__file__).resolve().parents[1] / "sample_traces"
SMALL, MEDIUM, LARGE = (100_000, 100, 2_000), (1_000_000, 200, 20_000), (10_000_000, 500, 100_000)

# pm4py needs the two halves of alternation to be asked for too.
PM4PY = """
import sys, pandas, pm4py
log = pandas.read_csv(sys.argv[1]).rename(columns={"trace": "case:concept:name", "event": "concept:name"})
log["time:timestamp"] = pandas.to_datetime(log.index, unit="s", utc=True)
kinds = {"response", "precedence", "altresponse", "altprecedence", "altsuccession"}
assert pm4py.discover_declare(log, allowed_templates=kinds, min_support_ratio=0, min_confidence_ratio=0.9)
"""


def mine(*arguments: object) -> Cost:
    return triage("mine", *arguments)


def first_question(log: Path, session: Path) -> float:
    """Seconds from starting a review on a terminal until the screen shows a rule."""
    start = time.perf_counter()
    with Terminal(
        "review", log.resolve(), "--session", session, cwd=session.parent, size=(120, 40)
    ) as review:
        review.press("", until="% likely", patience=300)
        return time.perf_counter() - start


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    yield Row("--help", min(triage("--help").wall for _ in range(3)), "s", 0.2, "budget", 1)
    sample = max(SAMPLES.glob("*/traces.csv.gz"), key=os.path.getsize)
    wait = min(first_question(sample, scratch / f"{attempt}.triage") for attempt in range(3))
    yield Row(f"first question of the {sample.parent.name} sample", wait, "s", 1, "budget", 1)

    small, medium = made_log(scratch, *SMALL), made_log(scratch, *MEDIUM)
    cpu = min(mine(small).cpu for _ in range(3))
    if (python := os.environ.get("PM4PY_PYTHON")) and not quick:
        yield Row(
            "mine 100k events, CPU", cpu, "s", process([python, "-c", PM4PY, small]).cpu, "pm4py", 1 / 20
        )
    else:
        yield Row("mine 100k events, CPU", cpu, "s")
    counting = [seconds(lambda log=log: tally([log], Reading())) for log in (small, medium)]
    yield Row("read and count 1m events through the API", counting[1], "s", counting[0], "100k events")
    if quick:
        yield Row("mine 1m events, CPU", mine(medium).cpu, "s")
        return

    large = made_log(scratch, *LARGE)
    # Taking turns lets a machine's changing pace slow all three alike.
    rounds = [(yardstick(large), mine(medium), mine(large)) for _ in range(5)]
    unit = median(unit for unit, _, _ in rounds)
    yield Row("mine 1m events, CPU", median(cost.cpu for _, cost, _ in rounds), "s", unit, "yardstick", 0.2)
    cost = sorted((cost for _, _, cost in rounds), key=attrgetter("cpu"))[len(rounds) // 2]
    yield Row("mine 10m events, CPU", cost.cpu, "s", unit, "yardstick", 0.9)
    raw = written(scratch / "raw.log", 1_000_000, *FORMATS["raw log"])
    reading = median(triage("inspect", raw).cpu for _ in range(5))
    yield Row("read 1m lines of a raw log, CPU", reading, "s", unit, "yardstick", 0.5)
    yield Row("mine 10m events, wall", cost.wall, "s", cost.cpu, "CPU")
    yield Row("mine 10m events, memory", cost.megabytes, "MB", 1000, "budget", 1)
    for name, log, budget in ("1m", medium, 5), ("10m", large, 20):
        wait = first_question(log, scratch / f"{name}.triage")
        yield Row(f"first question of {name} events", wait, "s", budget, "budget", 1)
