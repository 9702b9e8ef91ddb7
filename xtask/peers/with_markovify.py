"""Time markovify writing text: `walk TEXT TOKENS ORDER` or `defaults TEXT`."""

import random
import sys
from pathlib import Path

import markovify
from timing import read_lines, report_rate, tokenise


def walk(text: str, tokens: str, order: str) -> None:
    """Its fastest path: a compiled chain, and no test of what it writes."""
    units = tokenise(read_lines(text), tokens)
    chain = markovify.Chain(units, int(order) - 1).compile()
    join = ("" if tokens == "chars" else " ").join
    report_rate(lambda: [join(chain.walk()) for _ in range(5000)])


def defaults(text: str) -> None:
    """Its defaults, which discard sentences that copy too much of the corpus."""
    model = markovify.Text(Path(text).read_text(encoding="utf-8"))
    report_rate(lambda: [model.make_sentence() or "" for _ in range(300)])


if __name__ == "__main__":
    random.seed(1)
    (walk if sys.argv[1] == "walk" else defaults)(*sys.argv[2:])
