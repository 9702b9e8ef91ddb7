"""What the benchmark's Python scripts share.

Each script takes the module to time as its first argument, runs one job once, and
prints a report. Start-up and preparation are not counted.
"""

import json
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def read_lines(path: str) -> list[str]:
    with open(path, encoding="utf-8") as file:
        return [text for line in file if (text := line.strip())]


def count_words(texts: list[str]) -> int:
    return sum(len(text.split()) for text in texts)


def timed(job: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def report(seconds: float, count: int, item: str, remark: str = "") -> None:
    """Tell the benchmark that `count` of `item` took `seconds`."""
    print(json.dumps([seconds, count, item, remark and f"; {remark}"]))
