"""Reviews with thousands of answers, of every kind, and one with half a million candidates."""

import csv
import json
import shutil
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np

import triage
from benchmarks import harness
from benchmarks.harness import TASKS, Cost, Row, made_log, p95, process, seconds
from benchmarks.lists import abstracts
from benchmarks.sessions import keeps_protocol
from triage.arrays import Bools
from triage.ranking import gaussian
from triage.review.models import model_for
from triage.scaling import logit

ROOT = Path(__file__).resolve().parents[1]
PAIRS = ("response", "precedence")
BATCH = 20
"""The exact learner is too slow to be asked after each answer, so both are asked after so many."""


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    sizes = (60, 600) if quick else (500, 5000, 10_000)
    for session, truth, more in _reviews(scratch, quick):
        if more:
            yield from _against_exact(session, sizes[1])
        yield from _many_answers(session, truth, more, sizes)
    yield from _many_candidates(scratch, quick)


def _reviews(scratch: Path, quick: bool) -> Iterator[tuple[Path, Bools, Path | None]]:
    """For each kind of review: a new session, which candidates are real, and traces to add."""
    task = TASKS / "protocols" / ("transaction" if quick else "sqlalchemy")
    with triage.create(scratch / "facts.triage", traces=[task / "traces.csv.gz"]) as review:
        truth = np.random.default_rng(0).random(len(review)) < review.contents.probability
    yield review.path, truth, task / "legal.csv.gz"

    names = 40 if quick else 160
    log, more = (made_log(scratch, 500 * names, names, 400, seed) for seed in (0, 1))
    with triage.create(scratch / "pairs.triage", traces=[log], kinds=PAIRS) as review:
        likeliest = map(review.contents.rules.rule, review.search()[:20_000])
        listed = [(rule.kind, rule.first, rule.then, "order") for rule in likeliest]
    yield review.path, _services(review), more

    listing = _table(scratch / "listed.csv", ("kind", "first", "then", "asks"), listed)
    with triage.create(scratch / "listed.triage", traces=[log], candidates=listing) as review:
        truth = _services(review)
    yield review.path, truth, more

    texts, truth = abstracts(2000 if quick else 20_000)
    rows = [(text[:63], text[64:], 1990 + row % 31) for row, text in enumerate(texts)]
    listing = _table(scratch / "papers.csv", ("title", "abstract", "year"), rows)
    triage.create(scratch / "papers.triage", candidates=listing).close()
    yield scratch / "papers.triage", truth, None


