"""Candidates from a CSV file."""

from pathlib import Path

import numpy as np

from triage.tables.table import Table
from triage.traces.delimited import read_table


def read_sheet(path: Path) -> Table:
    columns = read_table(path, ("id", "title", "text")).to_pydict()
    ids, titles, texts = (columns.pop(name) for name in ("id", "title", "text"))
    columns.pop("label", None)
    evidence = {name: np.array([cell or "nan" for cell in cells], float) for name, cells in columns.items()}
    return Table("csv", ids, titles, texts, [""] * len(ids), evidence)
