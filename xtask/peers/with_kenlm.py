"""Time a call of the kenlm module on each line of a text: CALL MODEL TEXT."""

import sys

import kenlm
from timing import read_lines, report_time, scoring_jobs


def main(call: str, model: str, text: str) -> None:
    report_time(scoring_jobs(kenlm.Model(model), read_lines(text))[call])


if __name__ == "__main__":
    main(*sys.argv[1:])
