"""Sessions of lists that release 1.0 wrote. Each has one paper twice, and the second row is accepted."""

import gzip
from pathlib import Path

import pytest

import triage
from triage.export.lists import render

DATA = Path(__file__).parent / "data"


@pytest.mark.parametrize(
    ("source", "form", "expected"),
    [
        ("csv", "csv", "2,Naps,They helped.,,1,good\n1,Naps,They helped.,2019,,\n"),
        ("ris", "csv", "2,Naps,They helped.,,,JOUR,1,good\n1,Naps,They helped.,Wrong group,2019,JOUR,0,\n"),
        ("ris", "ris", "PY  - 2019\nN1  - Wrong group\nN1  - ASReview_irrelevant\n"),
    ],
)
def test_it_opens_with_every_row_and_answer(saved, source, form, expected):
    path = saved("old.triage", gzip.decompress((DATA / f"version-1-{source}.triage.gz").read_bytes()))
    with triage.open(path) as review:
        assert expected in render(review.contents.table, review.decisions()[0], form)
        review.answer("1", "accept")
    with triage.open(path) as review:
        assert len(review.accepted()) == 2
