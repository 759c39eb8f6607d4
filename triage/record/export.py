"""Writes a recording as a CSV file, which `traces/` reads back into the same log."""

import gzip
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from urllib.parse import quote

import numpy as np

from triage import progress
from triage.arrays import Ints
from triage.io.files import replacing
from triage.record import tapes
from triage.record.assemble import Columns, Recorded
from triage.record.recording import COLUMNS
from triage.source.site import Site, line_digest
from triage.source.tree import SourceTree
from triage.traces.cuts import CUTS
from triage.traces.log import NONE, VIA, Flag, Result

_PLACES = ("site", "holder", "way", "fault")


def write_csv(recorded: Recorded, output: Path) -> None:
    total = sum(process.calls.stat().st_size for process in recorded.processes) / tapes.ROW.itemsize
    speller = _Speller(recorded)
    with (
        replacing(output) as scratch,
        scratch.open("wb") as file,
        # Without a name or a time in its header, the same calls make the same file.
        gzip.GzipFile("", "wb", 3, file, mtime=0) if output.suffix == ".gz" else file as log,
    ):
        log.write(COLUMNS + b",holder,marks,class,owner,way,argument,with\n")
        for chunk in recorded.chunks():
            progress.report("Writing the log", recorded.calls / total)
            log.write(speller.text(chunk).encode(errors="backslashreplace"))


class _Speller:
    def __init__(self, recorded: Recorded) -> None:
        self.recorded, self.source, run = recorded, SourceTree(recorded.root), recorded.recording
        self.of_run = [f"package={name}" for name in run.packages] + [
            f"lost={quote(name)}" for name in run.lost
        ]
        self.of_run += ["partial"] * run.partial + ["stopped"] * run.stopped + ["injections"] * run.injected
        self.seen = dict.fromkeys(_PLACES, 0)
        """How many of each column's texts have had their lines' digests written."""
        self.digested: set[str] = set()

    def text(self, chunk: Columns) -> str:
        # A long log is mostly loops, whose rows need spelling only once.
        at, index = _distinct(*chunk.values())
        rows = {name: column[at] for name, column in chunk.items()}
        returned = np.where(rows["returned"] == NONE, -rows["result"], rows["returned"])
        columns = [
            *(self._texts(rows, name) for name in ("trace", "event")),
            *(_spelled(rows[name], _number) for name in ("object", "thread", "depth")),
            self._texts(rows, "site"),
            _spelled(
                returned, lambda code: f"@{code}" if code > 0 else Result(-code).name.lower() * bool(code)
            ),
            _spelled(rows["cut"], lambda bits: " ".join(word for word, bit in CUTS.items() if bits & bit)),
            self._texts(rows, "holder"),
        ]
        later = self._texts(rows, "way"), _spelled(rows["argument"], _number), self._texts(rows, "condition")
        starts, ends = ([*map(",".join, zip(*cells, strict=True))] for cells in (columns, later))
        marks = _spelled(rows["flags"], lambda bits: " ".join(str(flag.name).lower() for flag in Flag(bits)))
        for row in np.flatnonzero(rows["life"] != NONE).tolist():
            marks[row] = f"life={rows['life'][row]}.{rows['stretch'][row]} {marks[row]}".strip()
        for row in np.flatnonzero(rows["fault"] != NONE).tolist():
            marks[row] += f" fault={quote(self.recorded.texts('fault')[rows['fault'][row]], '/:')}"
        # A call on a class has no object by which to look its class up.
        classes = self._texts({"lineage": np.where(rows["object"] == NONE, rows["lineage"], NONE)}, "lineage")
        lines = np.array([*map("{},{},{},,{}\n".format, starts, marks, classes, ends)], object)[index]
        # What holds for an object is said once for each of its events, so that no filter loses it.
        digests = dict(self._digests(rows))
        told = np.union1d(_distinct(rows["trace"], rows["object"], rows["event"])[0], [*digests]).astype(int)
        firsts = {name: rows[name][told] for name in ("lineage", "owner", "base", "double")}
        describe = cache(self._marks_of_object)
        more = map(describe, firsts["base"].tolist(), firsts["double"].tolist())
        cells = zip(
            told.tolist(), more, self._texts(firsts, "lineage"), firsts["owner"].tolist(), strict=True
        )
        lines[at[told]] = [
            f"{starts[row]},{(f'{marks[row]} {words}'.strip() + digests.get(row, '')).lstrip()},"
            f"{lineage},{_number(owner)},{ends[row]}\n"
            for row, words, lineage, owner in cells
        ]
        return "".join(lines.tolist())

    def _texts(self, rows: Columns, column: str) -> list[str]:
        texts = [*self.recorded.texts(column), ""]
        return _spelled(rows[column], lambda code: _cell(texts[code]))

    def _marks_of_object(self, base: int, double: int) -> str:
        inherited = [] if base == NONE else [f"base={quote(self.recorded.texts('base')[base])}"]
        replaced = [] if double == NONE else self.recorded.texts("double")[double].split()
        return " ".join([*self.of_run, *inherited, *(f"replaced={quote(name)}" for name in replaced)])

    def _digests(self, rows: Columns) -> Iterator[tuple[int, str]]:
        """Yield each row that is the first to name some lines of source, with the marks for those lines."""
        new: dict[int, list[str]] = {}
        for column in _PLACES:
            texts, (codes, firsts) = self.recorded.texts(column), np.unique(rows[column], return_index=True)
            for code, row in zip(
                *(each[codes >= self.seen[column]].tolist() for each in (codes, firsts)), strict=True
            ):
                new.setdefault(row, []).extend(texts[code].split(VIA))
            self.seen[column] = len(texts)
        # File by file, so that each is read once.
        for row, sites in sorted(new.items(), key=lambda item: item[1]):
            yield row, "".join(map(self._digest, map(Site.parse, sites)))

    def _digest(self, site: Site) -> str:
        if site.place in self.digested:
            return ""
        self.digested.add(site.place)
        line = self.source.lines(self.source.root / site.path)[(site.line or 1) - 1 :][:1]
        return f" line={line_digest(line[0])}@{quote(site.place, '/:')}" if line else ""


def _distinct(*columns: Ints) -> tuple[Ints, Ints]:
    """Return where each distinct row first stands, in order, and each row's index among those."""
    order = np.lexsort(columns)
    new = np.ones(len(order), bool)
    new[1:] = np.logical_or.reduce([np.diff(column[order]) != 0 for column in columns])
    first = np.empty_like(order)
    first[order] = order[new][np.cumsum(new) - 1]
    is_first = first == np.arange(len(order))
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[first]


def _spelled(codes: Ints, spell: Callable[[int], str]) -> list[str]:
    distinct, index = np.unique(codes, return_inverse=True)
    spelled: list[str] = np.array([*map(spell, distinct.tolist())], object)[index].tolist()
    return spelled


def _number(number: int) -> str:
    return "" if number == NONE else str(number)


def _cell(text: str) -> str:
    return text if set(text).isdisjoint(',"\r\n') else '"' + text.replace('"', '""') + '"'
