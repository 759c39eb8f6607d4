import io
import zipfile
from datetime import date, datetime, time

import pytest
import xlsxwriter

from triage.errors import TriageError
from triage.io.delimited import read_table

LOG = [["Case ID", "Activity"], [1, "open"], [1, "close"]]


def workbook(change=lambda book: None, **sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
        change(book)
    return data.getvalue()


def test_a_log_below_a_title_on_the_second_sheet(read):
    rows = [
        ["Export; of | today"],
        [],
        ["Case ID", "Activity", "Timestamp"],
        [7, 'say "b",\nc', datetime(2024, 1, 2, 9, 30, 0, 250_000)],
        [],
        [7, 404, datetime(2024, 1, 2)],
        ["007", "a", datetime(2024, 1, 2)],
    ]
    found = read(workbook(About=[["Date", "today"]], Log=rows, Empty=[]))
    assert (found.traces, found.log.trace_names) == ([["404", 'say "b",\nc'], ["a"]], ["7", "007"])


def test_a_date_and_a_clock_in_two_cells(read):
    rows = [["case", "activity", "date", "time"], [1, "b", date(2024, 1, 2), time(0, 10)]]
    assert read(workbook(Log=[*rows, [1, "a", date(2024, 1, 1), time(23, 50)]])).events == ["a", "b"]


def test_an_id_merged_over_its_events(read):
    def merge(book):
        book.worksheets()[0].merge_range(2, 1, 3, 1, "c1")

    found = read(workbook(merge, Log=[LOG[0], [None, "open"], [None, "close"], ["c2", "open"]]))
    assert found.traces == [["open", "close"], ["open"]]


def test_one_of_two_logs_must_be_named_unless_the_other_is_hidden(read):
    sheets = {"Jan": LOG, "Feb": LOG[:2]}
    with pytest.raises(TriageError, match=r"sheets Jan, Feb .* --sheet"):
        read(workbook(**sheets))
    assert read(workbook(**sheets), sheet="feb").events == ["open"]
    assert read(workbook(lambda book: book.worksheets()[1].hide(), **sheets)).events == ["open", "close"]
    with pytest.raises(TriageError, match="no sheet 'Mar', only Jan, Feb"):
        read(workbook(**sheets), sheet="Mar")


def test_a_cell_in_the_far_corner_and_a_cut_file_are_refused(read):
    for data in workbook(lambda book: book.worksheets()[0].write("XFD1048576", 1), Log=LOG), workbook()[:900]:
        with pytest.raises(TriageError, match="cannot be read as an Excel workbook"):
            read(data)


def test_any_sheet_as_a_table_of_text(tmp_path):
    path = tmp_path / "papers.xlsx"
    path.write_bytes(workbook(Papers=[["TITLE", "Year", "Score"], ["A, b", 2024, 0.5]]))
    assert read_table(path, ["title"]).to_pylist() == [{"title": "A, b", "Year": "2024", "Score": "0.5"}]


def test_an_opendocument_sheet(read):
    def row(cells):
        texts = (
            f'<table:table-cell office:value-type="string"><text:p>{cell}</text:p></table:table-cell>'
            for cell in cells
        )
        return f"<table:table-row>{''.join(texts)}</table:table-row>"

    with zipfile.ZipFile(data := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<table:table table:name="Log">{"".join(map(row, LOG))}</table:table>')
    assert read(data.getvalue()).events == ["open", "close"]


@pytest.mark.parametrize(
    ("code", "shown"), [("00000", "00427"), ('"INV-"0000', "INV-0427"), ("00-00", "04-27"), ("00", "427")]
)
def test_a_number_that_shows_as_an_id(read, code, shown):
    def write(book):
        book.worksheets()[1].write(2, 1, 427, book.add_format({"num_format": code}))

    found = read(workbook(write, About=[["x"]], Log=[LOG[0], [None, "open"], [shown, "close"]]))
    assert (found.log.trace_names, found.traces) == ([shown], [["open", "close"]])


def test_cells_keep_what_they_show(read):
    def write(book):
        elapsed = book.add_format({"num_format": "[h]:mm:ss"})
        book.worksheets()[0].write_column(2, 3, [25 / 24, 23 / 24, 100.5 / 24], elapsed)

    rows = [[*LOG[0], "Timestamp"], [1, "a\rb"], [1, 0.1 + 0.2], [1, True]]
    assert read(workbook(write, Log=rows)).traces == [["0.3", "a\nb", "TRUE"]]
