"""Time a call of ngramkit: `build TEXT TOKENS ORDER` or `CALL MODEL [TEXT]`."""

import sys
from pathlib import Path

import ngramkit
from timing import read_lines, report_rate, report_time, scoring_jobs

SAMPLES = 20_000


def build(text: str, tokens: str, order: str) -> None:
    lines = read_lines(text)
    report_time(
        lambda: ngramkit.build(
            texts=lines, output="out.ngm", order=int(order), tokens=tokens, unit="line"
        )
    )


def generate(call: str, path: str) -> None:
    model = ngramkit.Model(path)
    jobs = {
        "generate": lambda: [model.generate(allow_copies=True) for _ in range(SAMPLES)],
        "generate_batch": lambda: model.generate(samples=SAMPLES, allow_copies=True),
    }
    report_rate(jobs[call])


def query(call: str, path: str, text: str) -> None:
    model = ngramkit.Model(path)
    lines = read_lines(text)
    jobs = scoring_jobs(model, lines) | {
        "score_batch": lambda: model.score_batch(lines),
        "open": lambda: ngramkit.Model(path),
        "info": model.info,
        "count": lambda: model.count("a"),
        "next": lambda: model.next("a"),
        "top": model.top,
        "evaluate": lambda: model.evaluate(Path(text)),
        "tune": lambda: model.tune(Path(text)),
        "copied": lambda: model.copied(Path(text)),
        "export": lambda: model.export("out.tsv", format="vocabulary"),
    }
    report_time(jobs[call])


if __name__ == "__main__":
    if sys.argv[1] == "build":
        build(*sys.argv[2:])
    elif sys.argv[1].startswith("generate"):
        generate(*sys.argv[1:])
    else:
        query(*sys.argv[1:])
