"""Time scoring each line of a text: `kenlm|ngramkit score|score_batch MODEL TEXT`."""

import sys
from importlib import import_module

from timing import count_words, read_lines, report, timed


def main(module: str, call: str, path: str, text: str) -> None:
    model = import_module(module).Model(path)
    lines = read_lines(text)
    if call == "score_batch":
        seconds, _ = timed(lambda: model.score_batch(lines))
    else:
        seconds, _ = timed(lambda: [model.score(line) for line in lines])
    report(seconds, count_words(lines), "word")


if __name__ == "__main__":
    main(*sys.argv[1:])
