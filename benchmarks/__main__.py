"""Run the benchmarks and print one Markdown table: python -m benchmarks [TOPIC...] [--quick]."""

import argparse
import pkgutil
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Row


def line(topic: str, row: Row) -> str:
    against = ratio = target = ""
    if row.against is not None:
        against = f"{row.against_name} {row.against:,.4g} {row.unit}"
        ratio = f"{row.value / row.against:.2f}"
        if row.at_most is not None:
            target = f"{row.at_most:g} {'met' if row.value / row.against <= row.at_most else 'MISSED'}"
    return f"| {topic} | {row.what} | {row.value:,.4g} {row.unit} | {against} | {ratio} | {target} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*")
    parser.add_argument("--quick", action="store_true", help="small inputs only")
    options = parser.parse_args()
    print("| topic | what | measured | against | ratio | at most |\n|---|---|---|---|---|---|")
    for topic in options.topics or [
        found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)])
    ]:
        measure = getattr(import_module(f"benchmarks.{topic}"), "measure", None)
        with tempfile.TemporaryDirectory() as scratch:
            for row in measure(Path(scratch), options.quick) if measure else ():
                print(line(topic, row), flush=True)


if __name__ == "__main__":
    main()
