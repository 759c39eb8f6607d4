import csv
import io
import random

import numpy as np
import pytest

import triage
from triage.errors import TriageError
from triage.export.lists import Decision, render
from triage.io.spreadsheet import as_csv, guard, unguard
from triage.lists.read import read_candidates, read_labelled
from triage.lists.sheet import Options
from triage.lists.table import from_bytes, to_bytes


def test_a_sheet_keeps_its_ids_as_text_and_survives_a_session(saved):
    table = read_candidates(saved("a.csv", 'id,title,text,size\n007,Öl,"two\nlines",3\n7,b,,\n'))
    again = from_bytes(to_bytes(table))
    assert (again.ids, again.titles, again.texts) == (["007", "7"], ["Öl", "b"], ["two\nlines", ""])
    np.testing.assert_equal(again.evidence, {"size": [3, np.nan]})
    assert render(again, {}, "csv") == render(table, {}, "csv")


@pytest.mark.parametrize(
    "content",
    [
        "id,title,text,size\na,A,x,1234.5\nb,B,y,-2\nc,C,z,\n",
        "My list\n\nID;Title;Text;size\r\na;A;x;1.234,5\r\n;;;\r\nb;B;y;-2\r\nc;C;z;N/A\r\n",
        'record_id,primary_title,Abstract,size\na,A,x,"1,234.50"\nb,B,y,\u22122\nc,C,z,NA\n',
        "id\ttitle\ttext\tsize\na\tA\tx\t1\u00a0234,5\nb\tB\ty\t-2\nc\tC\tz\t-\n",
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(saved, content):
    table = read_candidates(saved("a.csv", content))
    assert (table.ids, table.titles, table.texts) == (["a", "b", "c"], ["A", "B", "C"], ["x", "y", "z"])
    np.testing.assert_equal(table.evidence, {"size": [1234.5, -2, np.nan]})


@pytest.mark.parametrize("column", ["label", "Label", "label_abstract_screening", "asreview_ranking"])
def test_a_label_is_neither_evidence_nor_an_answer(saved, column):
    table = read_candidates(saved("a.csv", f"id,title,text,{column}\na,A,x,1\nb,B,y,0\n"))
    assert (table.evidence, table.decided, table.documents) == ({}, {}, ["A\nx", "B\ny"])


def test_a_simulation_gets_the_labels_as_truth_only(saved):
    table, truth = read_labelled(saved("a.csv", "title,label_included\nA,0\nB,1\n"))
    assert (truth.tolist(), table.decided, table.evidence) == ([False, True], {}, {})
    with pytest.raises(TriageError, match="no label on 1 row of 2"):
        read_labelled(saved("b.csv", "title,label\nA,\nB,1\n"))


@pytest.mark.parametrize(
    "column", ["asreview_label", "included", "label_included", "Include", "included_flag"]
)
def test_asreviews_decisions_become_answers(saved, column):
    path = saved("a.csv", f"title,abstract,{column}\nA,x,1\nB,y,0.0\nC,z,\nD,z,-1\n")
    with triage.create(None, candidates=path) as review:
        assert [candidate.title for candidate in review.accepted()] == ["A"]
        assert review.progress().answered == 2
        assert review.next().title in "CD"


def test_earlier_decisions_keep_the_order_of_their_times(saved):
    rows = "".join(f"t{row},1,2025-01-0{day} 10:00:00\n" for row, day in enumerate([3, 1, 4, 2]))
    assert list(read_candidates(saved("a.csv", f"title,asreview_label,asreview_time\n{rows}")).decided) == [
        1,
        3,
        0,
        2,
    ]


def test_decisions_sorted_by_label_do_not_fake_the_end_of_the_finds(saved):
    labels = ["1"] * 40 + ["0"] * 360 + [""] * 300
    path = saved("a.csv", "title,included\n" + "".join(f"paper,{label}\n" for label in labels))
    with triage.create(None, candidates=path) as review:
        assert not review.progress().stop
        assert review.progress().high >= 30


def test_an_export_has_every_row_and_column_and_reads_back(saved):
    path = saved("a.csv", 'title,abstract,doi,delta,included\n=1+1,"a\nb",10.1/x,-2.5,0\nB,y,,1,\nC,z,,2,\n')
    text = render(read_candidates(path), {0: Decision(False), 2: Decision(True, "good")}, "csv")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [(row["id"], row["asreview_label"], row["asreview_note"]) for row in rows] == [
        ("3", "1", "good"),
        ("1", "0", ""),
        ("2", "", ""),
    ]
    assert (rows[1]["title"], rows[1]["doi"], rows[1]["delta"]) == ("'=1+1", "10.1/x", "-2.5")
    again = read_candidates(saved("b.csv", text))
    assert (again.titles[1], again.texts[1], again.decided) == ("=1+1", "a\nb", {0: True, 1: False})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,title\n", "holds nothing to review"),
        ("name,size\na,1\n", "needs a column 'title' or 'text'.*name, size"),
        ('title,text\n"Just a nap,x\n"B",y\nC,12" rule\n', "a cell opens with a quote and does not end"),
        ("id,title,included\na,A,maybe\n", "'included' of row 1 below the header is 'maybe'"),
    ],
)
def test_a_bad_sheet_names_its_cause(saved, content, cause):
    with pytest.raises(TriageError, match=f"a.csv.*{cause}"):
        read_candidates(saved("a.csv", content))


