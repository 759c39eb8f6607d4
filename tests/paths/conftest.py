import re
import textwrap

import pytest

from triage.checking.rulebook import read_rulebook
from triage.paths.check import check_paths

MARK = re.compile(r"# (sure|maybe) (\w+)")


@pytest.fixture
def reports(tmp_path):
    """Write files, of which the first is `app.py`, and return the reports under the pack and these rules."""

    def run(source, rules="", log=None, **others):
        for name, text in {"app": source, **others}.items():
            path = tmp_path / f"{name.replace('__', '/', 1)}.py"
            path.parent.mkdir(exist_ok=True)
            path.write_text(textwrap.dedent(text))
        (tmp_path / "rules.toml").write_text('packs = ["stdlib"]\n' + textwrap.dedent(rules))
        return check_paths(tmp_path, read_rulebook(tmp_path / "rules.toml").listed, log).reports

    return run


@pytest.fixture
def expect(reports):
    """Assert that the lines with a comment such as `# sure raises` get that report, and no other gets any."""

    def run(source, rules="", **others):
        marks = (MARK.search(line) for line in source.split("\n"))
        wanted = {(number, *mark.groups()) for number, mark in enumerate(marks, 1) if mark}
        found = reports(source, rules, **others)
        assert {(one.site.line, "sure" if one.is_sure else "maybe", one.way) for one in found} == wanted

    return run
