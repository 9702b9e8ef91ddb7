"""Time nltk.lm fitting a model to a list of strings: TEXT TOKENS ORDER."""

import sys

from nltk.lm import MLE
from nltk.lm.preprocessing import padded_everygram_pipeline
from timing import read_lines, report_time, tokenise


def main(text: str, tokens: str, order: str) -> None:
    lines = read_lines(text)

    def fit() -> None:
        units = tokenise(lines, tokens)
        MLE(int(order)).fit(*padded_everygram_pipeline(int(order), units))

    report_time(fit)


if __name__ == "__main__":
    main(*sys.argv[1:])
