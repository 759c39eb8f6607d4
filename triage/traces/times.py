"""Times as people write them, turned into numbers that sort."""

import re
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from triage.arrays import Bools
from triage.io.input_file import InputFile
from triage.traces.reading import DATE_ORDERS

DATELESS = "dateless"

_MISSING = ["", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none"]
_TYPES = [pa.int64(), pa.float64(), pa.timestamp("ns", "UTC"), pa.timestamp("ns")]
_AROUND_CLOCK = (
    r"(?s)^(?:(?P<before>|.*?\D)(?P<hour>\d\d?):(?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,:](?P<part>\d+))?)?)?"
    r"(?P<after>.*)$"
)
# Such as 31012024, which would sort wrongly as a number.
_YEAR_LAST = r"^([0-3]\d)([0-3]\d)((?:19|20)\d\d)\b"
_DOTTED_CLOCK = r"^(\d+[-./]\w+[-./]\d+)[ :-]+(\d\d?)[.h](\d\d)"
_HALF = re.compile(r"\b([ap])\.? ?m\b")
_OFFSET = re.compile(r"\0\W*?(?:utc|gmt|z)?\s*([+-])(\d\d?):?(\d\d)?(?:\s*[(\[].*| [a-z]+\b)?")
_WORD = re.compile(r"[^\W\d_]+")
_IDLE_WORD = re.compile(r"st|nd|rd|th|t|at|(?:mon|tue|wed|thu|fri|sat|sun).*")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
# Hours east of UTC.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONES |= {"jst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
# Syslog leaves out the year. This one is a leap year, and before any that is written.
_NO_YEAR = 400
_EXCELS_DAY_ZERO = date(1899, 12, 30).toordinal()
_SECOND = 1_000_000


def parse(
    column: pa.ChunkedArray, source: InputFile, dates: str | None
) -> tuple[dict[str, NDArray[Any]], Bools]:
    """The times under each order of day and month that fits them all, and which rows have a time."""
    text = pc.utf8_trim_whitespace(column.fill_null(""))
    present = pc.invert(pc.is_in(pc.ascii_lower(text), pa.array(_MISSING)))
    text = text.filter(present)
    timed = present.to_numpy()
    if all(pc.all(pc.match_substring_regex(part, _YEAR_LAST)).as_py() for part in (text[:50], text)):
        text = pc.replace_substring_regex(text, _YEAR_LAST, r"\1/\2/\3")
    numbers = _cast(text)
    if numbers is None:
        # A decimal comma, or a date and a clock written as digits alone.
        digits = pc.replace_substring_regex(text, r"^(\d{6}|\d{8})[ T](\d{6})Z?$", r"\1\2")
        numbers = _cast(pc.replace_substring(digits, ",", "."))
    readings = {"": numbers} if numbers is not None else _spelled(text, source, dates)
    for order, values in readings.items():
        readings[order] = np.zeros(len(timed), values.dtype)
        readings[order][timed] = values
    return readings, timed


def _cast(text: pa.ChunkedArray) -> NDArray[Any] | None:
    for kind in _TYPES:
        with suppress(pa.ArrowInvalid):
            text[:50].cast(kind)  # Failing on every row is slow.
            numbers = text.cast(kind)
            return np.asarray((numbers if kind == pa.float64() else numbers.cast(pa.int64())).to_numpy())
    return None


def _spelled(text: pa.ChunkedArray, source: InputFile, dates: str | None) -> dict[str, NDArray[Any]]:
    """Clocks are read for all rows at once; what stands around them repeats, and is read once for each."""

    def number(digits: pa.Array) -> NDArray[Any]:
        return np.asarray(pc.utf8_lpad(digits, 1, "0").cast(pa.int64()).to_numpy())

    found = pc.extract_regex(pc.replace_substring_regex(text, _DOTTED_CLOCK, r"\1 \2:\3"), _AROUND_CLOCK)
    found = found.combine_chunks()
    hour, minute, second = (number(found.field(name)) for name in ("hour", "minute", "second"))
    part = number(pc.utf8_rpad(pc.utf8_slice_codeunits(found.field("part"), 0, 6), 6, "0"))
    around = pc.binary_join_element_wise(
        found.field("before"), found.field("after"), "\0"
    ).dictionary_encode()
    codes = around.indices.to_numpy()
    days, halves, offsets, unknown = zip(*map(_around_clock, around.dictionary.to_pylist()), strict=True)
    half = np.array(halves)[codes]
    valid = (hour <= 24) & (minute < 60) & (second <= 60)
    # A word that is not understood, such as a zone's name, does no harm while every row has it.
    valid &= np.array([words == unknown[0] for words in unknown])[codes]
    hour = np.where(half >= 0, hour % 12 + 12 * half, hour)
    clock = (hour * 3600 + minute * 60 + second - np.array(offsets)[codes]) * _SECOND + part
    if not any(days) and valid.all():
        return {DATELESS: clock}
    readings, faults = {}, []
    for order in [dates] if dates else DATE_ORDERS:
        day = _across_new_year(np.array([_day(written, order) for written in days]))[codes]
        if (bad := ~valid | (day == 0)).any():
            faults.append(int(bad.argmax()))
        else:
            readings[order] = day * 86400 * _SECOND + clock
    if not readings:
        raise source.error(
            f"cannot read the time '{text[max(faults)].as_py()[:60]}' like the others; write times as "
            "2024-01-31 13:45:00, or give --time-column another column, or 'none' for the file's order"
        )
    return readings


def _around_clock(text: str) -> tuple[str, int, int, list[str]]:
    """The date's text; 0 for AM, 1 for PM or else -1; the seconds east of UTC; and any other words."""
    text = text.lower()
    half = "ap".index(found[1]) if (found := _HALF.search(text)) else -1
    text = _HALF.sub("", text)
    offset = sum(_ZONES.get(word, 0) for word in _WORD.findall(text)) * 3600
    if found := _OFFSET.search(text):
        offset = int(found[1] + "1") * (int(found[2]) * 3600 + int(found[3] or 0) * 60)
        text = _OFFSET.sub(" ", text)
    words = [word for word in _WORD.findall(text) if word not in _ZONES]
    unknown = [word for word in words if word[:3] not in _MONTHS and not _IDLE_WORD.fullmatch(word)]
    return text if re.search(r"\d", text) or words != unknown else "", half, offset, unknown


def _across_new_year(days: NDArray[Any]) -> NDArray[Any]:
    """Dates without a year that leave out the summer run from one year into the next."""
    since_july = days - date(_NO_YEAR, 7, 1).toordinal()
    wraps = (abs(since_july) < 185).all() and (abs(since_july) > 90).all()
    return np.where(wraps & (since_july < 0), days + 366, days)


def _day(text: str, order: str) -> int:
    """The day's ordinal, or 0 if the text is no date in that order."""
    numbers = re.findall(r"[0-9]+", text[:100])
    named = [str(_MONTHS.index(word[:3]) + 1) for word in re.findall("[a-z]+", text) if word[:3] in _MONTHS]
    if len(numbers) == 1 and len(numbers[0]) == 5:
        return _EXCELS_DAY_ZERO + int(numbers[0])
    if len(numbers) == 1 and len(numbers[0]) == 8:
        numbers = [numbers[0][:4], numbers[0][4:6], numbers[0][6:]]
    if named and len(numbers) in (1, 2):
        first, last = [*numbers, str(_NO_YEAR)][:2]
        numbers = [first, named[0], last] if len(first) == 4 else [last, named[0], first]
    elif len(numbers) != 3:
        return 0
    elif len(numbers[0]) < 4:
        # A short year comes first only between hyphens, as in 24-01-31.
        if order == "year-first" and ("-" not in text or len(numbers[2]) == 4):
            return 0
        places = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}[order]
        numbers = [numbers[place] for place in places]
    year, month, day = map(int, numbers)
    try:
        return date(year + (2000 if year < 69 else 1900 if year < 100 else 0), month, day).toordinal()
    except (ValueError, OverflowError):
        return 0
