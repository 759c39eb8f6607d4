"""Any list of candidates, by what its paths hold."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from triage.arrays import Bools
from triage.errors import TriageError
from triage.io import bibliography
from triage.io.delimited import listed
from triage.io.input_file import InputFile
from triage.lists import folder, original, references, ris, sarif, sheet
from triage.lists.sheet import Options
from triage.lists.table import Table
from triage.text import counted

_AS_IT_IS = Options()


def read_candidates(paths: Path | Sequence[Path], options: Options = _AS_IT_IS) -> Table:
    """From lists of papers and sheets, from SARIF reports, or from folders of those or of source files."""
    table = _read([paths] if isinstance(paths, Path) else paths, options, labelled=False)
    if not table.decided:
        return table
    taken = f"Took {counted(len(table.decided), 'earlier decision')} in the list as answers."
    return replace(table, notes=[*table.notes, taken])


def read_labelled(path: Path, options: Options = _AS_IT_IS) -> tuple[Table, Bools]:
    """For a simulation: the list with no earlier decisions, and which rows are true."""
    table = _read([path], options, labelled=True)
    if missing := len(table) - len(table.decided):
        raise TriageError(
            f"{path}: no label on {counted(missing, 'row')} of {len(table):,}; "
            "a simulation needs 1 or 0 in every row's `label`"
        )
    return replace(table, decided={}), np.array([table.decided[row] for row in range(len(table))], bool)


def _read(given: Sequence[Path], options: Options, *, labelled: bool) -> Table:
    paths = [path for one in given for path in folder.lists_in(one) or [one]]
    sources = [InputFile(path, options.encoding) for path in {one.resolve(): one for one in paths}.values()]
    kinds = {_kind(source): source for source in sources}
    if len(kinds) > 1:
        mixed = " and ".join(f"{kind} ({source.name})" for kind, source in kinds.items())
        raise TriageError(f"one review cannot mix {mixed}")
    if "source files" in kinds:
        table = folder.read_folders([source.path for source in sources])
    elif "warnings" in kinds:
        table = sarif.read_sarif(sources)
    else:
        table = _rows(sources, options, labelled)
    if not len(table):
        raise sources[0].error("holds nothing to review")
    notes = [note for source in sources for note in source.notes]
    if others := [
        path.name
        for one in given
        if one.is_dir() and one not in paths
        for path in {*folder.files(one)} - {*paths}
    ]:
        notes.append(f"Left out {counted(len(others), 'file')} of other kinds: {listed(sorted(others))}.")
    return replace(table, notes=[*notes, *table.notes])


def _kind(source: InputFile) -> str:
    if source.path.is_dir():
        return "source files"
    is_sarif = source.path.suffix.lower() == ".sarif" or source.head.lstrip().startswith("{")
    return "warnings" if is_sarif else "rows"


def _rows(sources: Sequence[InputFile], options: Options, labelled: bool) -> Table:
    sheets, measured = [], []
    records: list[ris.Record] = []
    for source in sources:
        if form := bibliography.format_of(source.head) or bibliography.SUFFIXES.get(
            source.path.suffix.lower()
        ):
            found = references.read(source, form)
            records += found
            sheets.append(sheet.of_records(found))
            measured += sheet.present(sheets[-1], ["year"])
        elif source.head.lstrip().startswith("<?xml"):
            raise source.error("is XML, but not EndNote's; export the list as RIS or CSV")
        else:
            decisions = ("label", *sheet.DECISIONS) if labelled else sheet.DECISIONS
            sheets.append(sheet.read_sheet(source, options, decisions))
            measured += sheets[-1].column_names
    whole = sheet.joined(sheets)
    for name in filter(None, (options.title_column, options.text_column)):
        if not sheet.present(whole, [name]):
            raise sources[0].error(f"has no column '{name}'; its columns are {listed(whole.column_names)}")
    table = sheet.as_table(whole, [*dict.fromkeys(measured)], options, fold=not labelled)
    if len(records) == len(whole):
        return original.with_records(table, records)
    return original.with_sheet(table, whole)
