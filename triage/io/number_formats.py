"""The numbers that an .xlsx sheet shows as ids, such as 00007 or INV-0042. Calamine gives only the values."""

import re
from html import unescape
from zipfile import ZipFile

# Digits with fixed text around them, but no decimal point, thousands, date or percentage.
_PIECE = re.compile(r'"([^"]*)"|\\(.)|([-+() :])|([0#])')
_ID_FORMAT = re.compile(rf"(?=.*00)(?:{_PIECE.pattern})+")


def id_formats(book: ZipFile, sheet: str) -> dict[int, dict[int, str]]:
    """Return the format of each cell that has such a one, by row and then column, counted from 0."""

    def elements(path: str, tag: str, within: str = "") -> list[dict[str, str]]:
        text = book.read(path).decode(errors="replace") if path in book.namelist() else ""
        found = re.findall(rf"<(?:\w+:)?{tag} ([^>]*)>", text[max(text.find(within), 0) :])
        return [{key: unescape(value) for key, value in re.findall(r'(\w+)="([^"]*)"', one)} for one in found]

    codes = {one.get("numFmtId"): one.get("formatCode", "") for one in elements("xl/styles.xml", "numFmt")}
    styles = (codes.get(one.get("numFmtId"), "") for one in elements("xl/styles.xml", "xf", "cellXfs"))
    formats = {str(style): code for style, code in enumerate(styles) if _ID_FORMAT.fullmatch(code)}
    cells: dict[int, dict[int, str]] = {}
    if not formats:
        return cells
    links = {one.get("id") for one in elements("xl/workbook.xml", "sheet") if one.get("name") == sheet}
    for link in elements("xl/_rels/workbook.xml.rels", "Relationship"):
        path = f"xl/{link.get('Target', '').removeprefix('/xl/')}"
        if link.get("Id") in links and path in book.namelist():
            styled = rf'<(?:\w+:)?c (?=[^>]*\bs="({"|".join(formats)})")[^>]*\br="([A-Z]{{1,3}})(\d{{1,7}})"'
            for style, letters, row in re.findall(styled, book.read(path).decode(errors="replace")):
                column = sum(26**at * (ord(letter) - 64) for at, letter in enumerate(letters[::-1])) - 1
                cells.setdefault(int(row) - 1, {})[column] = formats[style]
    return cells


def formatted(digits: str, code: str) -> str:
    """Return a whole number as the format shows it. Digits fill its places from the right."""
    pieces = _PIECE.findall(code)
    first = next((at for at, piece in enumerate(pieces) if piece[3]), 0)
    shown = ""
    for at, (*texts, place) in reversed([*enumerate(pieces)]):
        taken = (digits if at == first else digits[-1:]) if place else ""
        digits = digits.removesuffix(taken)
        shown = (taken or place.strip("#") or "".join(texts)) + shown
    return shown
