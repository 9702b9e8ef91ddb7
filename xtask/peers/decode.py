"""Time a module's `build_ctcdecoder` on clips: `MODULE CLIPS.npz MODEL [WORDS]`."""

import sys
from importlib import import_module

import numpy as np
from timing import read_lines, report, timed


def word_errors(spoken: str, decoded: str) -> int:
    """The edit distance between two texts, in words."""
    found = decoded.split()
    above = list(range(len(found) + 1))
    for word in spoken.split():
        row = [above[0] + 1]
        for at, other in enumerate(found):
            row.append(min(above[at + 1] + 1, row[at] + 1, above[at] + (word != other)))
        above = row
    return above[-1]


def main(module: str, path: str, model: str, words: str = "") -> None:
    speech = np.load(path)
    logits = speech["logits"].astype(np.float32)
    clips = np.split(logits, np.cumsum(speech["frames"])[:-1])
    unigrams = [line.split()[0] for line in read_lines(words)] if words else None
    build = import_module(module).build_ctcdecoder
    decoder = build(speech["labels"].tolist(), model, unigrams)
    seconds, texts = timed(lambda: [decoder.decode(clip) for clip in clips])
    errors = sum(map(word_errors, speech["texts"].tolist(), texts))
    report(seconds, len(logits), "frame", f"{errors} word errors")


if __name__ == "__main__":
    main(*sys.argv[1:])
