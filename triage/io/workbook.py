"""A workbook's sheets as CSV text, so that they are read exactly as saved tables are."""

import csv
import io
import zipfile
import zlib
from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING

from triage import progress
from triage.io import number_formats
from triage.io.input_file import CHUNK, MAX_LINE, InputFile

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

MAX_UNPACKED = 1 << 31
_ROWS = 1 << 13


class Sheet(InputFile):
    def __init__(
        self, book: InputFile, cells: "CalamineSheet", archive: zipfile.ZipFile | None, merges: bool
    ) -> None:
        super().__init__(book.path, "utf-8", quotes=book.quotes)
        self.title, self.cells = cells.name, cells
        self.merged = (merges and cells.merged_cell_ranges) or []
        self.formats = number_formats.id_formats(archive, cells.name) if archive else {}
        self.name, self.notes = f"{book.name}, sheet '{cells.name}'", book.notes

    def raw(self, size: int = CHUNK) -> Iterator[bytes]:
        rows, done = chain([["sep=,"]], self._rows()), 0
        while some := list(islice(rows, _ROWS)):
            text = io.StringIO()
            csv.writer(text).writerows(some)
            if text.tell() > MAX_LINE and any(len(cell) > MAX_LINE for row in some for cell in row):
                raise self.too_long("a cell")
            done += len(some)
            progress.report(f"Reading {self.path.name}", min(done / self.cells.height, 1))
            yield text.getvalue().encode()

    def _rows(self) -> Iterator[list[str]]:
        above, left = list[str](), (self.cells.start or (0, 0))[1]
        for number, cells in enumerate(self.cells.iter_rows()):
            row = [cell if type(cell) is str else as_text(cell) for cell in cells]
            for column, code in self.formats.get(number, {}).items():
                if 0 <= (at := column - left) < len(row) and type(cells[at]) is not str and row[at].isdigit():
                    row[at] = number_formats.formatted(row[at], code)
            for column in self._merged_upwards.get(number, ()):
                row[column] = above[column]
            yield (above := row)

    @cached_property
    def _merged_upwards(self) -> dict[int, list[int]]:
        """For each row, the cells that show the value above them, as a case's id does beside its events."""
        (_, left), (last, right) = self.cells.start or (0, 0), self.cells.end or (0, 0)
        merged: dict[int, list[int]] = {}
        for (top, column), (bottom, _) in self.merged:
            for row in range(top + 1, min(bottom, last) + 1) if left <= column <= right else ():
                merged.setdefault(row, []).append(column - left)
        return merged


def as_text(cell: object) -> str:
    """Return a cell as Excel shows it, though it holds 7 as 7.0, and 0.3 perhaps as 0.30000000000000004."""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
    if isinstance(cell, timedelta) and cell.days >= 0:
        hours, rest = divmod(cell, timedelta(hours=1))
        return f"{hours}{str(rest)[1:]}"
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def sheets(source: InputFile) -> list[Sheet]:
    """Return the sheet that `source.sheet` names, or else all that are visible and hold anything."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    data = io.BytesIO(b"".join(source.raw()))
    try:
        archive = zipfile.ZipFile(data) if source.start.startswith(b"PK") else None
        entries = {entry.filename: entry.file_size for entry in (archive.infolist() if archive else ())}
        if sum(entries.values()) > MAX_UNPACKED:
            raise source.error(f"unpacks to over {MAX_UNPACKED >> 30} GB; save it as CSV")
        data.seek(0)
        book = CalamineWorkbook.from_filelike(data)
        names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        if source.sheet:
            names = [name for name in book.sheet_names if name.casefold() == source.sheet.casefold()]
            if not names:
                raise source.error(f"has no sheet '{source.sheet}', only {', '.join(book.sheet_names)}")
        # OpenDocument's merged cells are not known to the library.
        merges = "mimetype" not in entries
        loaded = (book.get_sheet_by_name(name, load_merged_cells=merges) for name in names)
        return [Sheet(source, cells, archive, merges) for cells in loaded if cells.height]
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise source.error(
            f"cannot be read as an Excel workbook ({error}); if it is another kind of archive, unpack it"
        ) from None