@pytest.mark.parametrize(("share", "count"), [("0,5", "1.200"), ("0.5", "1,200"), ("\uff10.5", "1200")])
def test_other_columns_tell_what_a_mark_in_a_number_means(saved, share, count):
    table = read_candidates(saved("a.csv", f"title;share;count;who\nA;{share};{count};me\nB;#DIV/0!;7;1\n"))
    np.testing.assert_equal(table.evidence, {"share": [0.5, np.nan], "count": [1200, 7]})
    assert table.notes[0].endswith("numbers: who.")


@pytest.mark.parametrize(
    "content",
    [
        "Publication Type,Article Title,Source Title,Abstract\nJ,A,S,x\nJ,B,S,y\n",
        '"Document Title",Authors,"Publication Title","Abstract"\n"A","D","S","x"\n"B","D","S","y"\n',
        "\ufeffPT\tTI\tID\tAB\nJ\tA\tSLEEP\tx\t\nJ\tB\tSOIL\ty\t\n".encode("utf-16-le"),
        "title,abstract,primary_title,notes_abstract\nA,x,,\n,,B,y\n",
        '"SEARCH QUERY","sleep:ti"\n-----\n\n"Title","Original Title","Abstract"\nA,,x\nB,,y\n',
    ],
)
def test_the_columns_of_databases_are_known(saved, content):
    table = read_candidates(saved("a.txt", content))
    assert (table.ids, table.titles, table.texts) == (["1", "2"], ["A", "B"], ["x", "y"])


def test_other_columns_and_encodings_can_be_named(saved):
    path = saved("a.csv", "Titel;Kurz-Fassung;title\nCafé;süß;Dr\n".encode("cp1252"))
    table = read_candidates(path, Options("cp1252", title_column="titel", text_column="Kurz-Fassung"))
    assert (table.titles, table.texts) == (["Café"], ["süß"])
    assert render(table, {}, "csv").splitlines()[1] == "1,Café,süß,Dr,,"
    with pytest.raises(TriageError, match="has no column 'Text2'"):
        read_candidates(path, Options("cp1252", text_column="Text2"))


def test_a_workbook_is_a_list(tmp_path):
    with pytest.importorskip("xlsxwriter").Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["My search"], ["ID", "Article Title", "Year"], [7, 'A "b"', 2019]]):
            sheet.write_row(number, 0, row)
    table = read_candidates(tmp_path / "a.xlsx")
    assert (table.ids, table.titles, table.evidence["Year"].tolist()) == (["7"], ['A "b"'], [2019])


@pytest.mark.parametrize("ids", [("7", "8", "7"), ("7", "", "9")])
def test_rows_without_ids_of_their_own_are_numbered_and_keep_them(saved, ids):
    table = read_candidates(saved("a.csv", "id,title\n" + "".join(f"{one},T\n" for one in ids)))
    assert table.ids == ["1", "2", "3"]
    assert table.notes[0].startswith("Numbered the rows")
    assert tuple(row["listed_id"] for row in csv.DictReader(io.StringIO(render(table, {}, "csv")))) == ids


def test_an_include_column_of_other_things_is_named_and_blank_rows_are_counted(saved):
    table = read_candidates(saved("a.csv", "title,include\nA,1\n,stdio.h\n"))
    assert table.decided == {}
    assert "'stdio.h'" in table.notes[0]
    assert "no title and no text in 1 row" in table.notes[1]


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (
            'title\ttext\n"Just a nap\tx\nB\ty\nThe 12" rule\tz\n',
            [('"Just a nap', "x"), ("B", "y"), ('The 12" rule', "z")],
        ),
        ('title\ttext\n"Nap\tx\nB\t12"\n', [('"Nap', "x"), ("B", '12"')]),
        ('title\ttext\n"Nap\tx\nB\ty\n', [('"Nap', "x"), ("B", "y")]),
        ('title\ttext\n"Nap": a study\t"a ""b"""\n', [('"Nap": a study', 'a "b"')]),
        ('title\ttext\nA\t"x\ty\nz"\n', [("A", "x\ty\nz")]),
        (
            'title,text\n"A","They said "no rest" to us"\n"B","y\n""z"""',
            [("A", 'They said "no rest" to us'), ("B", 'y\n"z"')],
        ),
        ('title,text\n""Nap": a study","x, "y""\n', [('"Nap": a study', 'x, "y"')]),
        ('title,text\nA, "x, y"\n12" rule,z\n', [("A", "x, y"), ('12" rule', "z")]),
    ],
)
def test_stray_quotes_lose_no_row_and_no_character(saved, content, rows):
    table = read_candidates(saved("a.csv", content))
    assert list(zip(table.titles, table.texts, strict=True)) == rows


