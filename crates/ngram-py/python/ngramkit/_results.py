"""What the calls return and raise. Dicts have the fields of the commands' JSON."""

from dataclasses import dataclass
from typing import TypedDict


class ModelError(OSError, ValueError):
    """The file is no model, is damaged, has changed, or is of a newer format."""


@dataclass(frozen=True)
class AtMost:
    """The count of a phrase that prune or max_vocab may have dropped: 0 to `most`."""

    most: int

    def __str__(self) -> str:
        return f"<={self.most}"

    def __bool__(self) -> bool:
        raise ValueError(f"the count is {self}: the model cannot tell whether it is 0")


class _Uncertain(TypedDict, total=False):
    unknown: bool
    at_most: int


class _Pruned(TypedDict, total=False):
    dropped_up_to: int


class Continuation(_Uncertain):
    token: str | None
    count: int | None
    probability: float


class Step(Continuation):
    order: int
    context_count: int | None


class ScoredStep(Step):
    surprisal: float | None
    unit: int
    position: int
    arithmetic: str


class _MaybeCopy(TypedDict, total=False):
    is_copy: bool


class Sample(_MaybeCopy):
    text: str
    tokens: list[str]
    log10_probability: float
    seed: int
    steps: list[Step]


class Next(_Pruned):
    order: int
    context_count: int | None
    next: list[Continuation]


class _Scored(TypedDict, total=False):
    score: float


class PhraseCount(_Scored):
    count: int
    phrase: str
    tokens: list[str]


class Top(_Pruned):
    order: int
    top: list[PhraseCount]


class Found(_Pruned):
    found: list[PhraseCount]


class BigramTable(_Pruned):
    words: list[str]
    counts: list[list[int | None]] | None
    probabilities: list[list[float]]


class Evaluation(TypedDict):
    perplexity: float
    perplexity_known: float
    tokens: int
    unknown: int
    log10_probability: float


class RowEvaluation(TypedDict):
    """The figures are None for a broken row that skip_bad skips."""

    perplexity: float | None
    perplexity_known: float | None
    tokens: int | None
    unknown: int | None
    log10_probability: float | None
    text: str
    file: str | None
    line: int


class Tuned(TypedDict):
    weights: list[float]
    perplexity: float


class Span(TypedDict):
    unit: int
    start: int
    end: int
    text: str
    file: str | None
    line: int


class CopiedRow(TypedDict):
    share: float | None
    copied_tokens: int
    tokens: int
    file: str | None
    line: int


class FilterSummary(TypedDict):
    files: int
    resumed_files: int
    rows: int
    kept: int
    rejected: int
    empty: int
    measure: str
    percentiles: dict[int, float]


class Copied(TypedDict):
    run: int
    tokens: int
    copied_tokens: int
    seen_share: list[float]
    spans: list[Span]


class Settings(TypedDict):
    tokens: str
    lowercase: bool
    unit: str
    tokenizer_version: int
    prune: list[int]
    max_vocab: int | None


class Part(TypedDict):
    name: str
    bytes: int


class _OfCounts(TypedDict, total=False):
    tokens: int
    units: int
    counts_of_counts: list[list[int]]
    adjusted_counts_of_counts: list[list[int]]
    discounts: list[list[float]]


class _OfMixture(TypedDict, total=False):
    models: "list[Info]"
    weights: list[float]


class Info(_OfCounts, _OfMixture):
    kind: str
    format_version: int | None
    order: int
    words: int
    ngrams: list[int]
    bytes: int
    settings: Settings
    parts: list[Part]
