"""CSV and workbooks as people save them: any usual separator, a title above the header, empty rows."""

import codecs
import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from triage.io import quoting, workbook
from triage.io.input_file import MAX_LINE, InputFile

SEPARATORS = ",;\t|"
MAX_COLUMNS = 10_000
TOTAL = (
    r"(?i:(?:(?:sub)?totale?s?|sum(?:me|a)?|count|average|gesamt\w*|ergebnis|totaal|итого|合计|总计|合計)"
    r"(?: général| general)?:?)"
)
"""What a spreadsheet writes before a row of sums."""
_TITLE_ROWS = 30


@dataclass(frozen=True)
class Header:
    names: Sequence[str]
    separator: str
    lines: int
    """How many lines come before the first row."""
    known: int
    """How many of the names were expected."""
    source: InputFile
    """The text that it heads: the file, or a workbook's sheet."""


def key(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name


def read_table(
    path: Path,
    expected: Collection[str],
    required: Collection[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
) -> pa.Table:
    """Every cell as trimmed text, never null, without the empty rows.

    The header is the row with most of the `expected` names. Those columns get the expected spelling; the
    others keep their own, or get one as in pandas if theirs is missing or taken.
    """
    import pyarrow.compute as pc

    source = InputFile(Path(path), encoding, sheet)
    spelling = {key(name): name for name in [*expected, *required]}
    header = find_header(source, spelling)
    if header is None:
        raise source.error("is empty")
    names = [spelling.get(key(name), name) for name in header.names]
    for name in required:
        if name not in names:
            raise source.error(f"has no column '{name}'; its columns are {listed(header.names)}")
    columns: dict[str, int] = {}
    for number, name in enumerate(names):
        if key(name) in spelling:
            position(source, names, name)
        columns[name if name and name not in columns else f"{name or 'Unnamed'}: {number}"] = number
    schema = pa.schema(dict.fromkeys(columns, pa.string()))
    table = pa.concat_tables([schema.empty_table(), *batches(source, header, columns, schema)])
    table = pa.table({name: pc.utf8_trim_whitespace(table[name]) for name in columns})
    filled = pa.repeat(False, len(table))
    for name, number in columns.items():
        filled = pc.or_(filled, own := pc.not_equal(table[name], ""))
        if not names[number] and not pc.any(own).as_py():
            table = table.drop_columns(name)
    return table.filter(filled)


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(name[:40] for name in names[:20] if name)
    return f"{shown}, ..." if len(names) > 20 else shown


def position(source: InputFile, names: Sequence[str], name: str) -> int:
    """The column of this name, which must be the only one."""
    if names.count(name) > 1:
        raise source.error(f"has two columns called '{name}'; rename one")
    return names.index(name)


def find_header(source: InputFile, expected: Collection[str]) -> Header | None:
    """Of the first rows under each separator, the earliest with most `expected` keys, or else most cells."""
    if source.is_workbook:
        return _header_of_workbook(source, expected)
    best, best_score = None, (0, 0)
    hint = re.match(r'"?sep=([ !#-~\t])"?\n', source.head)  # Excel names the separator in a first line.
    for separator in hint[1] if hint else [each for each in SEPARATORS if each in source.head] or ",":
        rows = ((line, row) for line, row in _rows(source.head, separator) if any(row))
        for line, row in islice(rows, 1 if hint else 0, _TITLE_ROWS):
            known, cells = (
                len({key(cell) for cell in row if len(cell) < 200} & {*expected}),
                sum(map(bool, row)),
            )
            width_counts = not known or best is None or line == best.lines
            if (known, cells if width_counts else 0) > best_score:
                best, best_score = Header(row, separator, line, known, source), (known, cells)
    if best and len(best.names) > MAX_COLUMNS:
        raise source.error(f"has over {MAX_COLUMNS:,} columns", best.lines)
    return best


def _header_of_workbook(source: InputFile, expected: Collection[str]) -> Header | None:
    """Return the header of the sheet with most `expected` keys."""
    found = {sheet.title: find_header(sheet, expected) for sheet in workbook.sheets(source)}
    headers = {title: header for title, header in found.items() if header}
    most = max((header.known for header in headers.values()), default=0)
    best = [title for title, header in headers.items() if header.known == most]
    if most and len(best) > 1:
        raise source.error(f"the sheets {listed(best)} could each be the table; name one with --sheet")
    return headers[best[0]] if best else None


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's last line and trimmed cells."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, [cell.strip() for cell in row]) for row in reader)


def batches(
    source: InputFile, header: Header, columns: dict[str, int], schema: pa.Schema
) -> Iterator[pa.Table]:
    """The cells at the given positions, under the schema's names and types, untrimmed."""
    source = header.source
    numbers = [str(number) for number in columns.values()]
    if len({*numbers}) < len(numbers):
        raise source.error("one column cannot play two parts; name a different one for each")
    parse = pa.csv.ParseOptions(delimiter=header.separator, newlines_in_values=True)
    convert = pa.csv.ConvertOptions(
        include_columns=numbers, column_types=dict(zip(numbers, schema.types, strict=True)), check_utf8=False
    )
    names = [str(number) for number in range(len(header.names))]
    for line, block in _whole_rows(source, header):
        read = pa.csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names)
        try:
            # Arrow is many times faster, but takes only rows as wide as the header, quoted by the book.
            if quoting.by_the_book(block, header.separator):
                yield pa.csv.read_csv(pa.BufferReader(block), read, parse, convert).rename_columns([*columns])
                continue
        except pa.ArrowInvalid:
            pass
        rows = list(_padded_rows(source, header, line, block))
        yield pa.table([[row[number] for row in rows] for number in columns.values()], schema=schema)


def _padded_rows(source: InputFile, header: Header, line: int, block: bytes) -> Iterator[list[str]]:
    """The slow way to read a block: it fills short rows, takes loose quotes, and names a faulty line."""
    width = len(header.names)
    unended = 0 if block.endswith(b"\n") else block.count(b"\n") + 1
    ragged = False
    text, plain = block.decode(), quoting.is_plain_tsv(block, header.separator, width)
    usual = quoting.by_the_book(block, header.separator)
    for offset, row in (
        _rows(text, header.separator) if usual else quoting.rows(text, header.separator, plain=plain)
    ):
        if row is None:
            cause = 'a cell opens with a quote and does not end with one; write a quote within a cell as ""'
            raise source.error(cause, line + offset)
        if not any(row):
            continue
        if any(row[width:]):
            cause = f"has {len(row)} cells, but the header has {width}"
            raise source.error(f"{cause}; quote any cell that holds a {header.separator!r}", line + offset)
        if len(row) < width and offset == unended and not ragged:
            raise source.error(f"is cut off after {len(row)} of {width} cells", line + offset)
        ragged |= len(row) < width
        yield row + [""] * (width - len(row))


def _whole_rows(source: InputFile, header: Header) -> Iterator[tuple[int, bytes]]:
    """The text below the header, never cut within quotes, each piece with the number of lines before it."""
    starts = b"(?:^|(?<=[\n%s]))" % re.escape(header.separator).encode()
    closed = re.compile(b'(?:[^"]++|%s"(?:[^"]++|"")*+"|(?!%s)")*+' % (starts, starts))
    line, rest, repeated = 0, b"", b""
    for block in source.blocks():
        block = rest + block
        while line < header.lines and block:
            last, _, block = block.partition(b"\n")
            repeated = b"\n%s\n" % last if len(header.names) > 1 else b""
            line += 1
        # Files that were joined with cat repeat their header, and their byte-order mark.
        block = block.replace(b"\n" + codecs.BOM_UTF8, b"\n") if b"\xef" in block else block
        while repeated and (repeated in block or block.startswith(repeated[1:])):
            block = (b"\n" + block).replace(repeated, b"\n\n")[1:]
        rest = b""
        odd = b'"' in block and block.count(b'"') % 2
        if (
            odd
            and not quoting.is_plain_tsv(block, header.separator, len(header.names))
            and (quote := _end(closed, block)) < len(block)
        ):
            if len(block) - quote > MAX_LINE:
                rest = block
                break
            block, rest = b"", block
        if block:
            yield line, block
            line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
    if rest:
        line += rest.count(b"\n", 0, _end(closed, rest)) + 1
        raise source.error("a quote opens here and never closes; the file may be cut off", line)


def _end(pattern: re.Pattern[bytes], text: bytes) -> int:
    found = pattern.match(text)
    return found.end() if found else 0
