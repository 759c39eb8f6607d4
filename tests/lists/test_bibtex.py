"""BibTeX loses no entry and no field: it is read whole, or refused with a line."""

import pytest

from triage.errors import TriageError
from triage.lists.read import read_candidates

PLAIN = "@article{ok,\n title = {Plain}}\n"


@pytest.mark.parametrize(
    ("entry", "title"),
    [
        ("@book-chapter{a,\n title = {Moss}}", "Moss"),
        ("@Early Access Article{a, title = {Moss}}", "Moss"),
        ("@commentary{a, title = {Moss}}", "Moss"),
        ("@ARTICLE{Board,T2019,\ntitle={Moss},\n}", "Moss"),
        ("@misc{\n title={Moss}}", "Moss"),
        ("@misc(a, title = {Moss (green)})", "Moss (green)"),
        (
            '@string{M = "Mo"}\n@string{n = m # {ss}}\n@misc{a, title = n # ": " # {C# = "x"}}',
            'Moss: C# = "x"',
        ),
        ("% @article{old,\n%  title = {Gone},\n% }\n@misc{a, title = {Moss}}", "Moss"),
        (
            "@misc{a, % from Ann, {sic\n year = 2019, % or so\n% note = {x},\n title = {50\n% moss}\n}",
            "50 % moss",
        ),
        (r"@misc{a, title = {{\textless}5~mg of $\alpha$ for $5 or $6}}", "<5 mg of α for $5 or $6"),  # noqa: RUF001
        ("@comment{x = {y}}\nSent by ann@example.org\n@misc{ok, title = {Moss}}", "Moss"),
    ],
)
def test_an_entry_is_read_whole(tmp_path, entry, title):
    (tmp_path / "a.bib").write_text(f"{entry}\n{PLAIN}")
    assert list(read_candidates(tmp_path / "a.bib").titles) == [title, "Plain"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("@misc{a,\n doi = {1}\n abstract = {Lost}}", "line 3: a field of this entry has no comma"),
        ("@misc{a,\n year = 2019\n title = {Lost}}", "line 3: a field of this entry has no comma"),
        ("@misc{a,\n title = {Moss}},\n abstract = {Lost}\n}", "line 5: this is outside any entry"),
        ("@misc\n{a,\n title = {Lost}}", "line 3: this is outside any entry"),
        ("@string{a = {xx}}" + "@string{a = a # a}" * 40, "line 3: a field is over 16 MB"),
        ("@misc{a,\n title = {Moss", "line 3: this entry is not valid"),
    ],
)
def test_what_would_be_lost_is_refused(tmp_path, entry, message):
    (tmp_path / "a.bib").write_text(f"{PLAIN}{entry}\n{PLAIN}")
    with pytest.raises(TriageError, match=message):
        read_candidates(tmp_path / "a.bib")
