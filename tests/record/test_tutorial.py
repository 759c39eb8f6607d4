import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_tutorial_catches_its_bug_as_shown(tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    (tmp_path / "sample_traces").symlink_to(ROOT / "sample_traces")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    commands = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    done = subprocess.run(
        ["sh", "-ec", commands], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    shown = re.search(r"```text\n(.*?)```", page, re.DOTALL)[1]
    assert "shop.py:14" in shown and shown in done.stdout
    assert done.stdout.count("exit code 1") == 2
