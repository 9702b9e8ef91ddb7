"""What the benchmark's Python scripts share.

Each script prints one JSON pair: the seconds that its job took, and the words that it
wrote, or null. Start-up and preparation are not counted.
"""

import json
import time
from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

T = TypeVar("T")

REPEAT_FOR_SECONDS = 1.5
MOST_RUNS = 200


def read_lines(path: str) -> list[str]:
    with open(path, encoding="utf-8") as file:
        return [text for line in file if (text := line.strip())]


def tokenise(lines: list[str], tokens: str) -> list[list[str]]:
    return [list(line) if tokens == "chars" else line.split() for line in lines]


def _runs(job: Callable[[], T]) -> Iterable[tuple[float, T]]:
    total = 0.0
    for earlier in range(MOST_RUNS):
        start = time.perf_counter()
        result = job()
        seconds = time.perf_counter() - start
        yield seconds, result
        total += seconds
        # A first run may be slow only because its pages were not in memory.
        if total >= REPEAT_FOR_SECONDS * (1 if earlier else 10):
            return


def report_time(job: Callable[[], object]) -> None:
    """Print the best time of a few runs."""
    print(json.dumps([min(seconds for seconds, _ in _runs(job)), None]))


def report_rate(job: Callable[[], list[str]]) -> None:
    """Print the time and the words of the run that wrote text fastest."""
    runs = [(took, len(" ".join(texts).split())) for took, texts in _runs(job)]
    print(json.dumps(max(runs, key=lambda run: run[1] / run[0])))


class Scorer(Protocol):
    """The calls that kenlm and ngramkit have in common."""

    def score(self, sentence: str, /) -> float: ...
    def full_scores(self, sentence: str, /) -> Iterable[object]: ...
    def perplexity(self, sentence: str, /) -> float: ...
    def __contains__(self, word: str, /) -> bool: ...


def scoring_jobs(model: Scorer, lines: list[str]) -> dict[str, Callable[[], object]]:
    words = " ".join(lines).split()
    return {
        "score": lambda: [model.score(line) for line in lines],
        "full_scores": lambda: sum(len([*model.full_scores(line)]) for line in lines),
        "perplexity": lambda: [model.perplexity(line) for line in lines],
        "contains": lambda: [word in model for word in words],
    }
