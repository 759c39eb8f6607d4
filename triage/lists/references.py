"""What literature databases and reference managers export, as RIS records with every field."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from triage import progress
from triage.io.input_file import MAX_LINE, InputFile, as_shown
from triage.lists import ris
from triage.lists.ris import Record

MAX_FIELDS = 500


class _Layout(NamedTuple):
    """Of a format with one field to a line, where a line without a tag continues the one above."""

    start: str
    field: str
    end: str = ""


_LAYOUTS = {
    # A file may lack its last line end, so that the next one, joined to it, starts within a line.
    "PubMed": _Layout(r"^PMID-|PMID- \d+\s*$", r"([A-Z][A-Z0-9]{1,3}) {0,2}[-\u2013](?: |$)(.*)"),
    "Ovid": _Layout(r"^<\d+\.? ?>", r"([A-Z][A-Z0-9])  ?[-\u2013](?: |$)(.*)"),
    "Web of Science": _Layout("^PT ", r"([A-Z][A-Z0-9]) (.*)", "ER"),
    "EndNote": _Layout("^%0 ", r"%(\S)(?: |$)(.*)"),
}
# Each pair is a format's own name for a field and its RIS tag.
_TAGS = {
    "PubMed": "PMID=ID TI=TI BTI=BT AB=AB OAB=N2 FAU=AU OT=KW MH=KW DP=DA JT=T2 VI=VL IP=IS PG=SP IS=SN"
    " PT=TY",
    "Ovid": "UI=ID TI=TI AB=AB AU=AU KW=KW MH=KW DE=KW YR=PY SO=T2 DO=DO DI=DO IS=SN PB=PB PT=TY DT=TY",
    "Web of Science": "UT=ID TI=TI AB=AB AU=AU DE=KW ID=KW PY=PY SO=T2 VL=VL IS=IS BP=SP EP=EP DI=DO"
    " SN=SN PT=TY",
    "EndNote": "T=TI X=AB A=AU K=KW D=PY J=T2 B=T2 V=VL N=IS P=SP R=DO U=UR I=PB @=SN Z=N1 0=TY",
    "EndNote XML": "title=TI abstract=AB authors=AU keyword=KW year=PY secondary-title=T2 volume=VL number=IS"
    " pages=SP electronic-resource-num=DO url=UR publisher=PB isbn=SN notes=N1 ref-type=TY",
    "BibTeX": "@key=ID title=TI abstract=AB author=AU keywords=KW author_keywords=KW year=PY date=DA"
    " journal=T2 journaltitle=T2 booktitle=T2"
    " volume=VL number=IS pages=SP doi=DO url=UR publisher=PB issn=SN isbn=SN note=N1 annote=N1 @type=TY",
}
_TYPES = {
    "JOUR": "j|(journal )?article",
    "BOOK": "b|(edited )?book",
    "CHAP": "book section|in(book|collection)",
    "CONF": "c|conference.*|(in)?proceedings",
    "THES": ".*thesis",
    "RPRT": "(tech)?report",
}
_ONE_VALUE_A_LINE = {"Web of Science": ("AU", "AF", "C1", "CR"), "EndNote": ("A", "K", "U")}


def read(source: InputFile, form: str) -> list[Record]:
    """`form` is a name that `io.bibliography` gives."""
    if form == "RIS":
        try:
            found = ris.records(map(as_shown, source.lines()))
        except ris.Unclosed as error:
            raise source.error(
                "this record has no closing 'ER  - '; the file may be cut off", *error.args
            ) from None
    else:
        own = _own_records(source, form)
        tags = dict(pair.split("=") for pair in _TAGS[form].split())
        found = [_translated(record, form, tags) for record in own]
    if not found:
        raise source.error(f"has no {form} record")
    if any(len(value) > MAX_LINE for record in found for _, value in record):
        raise source.error(f"a field is over {MAX_LINE >> 20} MB long")
    if len({tag for record in found for tag, _ in record}) > MAX_FIELDS:
        raise source.error(f"has over {MAX_FIELDS} different fields, and each would be a column")
    return found


def _own_records(source: InputFile, form: str) -> Iterator[Record]:
    """Return the records under the format's own names for their fields."""
    if form == "BibTeX":
        from triage.lists import bibtex

        return bibtex.records(source)
    return _xml(source) if form == "EndNote XML" else _tagged(source, form)


def _translated(own: Record, form: str, tags: dict[str, str]) -> Record:
    progress.report("Reading records")
    kind, record = "GEN", []
    for name, text in own:
        tag, value = tags.get(name), " ".join(text.split())
        if tag == "TY" and kind == "GEN":
            kind = next(
                (ours for ours, theirs in _TYPES.items() if re.fullmatch(theirs, value.lower())), kind
            )
        if value.endswith(" [doi]"):  # PubMed gives it twice, among other identifiers.
            tag, value = "DO", value.removesuffix(" [doi]")
        if tag == "DA":
            record += [("PY", year) for year in re.findall("[0-9]{4}", value)[:1]]
        if value and not (tag == "DO" and (tag, value) in record):
            record.append((tag if tag and tag != "TY" else f"{form} {name}", value))
    return [("TY", kind), *record]


def _tagged(source: InputFile, form: str) -> Iterator[Record]:
    layout, listed = _LAYOUTS[form], _ONE_VALUE_A_LINE.get(form, ())
    text = "\n".join(as_shown(line).lstrip("\ufeff") for line in source.lines())
    top, *stretches = re.split(rf"(?m)(?={layout.start})", text)
    number, field = top.count("\n") + 1, re.compile(layout.field)
    for stretch in stretches:
        lines = [line.rstrip() for line in stretch.split("\n")]
        if layout.end and layout.end not in lines:
            raise source.error(f"this record has no closing '{layout.end}'; the file may be cut off", number)
        fields: list[list[str]] = []
        for line in lines[: lines.index(layout.end) if layout.end else None]:
            if tagged := field.match(line):
                fields.append([*tagged.groups()])
            elif fields and fields[-1][0] in listed:
                fields.append([fields[-1][0], line])
            elif fields:
                fields[-1].append(line)
        if not fields:
            raise source.error("this record's fields have no tags such as TI; export the list as RIS", number)
        yield [(name, " ".join(value)) for name, *value in fields]
        number += len(lines) - 1


def _xml(source: InputFile) -> Iterator[Record]:
    parser: ElementTree.XMLPullParser[ElementTree.Element] = ElementTree.XMLPullParser()
    try:
        for chunk in source.chunks():
            parser.feed(chunk.decode())
            for _, element in parser.read_events():  # type: ignore[misc]
                if isinstance(element, ElementTree.Element) and element.tag == "record":
                    yield [_leaf(parent, one) for parent in element.iter() for one in parent if _is_leaf(one)]
                    element.clear()
        parser.close()
    except ElementTree.ParseError as error:
        raise source.error(f"is not valid XML, and may be cut off: {error}") from None


def _is_leaf(element: ElementTree.Element) -> bool:
    return element.tag != "style" and all(child.tag == "style" for child in element)


def _leaf(parent: ElementTree.Element, element: ElementTree.Element) -> tuple[str, str]:
    """Authors and editors differ only in the element around them. A type's text is a number."""
    text = element.get("name", "") if element.tag == "ref-type" else ""
    return parent.tag if element.tag == "author" else element.tag, text or "".join(element.itertext())
