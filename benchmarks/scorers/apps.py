"""The whole job on real applications: does a review lead to a gate that fails on bugs made in the source?

Each file of tasks/apps names a release, its tests, the rules that its maintainer would want, and changes to
its source. This records the tests, plays that maintainer with default settings until the stop or 40 answers,
exports, and runs `pytest --triage --triage-rules` after each change. It then does the same with the task's
written rules, which tells a rule that was never asked from one that cannot be checked. Run it with the Python
that has `triage` installed; it installs the checkout in the current folder beside each application. It prints
a JSON line a task, then their sum.

The maintainer goes by names and counts alone, and so accepts some forms that are too strict or too weak.
"""

import argparse
import contextlib
import json
import math
import re
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from history import CACHE, PIP_SECONDS, TEST_SECONDS, environment, run, unpack

import triage

APPS = Path(__file__).resolve().parents[1] / "tasks/apps"
BUDGET = 40
SENSES = {
    "response": "owed",
    "precedence": "needed",
    "matched": "needed",
    "never": "forbidden",
    "only": "forbidden",
    "once": "forbidden",
}
"""What each kind says of its events. A kind that is not here fits any sense."""
Table = dict[str, Any]


def fits(want: Table, candidate: Any) -> bool:
    """Whether the maintainer takes this for the wanted rule. Tests often leak, but seldom misuse."""
    rule = candidate.rule
    firsts, thens = (
        [call.name for call in side if call.result != "raised"] for side in (rule.firsts, rule.thens)
    )
    if rule.kind == "once":
        thens = firsts
    named = [
        any(re.fullmatch(want[key], name) for name in names)
        for key, names in (("first", firsts), ("then", thens))
    ]
    if rule.kind == "only":
        named[1] = not any(re.fullmatch(want["then"], name) for name in thens)
    credible = rule.kind == "response" or 2 * candidate.held >= candidate.triggered
    return all(named) and credible and SENSES.get(rule.kind, want["sense"]) == want["sense"]


def review(app: Table, folder: Path, verbose: bool) -> Counter[str]:
    """Leaves the answers in review.triage."""
    counts, asked = Counter(wanted=len(app["want"])), set()
    with triage.create(folder / "review.triage", traces=[folder / "calls.csv.gz"], source=folder) as session:
        while counts["answers"] < BUDGET and not session.progress().stop and (question := session.question()):
            wants = {m.id: {w["says"] for w in app["want"] if fits(w, m)} for m in question.members}
            true, false = (
                [m for m in question.members if bool(wants[m.id]) == side] for side in (True, False)
            )
            session.answer(true or false, "accept" if true else "reject", rejecting=false if true else ())
            counts["answers"] += math.ceil(len(question.members) / 8)
            asked.update(*wants.values())
            if counts["answers"] <= 20:
                counts["asked_in_20"] = len(asked)
            if verbose:
                print(f"{counts['answers']:4} {len(true)}/{len(question.members)} {question.title}")
    return counts + Counter(asked=len(asked))


@contextlib.contextmanager
def changed(folder: Path, edits: list[list[Any]]) -> Iterator[None]:
    """Apply each [file, first line, last line, new text], by the release's lines, and take it back."""
    before = {
        folder / name: (folder / name).read_bytes() if (folder / name).exists() else None
        for name, *_ in edits
    }
    for name, first, last, text in sorted(edits, reverse=True):
        lines = (folder / name).read_bytes().splitlines(keepends=True) if before[folder / name] else []
        (folder / name).write_bytes(b"".join([*lines[: first - 1], text.encode(), *lines[last:]]))
    yield
    for file, held in before.items():
        file.unlink() if held is None else file.write_bytes(held)