def _table(path: Path, header: Sequence[str], rows: Sequence[Sequence[object]]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def _services(review: triage.Review) -> Bools:
    return np.array([keeps_protocol(review.contents.rules.rule(row)) for row in range(len(review))])


def _many_answers(session: Path, truth: Bools, more: Path | None, sizes: Sequence[int]) -> Iterator[Row]:
    """Everything in CPU time, against the same at the first size."""
    kind, few = session.stem, f"at {sizes[0]:,} answers"
    waits, playing = _answered(session, truth, sizes)
    yield Row(f"{kind}: an answer, p95 of {len(waits):,}", p95(waits), "ms", 50, "budget", 1)
    yield Row(f"{kind}: answers that took over 50 ms", sum(wait > 50 for wait in waits), "answers")
    costs = {size: _commands(session.with_suffix(f".{size}.triage"), more) for size in sizes}
    for size in sizes[1:]:
        linear, name = 1.5 * size / sizes[0], f"{kind}, {size:,} answers"
        yield Row(
            f"{name}: giving them", sum(waits[:size]) / 1e3, "s", sum(waits[: sizes[0]]) / 1e3, few, linear
        )
        for what, cost in costs[size].items():
            limit = linear if what in ("add", "recheck") else 3
            yield Row(f"{name}: {what}", cost.cpu, "s", costs[sizes[0]][what].cpu, few, limit)
    peak = max(cost.megabytes for cost in (playing, *(one for at in costs.values() for one in at.values())))
    yield Row(f"{kind}: peak memory of any of these", peak, "MB", 500, "budget", 1)


def _commands(session: Path, more: Path | None) -> dict[str, Cost]:
    copy, command = session.with_name("copy.triage"), [sys.executable, "-m", "triage"]
    commands = {
        "status": [*command, "status", copy],
        "export": [*command, "export", copy, "--format", "csv"],
        "undo": [*command, "answer", copy, "undo"],
        # The command itself needs a terminal.
        "recheck": [
            sys.executable,
            "-c",
            "import sys, triage; triage.open(sys.argv[1]).start_recheck()",
            copy,
        ],
    }
    if more:
        with triage.open(session) as review:
            commands["explain"] = [*command, "explain", copy, review.contents.candidates.id(0)]
        commands["add"] = [*command, "add", copy, more]
    costs = {}
    for what, words in commands.items():
        shutil.copy(session, copy)
        costs[what] = process(words, session.parent)
    return costs


def _against_exact(session: Path, answers: int) -> Iterator[Row]:
    """A hard review, whose real rules depend on their events and turn up for thousands of answers."""
    with triage.open(session) as review:
        contents, rules, random = review.contents, review.contents.rules, np.random.default_rng(0)
    firsts, thens = random.normal(size=(2, len(rules.names)))
    odds = logit(contents.probability) / 2 + firsts[rules.first] + thens[rules.then]
    odds += random.logistic(size=len(rules)) / 2
    truth = odds > np.quantile(odds, 1 - 0.2 * answers / len(rules))

    def play() -> tuple[float, float]:
        learner = model_for(contents, contents.about.settings).learner
        rows, found, errors = np.empty(0, int), [], []
        while len(rows) < answers:
            probability = learner.learn(rows, truth[rows])
            probability[rows] = 0
            found.append(truth[rows].sum() / truth.sum())
            errors.append(abs(probability.sum() / truth.sum() - (1 - found[-1])))
            rows = np.append(rows, np.argsort(-probability, kind="stable")[:BATCH])
        return statistics.fmean(found), statistics.fmean(errors)

    ours = play()
    with patch.object(gaussian, "FIRST_EPOCH", answers + BATCH):
        exact = play()
    for what, value, against in zip(("recall", "error of the estimate"), ours, exact, strict=True):
        name = f"{session.stem}: mean {what} over {answers:,} answers"
        yield Row(name, value, "of the real rules", against, "the exact learner")


def _many_candidates(scratch: Path, quick: bool) -> Iterator[Row]:
    names, answers = (100, 100) if quick else (410, 2000)
    session = scratch / "large.triage"
    with triage.create(
        session, traces=[made_log(scratch, 1200 * names, names, 2000)], min_confidence=0
    ) as review:
        size, truth = f"{len(review):,} candidates", _services(review)
    waits, cost = _answered(session, truth, [answers])
    yield Row(f"answer to next question, p95 of {answers:,}, {size}", p95(waits), "ms", 100, "budget", 1)
    yield Row("the same, for the last tenth", p95(waits[-answers // 10 :]), "ms", 100, "budget", 1)
    yield Row("peak memory", cost.megabytes, "MB", 1000, "budget", 1)
    yield Row(
        "resume: `triage next`, a whole process", harness.triage("next", session).wall, "s", 2, "budget", 1
    )
    with triage.open(session) as review:
        review.next()
        yield Row("undo", 1000 * seconds(lambda: (review.undo(), review.next())), "ms")
        yield Row("list all, likeliest first", 1000 * seconds(review.search), "ms")
        yield Row("search", 1000 * seconds(lambda: review.search("service1 open")), "ms")


def _answered(session: Path, truth: Bools, sizes: Sequence[int]) -> tuple[list[float], Cost]:
    """Each answer's milliseconds. In a process of its own, so that the peak memory is not mining's."""
    np.save(session.with_suffix(".npy"), truth)
    cost = process([sys.executable, "-m", "benchmarks.large_review", session, *sizes], ROOT)
    return json.loads(session.with_suffix(".json").read_text()), cost


def _answer(session: Path, sizes: Sequence[int]) -> None:
    """Answer one at a time, also past the stop, and keep a copy of the session at each size."""
    truth, waits = np.load(session.with_suffix(".npy")), []
    with triage.open(session) as review:
        candidate = review.next()
        while len(waits) < sizes[-1]:
            start, forecast = time.process_time(), review.forecast
            candidate = candidate or review.candidate((forecast.probability * forecast.undecided).argmax())
            review.answer(candidate, "accept" if truth[candidate.row] else "reject")
            candidate = review.next()
            review.recommendation()
            waits.append(1000 * (time.process_time() - start))
            if len(waits) in sizes:
                shutil.copy(session, session.with_suffix(f".{len(waits)}.triage"))
    session.with_suffix(".json").write_text(json.dumps(waits))


if __name__ == "__main__":
    _answer(Path(sys.argv[1]), [*map(int, sys.argv[2:])])
