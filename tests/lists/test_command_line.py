import csv
import io

import pytest

import triage


def test_several_lists_are_reviewed_with_the_named_columns_and_encoding(run, saved):
    saved("a.csv", 'id,Titel,Inhalt\n"x\\n\ny",Café,süß\n'.encode("cp1252"))
    saved("more/b.bib", "@book{b, title = {Soil}}")
    start = "next --candidates a.csv --candidates more --session s.triage --encoding cp1252 --keywords café"
    asked = run(*start.split(), "--title-column", "Titel", "--text-column", "Inhalt")
    assert "Read 2 rows" in asked.stderr
    title, shown_id = asked.stdout.splitlines()[:2]
    assert title == "Café"
    assert run("answer", "s.triage", "accept", shown_id.removeprefix("  id: ")).returncode == 0
    rows = csv.DictReader(io.StringIO(run("export", "s.triage", "--format", "csv").stdout))
    assert [(row["Inhalt"], row["title"], row["asreview_label"]) for row in rows] == [
        ("süß", "", "1"),
        ("", "Soil", ""),
    ]
    saved("more/c.bib", "@book{c, title = {Naps}}")
    assert "not the list that s.triage was started with" in run(*start.split()).stderr


def test_several_lists_of_rules_are_joined_but_not_with_rows(saved):
    log, rules = (
        saved("log.txt", "a\nb\n"),
        [saved("a.ltl", "G(a -> F b)"), saved("b.decl", "Precedence(a, b)")],
    )
    with triage.create(None, traces=[log], candidates=rules) as review:
        assert {review.candidate(row).id for row in range(len(review))} == {"response|a|b", "precedence|a|b"}
    with pytest.raises(triage.TriageError, match="cannot mix rules"):
        triage.create(None, traces=[log], candidates=[*rules, saved("c.csv", "title\nA\n")])
