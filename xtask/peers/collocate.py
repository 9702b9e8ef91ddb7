"""Time a text's 20 best collocations by PMI: `nltk|ngramkit TEXT ORDER`."""

import sys
from collections.abc import Callable

from timing import count_words, read_lines, report, timed


def with_nltk(text: str, order: int) -> Callable[[], object]:
    from nltk import collocations

    kind = "Bigram" if order == 2 else "Trigram"
    finder = getattr(collocations, f"{kind}CollocationFinder")
    pmi = getattr(collocations, f"{kind}AssocMeasures").pmi
    return lambda: finder.from_documents(map(str.split, read_lines(text))).nbest(
        pmi, 20
    )


def with_ngramkit(text: str, order: int) -> Callable[[], object]:
    import ngramkit

    def job() -> object:
        model = ngramkit.build(text, order=order, tokens="space", unit="line")
        return model.top(order=order, n=20, by="pmi")

    return job


if __name__ == "__main__":
    module, text, order = sys.argv[1:]
    prepare = with_nltk if module == "nltk" else with_ngramkit
    seconds, _ = timed(prepare(text, int(order)))
    report(seconds, count_words(read_lines(text)), "word")
