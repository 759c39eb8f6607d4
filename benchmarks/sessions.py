"""What a reviewer waits for, through the API and the commands, at 5,000 candidates and at ten times that."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import triage
from benchmarks import harness
from benchmarks.harness import Row, made_log, p95, seconds
from triage.rules.rule import Rule
from triage.upkeep.adding import add
from triage.upkeep.merging import merge


def is_real(candidate: triage.Candidate) -> bool:
    return keeps_protocol(candidate.rule)


def keeps_protocol(rule: Rule) -> bool:
    """In a made log, a service's `open` precedes its other calls, and they are followed by its `close`."""
    (service, first), (other, then) = rule.first.partition(".")[::2], rule.then.partition(".")[::2]
    real = {"precedence": first == "open", "response": then == "close"}
    return service == other and rule.is_pair and real.get(rule.kind, False)


def play(review: triage.Review, answers: int) -> list[float]:
    """Milliseconds from each answer to the next question, with the commit and the estimate."""

    def answer() -> None:
        candidate = review.next()
        review.answer(candidate, "accept" if is_real(candidate) else "reject")
        review.reasons(review.next())
        review.recommendation()

    review.next()
    return [1000 * seconds(answer) for _ in range(answers)]


def resume(session: Path) -> None:
    with triage.open(session) as review:
        review.next()
        review.progress()


def timings(scratch: Path, names: int, answers: int) -> dict[str, float]:
    """Milliseconds by feature."""
    log, more = (made_log(scratch, 500 * names, names, 400, seed) for seed in (0, 1))
    session, copy, grown = (scratch / f"{name}-{names}.triage" for name in ("session", "copy", "grown"))
    with triage.create(session, traces=[log], kinds=("response", "precedence"), min_confidence=0) as review:
        shutil.copy(session, copy)
        times = {"answer to next question, p95": p95(play(review, answers))}
        work = {
            "undo": lambda: (review.undo(), review.next()),
            "search": lambda: review.search("service1 open"),
            "related rules": lambda: review.related(review.next()),
            "add a rule": lambda: review.add_rule(Rule("never", "Service0.close", "Service0.read")),
            "dismiss an event": lambda: (review.dismiss("Service2.seek"), review.next()),
            "pick a recheck": review.start_recheck,
        }
        times |= {what: 1000 * seconds(one) for what, one in work.items()}
    with triage.open(copy, reviewer="other") as review:
        play(review, answers // 4)
    with triage.open(shutil.copy(session, grown)) as review:
        times["add traces"] = 1000 * seconds(lambda: add(review, [more]))
    times["resume"] = 1000 * seconds(lambda: resume(session))
    times["merge"] = 1000 * seconds(lambda: merge(session, [copy], scratch / f"merged-{names}.triage"))
    for arguments in (
        ("status", session),
        ("next", session),
        ("answer", session, "reject"),
        ("explain", session, "Service0.open", "Service0.close"),
        ("audit", session, "--plan"),
        ("merge", session, copy),
        ("add", session, more),
    ):
        times[f"`triage {arguments[0]}`"] = 1000 * harness.triage(*arguments).wall
    return times


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    answers = 40 if quick else 400
    usual = timings(scratch, 50, answers)
    for what, value in usual.items():
        budget = (50, "budget", 1) if what.startswith("answer to") else ()
        yield Row(f"{what}, 4,900 candidates", value, "ms", *budget)
    if not quick:
        for what, value in timings(scratch, 160, answers).items():
            yield Row(f"{what}, 51,000 candidates", value, "ms", usual[what], "a tenth of them", 10)
