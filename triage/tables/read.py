"""Any list of candidates, by what the path holds."""

from pathlib import Path

from triage.tables.table import Table


def read_candidates(path: Path) -> Table:
    from triage.tables.sheet import read_sheet

    return read_sheet(path)
