"""Lists of papers as databases and reference managers export them, alone and together."""

import csv
import io
import re

import pytest

from triage.errors import TriageError
from triage.export.lists import Decision, render
from triage.export.saving import require_replaceable
from triage.lists.read import read_candidates
from triage.lists.table import from_bytes, to_bytes

EXPORTS = {
    "pubmed": """
PMID- 30000
OWN - kept
DP  - 2019 Jan 3
TI  - Sleep in Zürich & 5% of
      nurses
LID - S1 [pii]
LID - 10.1/a [doi]
AB  - Night work
      AB - lowered recall.
FAU - Doe, Jane
AU  - Doe J
FAU - Roe, Al
PT  - Journal Article
MH  - sleep
OT  - shifts
AID - 10.1/a [doi]

PMID- 30001
BTI - Soil
""",
    "wos": """FN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Doe, Jane
   Roe, Al
TI Sleep in Zürich & 5% of
   nurses
DE sleep
ID shifts
AB Night work
   AB - lowered recall.
FU kept
PY 2019
DI 10.1/a
UT WOS:1
ER

PT B
TI Soil
UT WOS:2
ER

EF""",
    "ovid": """<1>
VN  - kept
UI  - 30000
AU  - Doe, Jane
AU  - Roe, Al
TI  - Sleep in Zürich & 5% of nurses
AB  - Night work AB - lowered recall.
MH  - sleep
KW  - shifts
PT  - Journal Article
DO  - 10.1/a
YR  - 2019

<2>
UI  - 30001
TI  - Soil
""",
    "endnote": """%0 Journal Article
%A Doe, Jane
%A Roe, Al
%D 2019
%T Sleep in Zürich & 5% of nurses
%K sleep
shifts
%X Night work

AB - lowered recall.
%R 10.1/a
%+ kept

%0 Book
%T Soil
""",
    "endnote_xml": """<?xml version="1.0" encoding="UTF-8" ?><xml><records><record>
<ref-type name="Journal Article">17</ref-type><contributors><authors><author><style>Doe, Jane</style></author>
<author>Roe, Al</author></authors><secondary-authors><author>kept</author></secondary-authors></contributors>
<titles><title><style>Sleep in </style><style face="italic">Zürich</style> &amp; 5% of nurses</title></titles>
<keywords><keyword>sleep</keyword><keyword>shifts</keyword></keywords><dates><year>2019</year></dates>
<abstract>Night work&#xD;AB - lowered recall.</abstract>
<electronic-resource-num>10.1/a</electronic-resource-num></record>
<record><titles><title>Soil</title></titles></record></records></xml>""",
    "bibtex": r"""% Encoding: UTF-8
Scopus
@string{word = "kept"}
@ARTICLE{doe,
  Title = {{Sleep} in Z{\"u}rich \& 5% of \emph{nurses}},
  author = "Doe, Jane and Roe, Al",
  abstract = {Night work
     AB - lowered recall.},
  keywords = {sleep; shifts}, year = 2019, doi = {10.1/a}, series = word,
}
@book{doe, title = {Soil}, url = {a}, url = {b}}
@comment{jabref-meta: databaseType:bibtex;}
""",
}
TITLE = "Sleep in Zürich & 5% of nurses"


def exported(table, verdicts=None):
    return list(csv.DictReader(io.StringIO(render(from_bytes(to_bytes(table)), verdicts or {}, "csv"))))


def ris(*records):
    return "".join(
        "TY  - JOUR\n" + "".join(f"{tag}  - {value}\n" for tag, value in record.items()) + "ER  - \n"
        for record in records
    )


@pytest.mark.parametrize("form", EXPORTS)
def test_each_format_gives_the_same_papers_and_loses_no_field(saved, form):
    table = read_candidates(saved("a.txt", "\ufeff" + EXPORTS[form].replace("\n", "\r\n")))
    assert table.titles == [TITLE, "Soil"]
    assert table.texts == ["Night work AB - lowered recall.\n\nsleep; shifts", ""]
    assert (list(table.evidence), table.evidence["year"][0]) == (["year"], 2019)
    first = exported(table)[0]
    assert (first["authors"], first["doi"], first["TY"]) == ("Doe, Jane; Roe, Al", "10.1/a", "JOUR")
    assert "kept" in first.values()
    text = render(table, {0: Decision(True)}, "ris")
    again = read_candidates(saved("b.ris", text))
    assert (again.titles, again.texts, again.decided) == (table.titles, table.texts, {0: True})
    assert ": kept\n" in text
    require_replaceable(saved("b.ris", text), [])  # So that the same export can be run again.


