"""Rebuilds what a bare `--ranker NAME` learns from: `python -m triage.papers.examples corpus/jdk`."""

import sys
from pathlib import Path

import numpy as np

from triage.arrays import pack
from triage.evaluation.corpus import Corpus, read_corpus
from triage.ranking.published.rankers import EXAMPLES


def examples(corpus: Corpus) -> bytes:
    labels = [task.labels for task in corpus.tasks]
    measures = np.concatenate(corpus.measures).astype(np.float32, order="F")
    return pack(
        {"measures": measures, "labels": np.concatenate(labels), "ends": np.cumsum([*map(len, labels)])}
    )


if __name__ == "__main__":
    EXAMPLES.write_bytes(examples(read_corpus(Path(sys.argv[1]))))
