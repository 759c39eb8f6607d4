"""The columns of a sheet that hold numbers, however those are written."""

import pyarrow as pa
import pyarrow.compute as pc

from triage.arrays import Floats

MISSING = ("", "na", "n/a", "nan", "null", "none", "-", "?", "#n/a", "#div/0!", "#value!", "#ref!", "#num!")
_NUMBER = (
    r"(?i)^[+-]?((([1-9]\d{0,2}(%(thousands)s\d{3})+|\d+)(%(point)s\d*)?|%(point)s\d+)(e[+-]?\d+)?|inf)$"
)
_OTHER_MARK = {".": ",", ",": "."}


def numeric_columns(sheet: pa.Table) -> dict[str, Floats]:
    """The columns that hold numbers only, with NaN where a cell is empty."""
    coded = {name: sheet[name].combine_chunks().dictionary_encode() for name in sheet.column_names}
    bare = {name: _bare(column.dictionary) for name, column in coded.items()}
    points = {name: [point for point in ".," if _fits(cells, point)] for name, cells in bare.items()}
    # "1,200" can be read in two ways; then the sheet's other columns tell which.
    usual = "," if [","] in points.values() and ["."] not in points.values() else "."
    evidence = {}
    for name, fitting in points.items():
        if fitting:
            point = usual if usual in fitting else fitting[0]
            plain = pc.replace_substring(pc.replace_substring(bare[name], _OTHER_MARK[point], ""), point, ".")
            evidence[name] = plain.cast(pa.float64()).take(coded[name].indices).to_numpy(zero_copy_only=False)
    return evidence


def _bare(cells: pa.Array) -> pa.Array:
    """Without spaces and units, and null where missing."""
    bare = pc.replace_substring_regex(pc.utf8_normalize(cells, "NFKC"), "[ '\u2019%$€£]", "")
    bare = pc.replace_substring(bare, "\u2212", "-")
    return pc.if_else(pc.is_in(pc.utf8_lower(bare), pa.array(MISSING)), None, bare)


def _fits(cells: pa.Array, point: str) -> bool:
    pattern = _NUMBER % {"point": f"[{point}]", "thousands": f"[{_OTHER_MARK[point]}]"}
    return bool(pc.all(pc.match_substring_regex(cells, pattern), min_count=0).as_py())
