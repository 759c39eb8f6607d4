"""Candidates from the rows of CSV files, workbooks and lists of papers, by what their columns are called."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triage.io.delimited import TOTAL, key, listed, read_table
from triage.io.input_file import InputFile
from triage.io.spreadsheet import unguard
from triage.lists import duplicates, ris
from triage.lists.labels import in_order
from triage.lists.numbers import MISSING, numeric_columns
from triage.lists.table import Table
from triage.text import counted

# As ASReview, Zotero, Web of Science, Ovid, IEEE Xplore, Springer, Scopus and Embase call them.
ROLES = {
    "id": ("id", "record_id"),
    "title": ("title", "primary_title", "Article Title", "Document Title", "Item Title", "TI"),
    "text": ("text", "abstract", "notes_abstract", "abstract note", "AB"),
    "place": ("place",),
}
_OF_PAPERS = {
    "keywords": ("keywords", "Author Keywords", "DE"),
    "doi": ("doi", "Item DOI", "DI", "DO"),
    "authors": ("authors", "author", "Author Names", "AU"),
    "year": ("year", "Publication Year", "PY", "YR"),
}
LABEL = "asreview_label"
DECISIONS = (LABEL, "included", "label_included", "final_included", "included_label", "included_final")
"""ASReview's columns. A plain `label` is not one: it is a benchmark's answer key, for simulations alone."""
_PERHAPS_DECISIONS = ("included_flag", "include")
_TIME = "asreview_time"
_VERDICTS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y", "include", "included"), "1"),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "no", "n", "exclude", "excluded"), "0"),
    **dict.fromkeys((*MISSING, "-1", "-1.0"), ""),
}
# Columns that tell the answer, or where a row stood in another tool's queue.
_NO_EVIDENCE = re.compile(r"label|^asreview|^(final)?include|^(record|listed)?id$|^unnamed\d+$")
_TOTALS = re.compile(rf"[\W\d]*+(?i:grand )?{TOTAL}(?:[\W\d]++|(?<=\d )\w+s\b)*+")
_ABSTRACT = 100
"""Characters from which a text that repeats is taken for a copy, and no longer for a stock phrase."""


class Options(NamedTuple):
    encoding: str | None = None
    sheet: str | None = None
    title_column: str | None = None
    text_column: str | None = None

    def names(self, role: str) -> tuple[str, ...]:
        chosen = {"title": self.title_column, "text": self.text_column}.get(role)
        return (chosen, *ROLES[role]) if chosen else ROLES[role]


def read_sheet(source: InputFile, options: Options, decisions: Sequence[str]) -> pa.Table:
    """With its earlier decisions as 1, 0 or nothing in the column LABEL."""
    known = [name for role in ROLES for name in options.names(role)]
    expected = [*known, "label", *DECISIONS, *_PERHAPS_DECISIONS, _TIME, "asreview_note"]
    sheet = read_table(source.path, expected, (), options.encoding, options.sheet)
    if not present(sheet, [*options.names("title"), *options.names("text")]):
        raise source.error(
            "needs a column 'title' or 'text', or for rules 'kind', 'first' and 'then'; name the ones to read"
            f" with --title-column and --text-column. Its columns are {listed(sheet.column_names)}"
        )
    for last in sheet[-1:].to_pylist() if len(sheet) > 1 else []:
        # A word alone, with no cell beside it, may be a name.
        if _TOTALS.fullmatch(row := " ".join(last.values())) and not row.isalpha():
            source.note(f"left out the last row, {source.quoted(' '.join(row.split()))}, as one of totals.")
            sheet = sheet[:-1]
    if {"PT", "TI", "id"} <= {*sheet.column_names}:  # Web of Science's ID holds keywords.
        sheet = sheet.rename_columns(
            ["Keywords Plus" if name == "id" else name for name in sheet.column_names]
        )
    for name in present(sheet, [*decisions, *_PERHAPS_DECISIONS]):
        written = cells(sheet, [name])
        labels = [_VERDICTS.get(cell.lower()) for cell in written]
        if None not in labels:
            return sheet.drop_columns(present(sheet, [LABEL])).append_column(
                LABEL, pa.array(labels, pa.string())
            )
        at = labels.index(None)
        cause = f"'{name}' of row {at + 1} below the header is '{written[at][:40]}'"
        if name in decisions:
            raise source.error(f"{cause}; write 1, 0 or nothing")
        source.note(f"took no earlier decisions from it, since {cause}, and not 1, 0 or nothing.")
    return sheet


def of_records(records: Sequence[ris.Record]) -> pa.Table:
    """A column for each field that any record fills."""
    rows = [ris.as_row(record) for record in records]
    columns = {name: [row.get(name, "") for row in rows] for name in {n: None for row in rows for n in row}}
    kept = {name: column for name, column in columns.items() if any(column) or name in ("title", "abstract")}
    return pa.table(kept, pa.schema(dict.fromkeys(kept, pa.string())))


def joined(sheets: Sequence[pa.Table]) -> pa.Table:
    whole = pa.concat_tables(sheets, promote_options="default")
    return pa.table({name: whole[name].fill_null("") for name in whole.column_names})


def as_table(sheet: pa.Table, measured: Sequence[str], options: Options, *, fold: bool) -> Table:
    """`measured` are the columns that may be learned from. With `fold`, each paper becomes one row."""
    column = {role: cells(sheet, options.names(role)) for role in ROLES}
    labels, texts = cells(sheet, [LABEL]), column["text"]
    listed_as = list(range(len(sheet)))
    more = {role: cells(sheet, names) for role, names in _OF_PAPERS.items()}
    of_database = present(sheet, [*ROLES["text"][1:], *ROLES["title"][1:], *_OF_PAPERS["doi"]])
    if fold and (
        of_database or (present(sheet, ["year", "authors", "journal"]) and not any(column["place"]))
    ):
        papers = map(
            duplicates.Paper, more["doi"], column["title"], texts, more["authors"], more["year"], labels
        )
        listed_as = duplicates.candidates_of(papers)
    elif fold and len({*texts}) < len(texts):
        listed_as = _copies(sheet, texts)
    if of_database:
        texts = [
            f"{text}\n\n{words}".strip() if words else text
            for text, words in zip(texts, more["keywords"], strict=True)
        ]
    firsts = np.unique(listed_as, return_index=True)[1].tolist()
    fullest = {
        listed_as[row]: texts[row] for row in sorted(range(len(texts)), key=lambda row: len(texts[row]))
    }

    ids, notes = [column["id"][row] for row in firsts], []
    if "" in ids or len({*ids}) < len(ids):
        notes += ["Numbered the rows from 1, since some have no id or share one."] if any(ids) else []
        ids = [str(row + 1) for row in firsts]
    if copies := len(sheet) - len(ids):
        notes.append(
            f"Found {counted(copies, 'duplicate')}. A paper is asked once; the export has every row."
        )
    if blank := sum(not column["title"][row] and not fullest[at] for at, row in enumerate(firsts)):
        notes.append(f"Found no title and no text in {counted(blank, 'row')}; see --title-column.")
    roles = present(sheet, [name for role in ROLES for name in options.names(role)])
    usable = [name for name in measured if name not in roles and not _NO_EVIDENCE.search(key(name))]
    evidence = numeric_columns(sheet.select(usable))
    if unused := [name for name in usable if name not in evidence]:
        notes.append(f"Not learning from columns that hold other things than numbers: {listed(unused)}.")

    times = cells(sheet, [_TIME])
    decided = [row for row, label in enumerate(labels) if label]
    return Table(
        "csv",
        ids,
        [column["title"][row] for row in firsts],
        [fullest[at] for at in range(len(ids))],
        [column["place"][row] for row in firsts],
        {name: values[firsts] for name, values in evidence.items()},
        decided=in_order(
            {listed_as[row]: labels[row] == "1" for row in decided},
            {listed_as[row]: times[row] for row in decided},
        ),
        notes=notes,
        listed_as=listed_as if copies else (),
    )


def _copies(sheet: pa.Table, texts: Sequence[str]) -> list[int]:
    """Warnings or tests may be alike in every word, so here even an id of their own keeps rows apart."""
    telling = sheet.drop_columns(present(sheet, ["Unnamed: 0"]))
    rows = zip(*(column.to_pylist() for column in telling.columns), strict=True)
    numbers: dict[object, int] = {}
    return [
        numbers.setdefault(row if len(texts[at]) >= _ABSTRACT else at, len(numbers))
        for at, row in enumerate(rows)
    ]


def present(sheet: pa.Table, names: Sequence[str]) -> list[str]:
    """The sheet's columns of these names, in the names' order."""
    return [own for name in names for own in sheet.column_names if key(own) == key(name)]


def cells(sheet: pa.Table, names: Sequence[str]) -> list[str]:
    """Of each row, the first of these cells that is not empty."""
    filled = [pc.if_else(pc.equal(sheet[name], ""), None, sheet[name]) for name in present(sheet, names)]
    found = pc.coalesce(*filled, "").to_pylist() if filled else [""] * len(sheet)
    # An escape may spell half a character, which Arrow cannot hold.
    return [unguard(cell).encode(errors="replace").decode() if cell[:1] == "'" else cell for cell in found]
