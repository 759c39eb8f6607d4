"""Rules that only the source suggests: a class has an ending that no test calls."""

from collections.abc import Iterator
from pathlib import Path

from triage.rules.lineage import classes_called
from triage.rules.listed import Listed
from triage.rules.matching import is_known
from triage.rules.rule import Rule
from triage.source.behaviour import Code
from triage.source.site import Site
from triage.traces.log import Log

MOST_ENDINGS = 40


def unrun_endings(code: Code, log: Log) -> list[Listed]:
    """Return a rule for each such class. Without the log's classes, nobody can tell which of them ran."""
    return [] if log.lineage is None else [*_rules(code, log)][:MOST_ENDINGS]


def _rules(code: Code, log: Log) -> Iterator[Listed]:
    # Examples and scripts lie beside the packages that the tests run.
    ran = {Path(site.path).parts[:1] for site in map(Site.parse, log.sites) if not site.in_tests}
    for owner, opening, method, place in code.habits.endings:
        if place.path.relative_to(code.tree.root).parts[:1] not in ran:
            continue
        if code.tree.defining(owner)[1:] or len(classes_called(log).get(owner, ())) > 1:
            owner = f"{_module_name(place.path)}.{owner}"
        if not is_known(log, ending := f"{owner}.{method}"):
            yield Listed(Rule("response", f"{owner}.{opening}", ending), "object")


def _module_name(path: Path) -> str:
    parts = [] if path.stem == "__init__" else [path.stem]
    while (path := path.parent).joinpath("__init__.py").exists():
        parts.append(path.name)
    return ".".join(reversed(parts))
