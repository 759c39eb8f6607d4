"""Holding the project's source against rules.

project, values, recorded   the definitions, and what class a place has
lowering, flow              each function, reduced to calls, assignments and branches
watch, openings, standard   which calls start, end and break a clause
walk, states, raising       every path of one function, and which calls can leave it
following, search           summaries, which carry an object into a callee and out to the callers
duties, owners, misuses     which of the paths are reported, and how surely
"""

import os
import tokenize
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from triage.memory import without_collecting
from triage.paths.duties import unmet
from triage.paths.following import Follower
from triage.paths.misuses import misused, unprepared
from triage.paths.owners import evicted, of_owners, taken_over
from triage.paths.project import Project
from triage.paths.raising import Raising
from triage.paths.recorded import Recorded
from triage.paths.report import WAYS, Report
from triage.paths.search import Search
from triage.paths.values import Values
from triage.paths.watch import Watch
from triage.record.suite_files import is_test
from triage.rules.keys import Scope
from triage.rules.listed import Listed
from triage.rules.rule import Rule
from triage.source.tree import MAX_BYTES
from triage.traces.log import Log

_NOT_ITS_OWN = {
    "build",
    "dist",
    "node_modules",
    "site-packages",
    "__pycache__",
    "vendor",
    "_vendor",
    "vendored",
}


class Checked(NamedTuple):
    reports: list[Report]
    """At most one for each rule and line, in the order of the files and lines."""
    triggered: dict[Rule, Scope]
    """The rules that some line triggers, each with the scope in which it was read."""


@without_collecting()
def check_paths(root: Path, rules: Sequence[Listed], log: Log | None = None) -> Checked:
    """Hold every path of the Python code under `root`, but for its tests, against the rules.

    A recording of that code only adds what class an object has.
    """
    packages: dict[str, str] = {}
    values, recorded = Values(Project(_sources(root, packages), packages)), Recorded(log)
    raising, checked = Raising(values), Checked([], {})
    for listed in rules:
        clauses = [one for one in listed.rule.clauses if one.has_step and one.at and not listed.conditional]
        found: list[Report] = []
        for watch in (Watch(listed, clause, values, recorded) for clause in clauses):
            # Code that is nested too deeply to follow is as unknown as a library's.
            with suppress(RecursionError):
                if watch.can_be_followed:
                    found += _reports(search := Search(Follower(watch, raising)))
                    is_needed = watch.is_need and not watch.on_objects and search.follower.involved
                    if found or search.walks or is_needed:
                        checked.triggered[listed.rule] = "object" if watch.on_objects else "trace"
        checked.reports.extend(_one_a_line(found))
    # An object that one of the project's rules reports stands for the files and sockets within it.
    own = {one.site for one in checked.reports if not one.listed.pack}
    kept = (one for one in checked.reports if not one.listed.pack or one.is_sure or one.site not in own)
    return checked._replace(reports=sorted(kept, key=lambda one: one.site))


def _reports(search: Search) -> Iterator[Report]:
    watch = search.watch
    for walk in search.walks.values():
        yield from misused(walk)
        if watch.is_duty:
            yield from unmet(walk)
    if watch.is_duty and watch.on_objects:
        yield from of_owners(search)
        yield from taken_over(search)
        yield from evicted(search) if watch.starts_new and not watch.listed.pack else ()
    if watch.is_need:
        yield from unprepared(search.follower)


def _one_a_line(reports: list[Report]) -> Iterator[Report]:
    """Yield for each line its worst sure report, or else its worst."""
    ordered = sorted(reports, key=lambda one: (one.site, WAYS.index(one.way), len(one.words), one.words))
    for _, (worst, *others) in groupby(ordered, lambda one: one.site):
        shown = next((one for one in (worst, *others) if one.is_sure), worst)
        yield shown._replace(worse=worst) if shown.way != worst.way else shown


def _sources(root: Path, packages: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Each file's path and text. `packages` gets each folder's dotted name before its files come."""
    for folder, folders, files in os.walk(root):
        here = Path(folder).relative_to(root)
        if "__init__.py" in files:
            packages[here.as_posix()] = (
                f"{packages.get(here.parent.as_posix(), '')}.{Path(folder).name}".lstrip(".")
            )
        is_environment = here.parts and ("pyvenv.cfg" in files or "conda-meta" in folders)
        folders[:] = (
            []
            if is_environment
            else sorted(
                name
                for name in folders
                if name[0] != "."
                and (
                    name not in _NOT_ITS_OWN
                    or (name in ("build", "dist") and Path(folder, name, "__init__.py").exists())
                )
            )
        )
        for path in (
            Path(folder, name) for name in sorted(files) if name.endswith(".py") and not is_environment
        ):
            with suppress(OSError, SyntaxError, ValueError):
                is_plain = path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_BYTES
                if is_plain and not is_test([*here.parts, path.name], str(path)):
                    with tokenize.open(path) as file:
                        yield (here / path.name).as_posix(), file.read()
