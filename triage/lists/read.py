"""Any list of candidates, by what the path holds."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from triage.arrays import Bools
from triage.errors import TriageError
from triage.io.input_file import InputFile
from triage.lists import folder, ris, sarif, sheet
from triage.lists.table import Table
from triage.text import counted


def read_candidates(path: Path) -> Table:
    """From a folder of source files, or from SARIF, RIS or CSV."""
    table = _read(path, sheet.DECISIONS)
    if not table.decided:
        return table
    taken = f"Took {counted(len(table.decided), 'earlier decision')} in the file as answers."
    return replace(table, notes=[*table.notes, taken])


def read_labelled(path: Path) -> tuple[Table, Bools]:
    """For a simulation: the list with no earlier decisions, and which rows are true."""
    table = _read(path, ("label", *sheet.DECISIONS))
    if missing := len(table) - len(table.decided):
        raise TriageError(
            f"{path}: no label on {counted(missing, 'row')} of {len(table):,}; "
            "a simulation needs 1 or 0 in every row's `label`"
        )
    return replace(table, decided={}), np.array([table.decided[row] for row in range(len(table))], bool)


def _read(path: Path, decisions: tuple[str, ...]) -> Table:
    source = InputFile(path)
    if path.is_dir():
        table = folder.read_folder(path)
    elif path.suffix.lower() == ".sarif" or source.head.lstrip().startswith("{"):
        table = sarif.read_sarif(source)
    elif path.suffix.lower() == ".ris" or ris.is_ris(source.head):
        table = ris.read_ris(source)
    else:
        table = sheet.read_sheet(source, decisions)
    if not len(table):
        raise source.error("holds nothing to review")
    return table
