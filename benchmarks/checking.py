"""Checking against mining, each export, the report, and an example for a key press."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import triage as api
from benchmarks.harness import Row, made_log, p95, seconds, triage
from triage.checking.check import check
from triage.checking.rulebook import read_rulebook
from triage.export.rules import WRITERS
from triage.rules.excerpts import examples, excerpt
from triage.traces.read import read_log

ACCEPTED = 200


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    sizes = [(100_000, 100, 2_000), (1_000_000, 200, 20_000)]
    for events, names, traces in sizes[: 1 if quick else None]:
        log, size = made_log(scratch, events, names, traces), f"{events:,} events"
        session, rules = scratch / f"checking-{events}.triage", scratch / f"rules-{events}.json"
        with api.create(session, traces=[log]) as review:
            likeliest = [review.candidate(row) for row in review.search()[:ACCEPTED]]
            review.answer(likeliest, "accept")
        mining = triage("mine", log, "--format", "csv").cpu
        triage("export", session, "-o", rules)
        book, (read, _) = read_rulebook(rules), read_log([log])
        what = f"{len(book.listed)} rules, {size}"
        for label, arguments, code in [
            ("check", [rules], 0),
            ("check --strict, as SARIF", [rules, "--strict", "--format", "sarif"], 1),
            ("check a session", [session], 0),
        ]:
            cost = triage("check", *arguments, log, codes=[code]).cpu
            yield Row(f"{label}, {what}", cost, "CPU s", mining, "mine", 1)
        for form in ["json"] if quick else WRITERS:
            cost = triage("export", session, "--format", form).cpu
            yield Row(f"export {form}, {what}", cost, "CPU s", mining, "mine")
        yield Row(f"report, {what}", triage("report", session, "-o", "-").cpu, "CPU s", mining, "mine")
        yield Row(f"check through the API, {what}", seconds(partial(check, book, read)), "s")

        (read, _), times = read_log([log]), []
        for candidate in likeliest:
            start = time.process_time()
            for groups in examples(read, candidate.rule, candidate.scope):
                for group in groups[:1]:
                    excerpt(read, candidate.rule, candidate.scope, int(group.positions[0]))
            times.append(1000 * (time.process_time() - start))
        yield Row(f"a rule's two excerpts, p95, {size}", p95(times), "ms", 100, "a key press", 0.2)
