import pytest

from triage.errors import TriageError
from triage.export.lists import Decision, render
from triage.lists.read import read_candidates

RIS = """TY  - JOUR
TI  - Mining rules
AU  - Doe, J.
AB  - One line
and another.
KW  - traces
KW  - logs
PY  - 2018/05/01/
N1  - <p>ASReview_irrelevant</p>
N1  - Cited by 3
ER  -

TY  - CONF
T1  - Total recall
N2  - Short.
N1  - ASReview_not_seen
ER  -
"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ris", RIS),
        ("a.txt", "\ufeff" + RIS.replace("\n", "\r\n")),
        ("a.ris", RIS.encode("utf-16")),
        (
            "a.txt",
            "Provider: A library\nContent: text/plain\n\n"
            + RIS.replace("TY  - CONF", "2.\n\ufeffTY  - CONF"),
        ),
        ("a.ris", RIS.replace("  -", " -").rstrip()),
    ],
)
def test_records_read_the_same_however_they_were_saved(saved, name, content):
    table = read_candidates(saved(name, content))
    assert table.titles == ["Mining rules", "Total recall"]
    assert table.texts == ["One line and another.\n\ntraces; logs", "Short."]
    assert (table.ids, table.decided, table.evidence["year"][0]) == (["1", "2"], {0: False}, 2018)


def test_verdicts_replace_the_labels_and_nothing_else(saved):
    table = read_candidates(saved("a.ris", RIS))
    text = render(table, {0: Decision(True, "see\nER  - ")}, "ris")
    assert text.count("ASReview_") == 2
    assert {line for line in RIS.splitlines() if "ASReview" not in line} <= set(
        map(str.rstrip, text.splitlines())
    )
    again = read_candidates(saved("b.ris", text))
    assert (again.texts, again.decided) == (table.texts, {0: True})


@pytest.mark.parametrize(
    ("cut", "line"), [(RIS.removesuffix("ER  -\n"), 13), (RIS.replace("ER  -\n", "", 1), 1)]
)
def test_a_record_without_its_end_is_not_dropped_silently(saved, cut, line):
    with pytest.raises(TriageError, match=f"line {line}: this record has no closing"):
        read_candidates(saved("a.ris", cut))


@pytest.mark.parametrize(
    ("note", "rest"),
    [
        ("ASReview_relevant\nAsk for table 2\nIn the blue folder", "Ask for table 2\nIn the blue folder"),
        ("ASReview_relevant. Checked twice", "Checked twice"),
        ("Cited by 12\nASReview_relevant", "Cited by 12"),
        ("<p>Seen in May. ASReview_relevant. Good</p>", "<p>Seen in May. Good</p>"),
    ],
)
def test_a_label_counts_anywhere_in_a_note_and_the_rest_of_the_note_is_kept(saved, note, rest):
    earlier = 'N1  - asreview_note: "not ASReview_irrelevant"\n'
    table = read_candidates(saved("a.ris", f"TY  - JOUR\nTI  - A\n{earlier}N1  - {note}\nER  - \n"))
    assert table.decided == {0: True}
    assert render(table, {0: Decision(False, "new")}, "ris") == (
        f"TY  - JOUR\nTI  - A\n{earlier}N1  - {rest}\n"
        'N1  - ASReview_irrelevant\nN1  - asreview_note: "new"\nER  - \n'
    )
    assert render(table, {0: Decision(False, "new")}, "csv").endswith(",0,not ASReview_irrelevant; new\n")


def test_what_ovid_writes_after_a_record_belongs_to_it(saved):
    record = "{0}.\nTY  - JOUR\nT1  - T{0}\nER  - \nNL  - J{0}\n\n"
    record += "Link to the Ovid Full Text or citation:\nu{0}\n\n"
    table = read_candidates(saved("a.txt", record.format(1) + record.format(2)))
    assert render(table, {}, "csv").splitlines()[1:] == ["1,T1,,JOUR,J1,u1,,", "2,T2,,JOUR,J2,u2,,"]


def test_only_ris_is_written_as_ris(saved):
    with pytest.raises(TriageError, match="read from RIS"):
        render(read_candidates(saved("a.csv", "title\nA\n")), {}, "ris")


@pytest.mark.parametrize("before", ["DB  - X\nTI  - {}\nTY  - JOUR", "DB  - {}\nTY  - JOUR\nTI  - {}"])
def test_the_type_need_not_be_a_records_first_tag(saved, before):
    text = "".join(before.replace("{}", title) + "\nER  - \n" for title in "AB")
    written = render(read_candidates(saved("a.ris", text)), {}, "ris").split("ER  - \n\n")
    assert [sorted(one.splitlines()[1:3]) for one in written] == [
        [f"DB  - {'X' if 'X' in before else title}", f"TI  - {title}"] for title in "AB"
    ]
