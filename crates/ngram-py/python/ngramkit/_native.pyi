from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import TypeAlias, TypedDict

from typing_extensions import NotRequired, Self, Unpack

from . import AtMost

__version__: str

_Text: TypeAlias = str | bytes
_Texts: TypeAlias = _Text | Iterable[_Text]
_Path: TypeAlias = str | bytes | PathLike[str] | PathLike[bytes]
_Paths: TypeAlias = _Path | Iterable[_Path]

# Keywords. None stands for the default.

class _Threads(TypedDict, total=False):
    threads: int | None

class _Order(TypedDict, total=False):
    order: int | None

class _Method(_Order, total=False):
    smoothing: str | None
    weights: Sequence[float] | None

class _Reading(_Threads, total=False):
    texts: _Texts | None
    encoding: str | None
    format: str | None
    field: str | None
    where: Mapping[str, str | int] | None
    containing: _Texts | None
    remove: _Texts | None

class _Building(_Reading, _Order, total=False):
    tokens: str | None
    lowercase: bool | None
    unit: str | None
    prune: Sequence[int] | None
    max_vocab: int | None
    memory: int | str | None
    temp_dir: _Path | None

class _Generating(_Method, total=False):
    seed: int | None
    length: int | None
    min_length: int | None
    max_length: int | None
    max_chars: int | None
    balanced: bool | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    max_copy: int | None
    include: str | None

class _GeneratingMany(_Generating, _Threads, total=False):
    samples: int | None

class _Sampling(_Generating, total=False):
    explain: bool | None

class _Rows(_Order, total=False):
    n: int | None

class _Continuing(_Method, _Rows, total=False):
    start: bool | None
    all: bool | None

class _Copying(_Reading, total=False):
    run: int | None

class _Exporting(_Order, _Threads, total=False):
    json: bool | None

class _SamplingMany(_Sampling, _GeneratingMany): ...
class _ScoringMany(_Method, _Threads): ...
class _Evaluating(_Method, _Reading): ...
class _Tuning(_Order, _Reading): ...

# Results, with the fields of the commands' JSON.

class _Continuation(TypedDict):
    token: str | None
    unknown: NotRequired[bool]
    count: int | None
    at_most: NotRequired[int]
    probability: float

class _Step(_Continuation):
    order: int
    context_count: int

class _Sample(TypedDict):
    text: str
    tokens: list[str]
    log10_probability: float
    seed: int
    steps: list[_Step]

class _Next(TypedDict):
    order: int
    context_count: int
    next: list[_Continuation]
    dropped_up_to: NotRequired[int]

class _TopRow(TypedDict):
    count: int
    phrase: str
    tokens: list[str]

class _Top(TypedDict):
    order: int
    top: list[_TopRow]
    dropped_up_to: NotRequired[int]

class _Evaluation(TypedDict):
    perplexity: float
    perplexity_known: float
    tokens: int
    unknown: int
    log10_probability: float

class _UnitEvaluation(_Evaluation):
    text: str

class _Tuned(TypedDict):
    weights: list[float]
    perplexity: float

class _Span(TypedDict):
    unit: int
    start: int
    end: int
    text: str

class _Copied(TypedDict):
    run: int
    tokens: int
    copied_tokens: int
    seen_share: list[float]
    spans: list[_Span]

class _Settings(TypedDict):
    tokens: str
    lowercase: bool
    unit: str
    tokenizer_version: int
    prune: list[int]
    max_vocab: int | None

class _Part(TypedDict):
    name: str
    bytes: int

class _Info(TypedDict):
    format_version: int
    order: int
    tokens: int
    units: int
    words: int
    ngrams: list[int]
    bytes: int
    settings: _Settings
    parts: list[_Part]

def build(
    inputs: _Paths | None = None, output: _Path = ..., **options: Unpack[_Building]
) -> Model: ...

class Model:
    def __new__(cls, path: _Path) -> Self: ...
    @property
    def order(self) -> int: ...
    @property
    def path(self) -> bytes: ...
    def __fspath__(self) -> str: ...
    def __contains__(self, word: _Text, /) -> bool: ...
    def generate(
        self, prompt: _Text | None = None, **options: Unpack[_Generating]
    ) -> str: ...
    def generate_batch(
        self, prompts: _Texts, **options: Unpack[_GeneratingMany]
    ) -> list[str]: ...
    def sample(
        self, prompt: _Text | None = None, **options: Unpack[_Sampling]
    ) -> _Sample: ...
    def sample_batch(
        self, prompts: _Texts, **options: Unpack[_SamplingMany]
    ) -> list[_Sample]: ...
    def score(
        self,
        sentence: _Text,
        bos: bool = True,
        eos: bool = True,
        **options: Unpack[_Method],
    ) -> float: ...
    def score_batch(
        self,
        sentences: _Texts,
        bos: bool = True,
        eos: bool = True,
        **options: Unpack[_ScoringMany],
    ) -> list[float]: ...
    def full_scores(
        self,
        sentence: _Text,
        bos: bool = True,
        eos: bool = True,
        **options: Unpack[_Method],
    ) -> Iterator[tuple[float, int, bool]]: ...
    def perplexity(self, sentence: _Text, **options: Unpack[_Method]) -> float: ...
    def count(
        self, phrase: _Text, *, start: bool = False, end: bool = False
    ) -> int | AtMost: ...
    def next(
        self, context: _Text | None = None, **options: Unpack[_Continuing]
    ) -> _Next: ...
    def top(self, **options: Unpack[_Rows]) -> _Top: ...
    def evaluate(
        self, inputs: _Paths | None = None, **options: Unpack[_Evaluating]
    ) -> _Evaluation: ...
    def evaluate_each(
        self, inputs: _Paths | None = None, **options: Unpack[_Evaluating]
    ) -> list[_UnitEvaluation]: ...
    def explain(
        self, inputs: _Paths | None = None, **options: Unpack[_Evaluating]
    ) -> list[_Step]: ...
    def tune(
        self, inputs: _Paths | None = None, **options: Unpack[_Tuning]
    ) -> _Tuned: ...
    def copied(
        self, inputs: _Paths | None = None, **options: Unpack[_Copying]
    ) -> _Copied: ...
    def export(
        self,
        output: _Path,
        format: str = "arpa",
        **options: Unpack[_Exporting],
    ) -> None: ...
    def info(self) -> _Info: ...
    def verify(self) -> None: ...
