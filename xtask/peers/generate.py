"""Time writing text: `markovify walk|make_sentence TEXT`, `ngramkit generate MODEL`."""

import random
import sys
from pathlib import Path

from timing import count_words, read_lines, report, timed


def walk(text: str) -> None:
    """markovify's fastest path: a compiled trigram chain, with no test for copying."""
    import markovify

    chain = markovify.Chain([line.split() for line in read_lines(text)], 2).compile()
    seconds, samples = timed(lambda: [" ".join(chain.walk()) for _ in range(30_000)])
    report(seconds, count_words(samples), "word")


def make_sentence(text: str) -> None:
    """markovify's defaults, which discard sentences that copy too much."""
    import markovify

    model = markovify.Text(Path(text).read_text(encoding="utf-8")).compile()
    seconds, samples = timed(lambda: [model.make_sentence() for _ in range(1000)])
    report(seconds, sum(sample is not None for sample in samples), "sample")


def generate(path: str) -> None:
    import ngramkit

    model = ngramkit.Model(path)
    seconds, samples = timed(lambda: [model.generate() for _ in range(3000)])
    report(seconds, len(samples), "sample")


if __name__ == "__main__":
    random.seed(1)
    _, job, source = sys.argv[1:]
    {"walk": walk, "make_sentence": make_sentence, "generate": generate}[job](source)
