"""Reading, learning and exporting lists, at a usual size and at ten times it."""

import csv
import json
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import triage
from benchmarks import harness
from benchmarks.harness import Row, p95, seconds
from triage.export.lists import render
from triage.lists.read import read_candidates
from triage.lists.table import Decision
from triage.ranking.text import FIRST_EPOCH
from triage.review.answering import answer_with

WORDS = 120
COLUMNS = 20


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    for rows in (2000,) if quick else (10_000, 100_000):
        yield from _review(scratch, rows)
    for form, write in {"ris": _ris, "sarif": _sarif, "files": _files}.items():
        for rows in (500,) if quick else (2000, 20_000):
            path = scratch / f"{rows}.{form}"
            write(path, abstracts(rows)[0])
            yield Row(f"read {rows:,} rows of {form}", seconds(partial(read_candidates, path)), "s")
            if form != "files":
                verdicts = dict.fromkeys(range(rows), Decision(False))
                export = partial(render, read_candidates(path), verdicts, form)
                yield Row(f"write {rows:,} rows of {form}", seconds(export), "s")
    yield _program(scratch)


def abstracts(rows: int) -> tuple[list[str], np.ndarray]:
    """Abstracts of made-up words as frequent as real ones. A fiftieth are true, and share a few words."""
    random = np.random.default_rng(0)
    vocabulary = np.array(
        ["".join(word) for word in random.choice([*"abcdefghiklmnoprstu"], (30_000, 7))], object
    )
    words = (len(vocabulary) ** random.random((rows, WORDS))).astype(int)
    truth = random.random(rows) < 0.02
    words[truth, :4] = random.integers(2000, 2040, (truth.sum(), 4))
    return [" ".join(row) for row in vocabulary[words]], truth


def _review(scratch: Path, rows: int) -> Iterator[Row]:
    texts, truth = abstracts(rows)
    numbers = np.random.default_rng(1).normal(truth[:, None] / 4, size=(rows, COLUMNS)).round(3)
    path, session = scratch / f"{rows}.csv", scratch / f"{rows}.triage"
    with path.open("w", newline="") as file:
        out = csv.writer(file)
        out.writerow(["id", "title", "text", *(f"x{column}" for column in range(COLUMNS))])
        out.writerows([row, text[:63], text[64:], *numbers[row]] for row, text in enumerate(texts))
    start, waits = time.perf_counter(), []
    with triage.create(session, candidates=path) as review:
        candidate = review.next()
        yield Row(f"{rows:,} rows: to the first question", time.perf_counter() - start, "s")
        for number in range(300):
            if number == 150:  # The second half is timed where the learner holds the most answers.
                false = np.flatnonzero(review.forecast.undecided & ~truth)[
                    : min(rows // 2, FIRST_EPOCH - 300)
                ]
                review.answer([review.candidate(row) for row in false], "reject")
                candidate = review.next()
            start = time.perf_counter()
            review.answer(candidate, "accept" if truth[candidate.row] else "reject")
            candidate, _ = review.next(), review.progress()
            waits.append(1000 * (time.perf_counter() - start))
    yield Row(f"{rows:,} rows: answer to next question, 95th percentile", p95(waits), "ms", 100, "budget", 1)
    export = harness.triage("export", session, "--format", "csv")
    yield Row(f"{rows:,} rows: `triage export`", export.cpu, "CPU s", 2, "budget", 1)
    yield Row(f"{rows:,} rows: its peak memory", export.megabytes, "MB", 500, "budget", 1)


def _ris(path: Path, texts: list[str]) -> None:
    path.write_text("".join(f"TY  - JOUR\nTI  - {text[:63]}\nAB  - {text}\nER  - \n\n" for text in texts))


def _sarif(path: Path, texts: list[str]) -> None:
    results = [
        {
            "ruleId": text[:7],
            "message": {"text": text[:63]},
            "locations": [
                {"physicalLocation": {"artifactLocation": {"uri": "a.py"}, "region": {"startLine": line}}}
            ],
        }
        for line, text in enumerate(texts, 1)
    ]
    path.with_name("a.py").write_text("\n".join(text[:31] for text in texts))
    path.write_text(json.dumps({"version": "2.1.0", "runs": [{"tool": {"driver": {}}, "results": results}]}))


def _files(path: Path, texts: list[str]) -> None:
    path.mkdir()
    for number, text in enumerate(texts):
        (path / f"{number}.py").write_text(text)


def _program(scratch: Path) -> Row:
    command, path, rows = [sys.executable, "-S", "-c", "print('reject')"], scratch / "asked.ris", 50
    _ris(path, abstracts(rows)[0])
    alone = seconds(lambda: [subprocess.run(command, capture_output=True) for _ in range(rows)])
    with triage.create(scratch / "asked.triage", candidates=path) as review:
        taken = seconds(lambda: list(answer_with(review, shlex.join(command))))
    return Row("an answer by a program", 1000 * taken / rows, "ms", 1000 * alone / rows, "the program alone")