def test_the_export_writes_any_cell_as_the_other_csv_files_do(saved):
    chance = random.Random(0)
    letters = [
        "a",
        "é",
        " ",
        "\xa0",
        '"',
        "'",
        ",",
        "=",
        "-",
        "@",
        "\n",
        "\t",
        "\x1b",
        "\x85",
        "\u202e",
        "\u2066",
    ]
    titles = ["".join(chance.choices(letters, k=chance.randrange(5))) for _ in range(500)]
    rows = [
        ["id", "title", "asreview_label", "asreview_note"],
        *([f"r{n}", title, "", ""] for n, title in enumerate(titles)),
    ]
    table = read_candidates(saved("a.csv", as_csv(rows)))
    assert table.titles == titles
    written = list(csv.reader(io.StringIO(render(table, {}, "csv"))))
    assert [unguard(row[1]) for row in written[1:]] == titles
    assert all(
        row[1] == guard(title)
        for row, title in zip(written[1:], titles, strict=True)
        if title.strip("-,") or not title
    )


@pytest.mark.parametrize(
    "footer",
    [",Total,,55", "Total,,,55.0", ",Grand Total,2,", ",Total: 2 papers,,", ",Summe,,1.234", ",Total,,"],
)
def test_a_last_row_of_totals_is_not_asked(saved, footer):
    table = read_candidates(saved("a.csv", f",title,abstract,included\n0,A,x,1\n1,B,y,\n,,,\n{footer}\n"))
    assert (table.titles, table.decided) == (["A", "B"], {0: True})
    assert "left out the last row" in table.notes[0]


@pytest.mark.parametrize(
    "content",
    [
        "title,text\nA,x\nTotal,On the oil company.\n",
        "title,year\nA,2019\nTotal hip replacements,2020\n",
        "title,year\nA,2019\nBlood cell count,2020\n",
        "title\nopen\ncount\n",
    ],
)
def test_a_last_row_can_be_about_totals(saved, content):
    assert len(read_candidates(saved("a.csv", content))) == 2


@pytest.mark.parametrize(
    ("content", "asked"),
    [
        ("id,title,text,year,source\na,Naps,They helped.,2019,x\nb,NAPS,They helped,2019,y\n", 1),
        ("title,authors\n" + "Sleep and memory in nurses on night shifts,Doe\n" * 2, 1),
        ("title,text\nNaps,{long}\nNaps,{long}\n", 1),
        (",title,text\n0,Naps,{long}\n1,Naps,{long}\n", 1),
        ("id,title,abstract\n1,Naps,{long}\n2,Naps,{long}\n", 1),
        ("id,title,text\n1,SQL,{long}\n2,SQL,{long}\n", 2),
        ("id,title,text\na.py:1,SQL,{long}\na.py:2,SQL,{long}\n", 2),
        ("id,title,text,line\n1,SQL,{long},7\n2,SQL,{long},8\n", 2),
        ("title,text,year,place\nSQL,{long},2019,a.py:1\nSQL,{long},2019,a.py:2\n", 2),
        ("title,abstract,year\nEditorial,NA,2019\nEditorial,NA,2020\n", 2),
        ("title,abstract,doi\nOne talk,N/A,10.1/all\nAnother,N/A,10.1/all\n", 2),
        ("title,doi\nNaps,10.1/a<b>\nNaps,https://doi.org/10.1/a%3Cb%3E.\n", 1),
    ],
)
def test_a_paper_is_asked_once_and_a_warning_at_each_place(saved, content, asked):
    table = read_candidates(saved("a.csv", content.format(long="word " * 30)))
    assert len(table) == asked
    assert len(render(table, {0: Decision(True)}, "csv").splitlines()) == 3


def test_columns_without_a_name_of_their_own_are_exported(saved):
    table = read_candidates(saved("a.csv", ",title,Notes,Notes,,\n0,A,x,y,mine,\n"))
    assert table.evidence == {}
    assert render(table, {}, "csv").splitlines()[1] == "1,0,A,x,y,mine,,"