def play(path: Path, options: argparse.Namespace) -> Counter[str]:
    app = tomllib.loads(path.read_text(encoding="utf-8")) | {"name": path.stem}
    python = environment(app, sys.executable)
    run([sys.executable, "-m", "pip", "--python", python, "install", options.product], CACHE, PIP_SECONDS)
    run(
        [
            sys.executable,
            "-m",
            "pip",
            "--python",
            python,
            "install",
            "--no-deps",
            "--force-reinstall",
            options.product,
        ],
        CACHE,
        PIP_SECONDS,
    )
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch, tempfile.TemporaryDirectory() as home:
        folder, module = (
            unpack(*app["release"].split("=="), Path(scratch)),
            ["env", f"HOME={home}", "PYTHONHASHSEED=0", python, "-B", "-m"],
        )
        tool, pytest = [*module, "triage"], [*module, "pytest", "-q", "-p", "no:cacheprovider"]

        def is_red(rules: str, tests: list[str]) -> bool:
            gate = (
                ["--triage", "--triage-rules", rules, *["--triage-inject"] * options.inject] if rules else []
            )
            code, _ = run(
                [*pytest, *gate, *tests], folder, 5 * TEST_SECONDS, codes=range(-64, 256), status=True
            )
            counts["crashes"] += code not in ("0", "1")
            return code == "1"

        def is_caught(rules: str, edits: list[list[Any]], tests: list[str]) -> bool:
            """If the selection of tests is red without the change too, all of them decide."""
            with changed(folder, edits):
                red = is_red(rules, tests)
            return (
                is_caught(rules, edits, app["tests"])
                if red and tests != app["tests"] and is_red(rules, tests)
                else red
            )

        def record(*flags: str) -> None:
            run(
                [*tool, "record", *flags, "-o", "calls.csv.gz", "--", *pytest, *app["tests"]],
                folder,
                5 * TEST_SECONDS,
            )

        record()
        counts = review(app, folder, options.verbose)
        if options.review_only:
            return counts
        run([*tool, "export", "review.triage", "-o", "reviewed.toml"], folder, TEST_SECONDS, codes=(0, 2))
        (folder / "written.toml").write_text("\n".join(want.get("rule", "") for want in app["want"]))
        for rules in (folder / "reviewed.toml", folder / "written.toml"):
            text = rules.read_text() if rules.exists() else ""
            rules.write_text(text if "packs" in tomllib.loads(text) else 'packs = ["stdlib"]\n' + text)
            if options.inject:
                record("--inject", "--rules", rules.name)
            run([*tool, "baseline", rules, "calls.csv.gz"], folder, TEST_SECONDS)
        files = [name for name in ("reviewed", "written") if not is_red(f"{name}.toml", app["tests"])]
        counts["red_unchanged"] = 2 - len(files)
        for change in app["change"]:
            tests, kind = change.get("tests", app["tests"]), change.get("path", "harmless")
            with changed(folder, change["edits"]):
                if options.plain and is_red("", tests):
                    raise SystemExit(f"{path.stem}: the plain tests fail with {change['name']}")
            red = [name for name in files if is_caught(f"{name}.toml", change["edits"], tests)]
            counts.update(
                [
                    "bugs" if change["bug"] else "harmless",
                    *(f"{'caught' if change['bug'] else 'false'}_{name}" for name in red),
                ]
            )
            if options.verbose:
                print(f"{change['name']} ({kind}): red with {red}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="names of tasks")
    parser.add_argument("--tasks", type=Path, default=APPS)
    parser.add_argument(
        "--product", type=lambda name: Path(name).resolve(), default=".", help="a checkout or a wheel"
    )
    parser.add_argument(
        "--review-only", action="store_true", help="stop after the review, which is much quicker"
    )
    parser.add_argument("--inject", action="store_true", help="let the gate make calls raise")
    parser.add_argument(
        "--plain", action="store_true", help="also confirm that the plain tests pass with each change"
    )
    parser.add_argument("--verbose", action="store_true", help="print every question and verdict")
    options = parser.parse_args()
    CACHE.mkdir(mode=0o700, exist_ok=True)
    keys = ["wanted", "asked_in_20", "asked", "answers", "bugs", "caught_reviewed", "caught_written"]
    keys += ["harmless", "false_reviewed", "false_written", "red_unchanged", "crashes"]
    total: Counter[str] = Counter()
    for path in sorted(options.tasks.glob("*.toml")):
        if path.stem in options.only or not options.only:
            counts = play(path, options)
            total += counts + Counter(tasks=1)
            print(json.dumps({"task": path.stem, **{key: counts[key] for key in keys}}), flush=True)
    print(json.dumps({key: total[key] for key in ("tasks", *keys)}))


if __name__ == "__main__":
    main()