@pytest.mark.parametrize("form", ["pubmed", "ovid", "wos", "endnote", "bibtex"])
def test_text_copied_from_a_web_page_keeps_its_fields(saved, form):
    copied = re.sub(
        "(?m)^(.*Sleep.*)$", lambda line: line[0].replace(" ", "\xa0").replace("-", "\u2013"), EXPORTS[form]
    )
    assert read_candidates(saved("a.txt", copied)).titles[0] == TITLE


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (EXPORTS["wos"][:-8], "line 18: this record has no closing 'ER'"),
        (EXPORTS["endnote_xml"][:-20], "is not valid XML"),
        (EXPORTS["bibtex"].replace("{Soil}", "{Soil"), "line 11: this entry is not valid BibTeX"),
        ("".join(f"@book{{b{n}, f{n} = 1}}\n" for n in range(501)), "has over 500 different fields"),
        ("<1>\nTitle\n  Naps\n", "line 1: .* export the list as RIS"),
        ('<?xml version="1.0"?><PubmedArticleSet/>', "is XML, but not EndNote's"),
    ],
    ids=lambda text: text[:20],
)
def test_a_damaged_list_names_its_cause(saved, content, cause):
    with pytest.raises(TriageError, match=cause):
        read_candidates(saved("a.txt", content))


def test_pubmed_files_that_were_joined_without_a_line_end_keep_their_records_apart(saved):
    joined = EXPORTS["pubmed"].rstrip() + "PMID- 30002\nTI  - Rain"
    assert read_candidates(saved("a.txt", joined)).titles == [TITLE, "Soil", "Rain"]


def test_a_folder_of_searches_asks_each_paper_once_and_exports_every_row(saved, tmp_path):
    for form, content in EXPORTS.items():
        saved(f"searches/{form}.txt", content)
    saved("searches/ieee.csv", f"Document Title,DOI,Citations\n{TITLE.upper()}.,https://doi.org/10.1/A,12\n")
    saved("searches/strategy.txt", "sleep AND nurses")
    saved("searches/count.py", "print(1)")
    table = read_candidates(tmp_path / "searches")
    assert table.titles == [TITLE, *["Soil"] * 6]
    assert table.notes[0] == "Left out 2 files of other kinds: count.py, strategy.txt."
    rows = exported(table, {0: Decision(True, "good")})
    assert [(row["asreview_label"], row["asreview_note"]) for row in rows] == [("1", "good")] * 7 + [
        ("", "")
    ] * 6
    assert [row["Citations"] for row in rows if row["Document Title"]] == ["12"]


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ({"TI": "[Naps at <i>work</i>].", "DO": "doi:10.1/A"}, True),
        ({"TI": "Naps at work", "AB": "They helped"}, True),
        ({"TI": "Nickerchen", "AB": "They helped.", "DO": "10.1/a"}, True),
        ({"TI": "Another talk of the conference", "DO": "10.1/a"}, False),
        ({"TI": "Naps at work", "AB": "They helped.", "DO": "10.1/b"}, False),
        ({"TI": "Naps at work", "AB": "A reply."}, False),
        ({"TI": "Naps at work", "DO": "10.1/a", "N1": "ASReview_irrelevant"}, False),
    ],
)
def test_two_of_doi_title_and_abstract_make_a_duplicate(saved, other, same):
    first = {"TI": "Naps at work", "AB": "They helped.", "DO": "10.1/a", "N1": "ASReview_relevant"}
    table = read_candidates([saved("a.ris", ris(first)), saved("b.ris", ris({"TI": "Soil"}, other))])
    assert table.ids == (["1", "2"] if same else ["1", "2", "3"])
    text = render(table, {0: Decision(True)}, "ris")
    assert (text.count("TY  - "), text.count("ASReview_relevant")) == (3, 1 + same)


def test_a_duplicate_is_shown_with_the_fullest_text_and_each_row_is_exported_as_it_was(saved):
    rows = [["a", "Naps", "", "10.1/a"], ["b", "NAPS", "They helped.", "10.1/a"]]
    table = read_candidates(saved("a.csv", "id,title,abstract,doi\n" + "\n".join(map(",".join, rows))))
    assert (table.ids, table.texts) == (["a"], ["They helped."])
    assert [list(row.values())[:4] for row in exported(table)] == rows


def test_rows_that_are_not_papers_are_never_duplicates(saved):
    assert len(read_candidates(saved("a.csv", "title,text\n" + "Unused variable,int x;\n" * 2))) == 2


def test_lists_of_different_kinds_do_not_mix(saved):
    with pytest.raises(TriageError, match=r"cannot mix rows \(.*a.ris\) and warnings"):
        read_candidates([saved("a.ris", ris({"TI": "A"})), saved("b.sarif", "{}")])


def test_ovid_with_its_search_history_and_the_tags_of_its_journals(saved, tmp_path):
    history = "Database: Ovid MEDLINE(R) ALL\nSearch Strategy:\n" + "1     sleep.ti,ab. (100)\n" * 30
    record = "<{0}. >\nVN  - Ovid\nTI  - Naps\nAB  - Aim.\nMethod(s): x\nDT  - Article\nDI  - 10.1/{0}\n"
    saved("searches/a.ovd", history + record.format(1) + record.format(2))
    saved("searches/b.txt", history + "1.\n" + ris({"T1": "Soil"}))
    table = read_candidates(tmp_path / "searches")
    assert (table.titles, table.texts[0]) == (["Naps", "Naps", "Soil"], "Aim. Method(s): x")
    assert [(row["doi"], row["TY"]) for row in exported(table)[:2]] == [
        ("10.1/1", "JOUR"),
        ("10.1/2", "JOUR"),
    ]
