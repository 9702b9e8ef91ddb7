"""The keywords of each call. They are named as the commands' options are.

Each list stands once, as a TypedDict: editors and type checkers read it through
`Unpack`, and `spelled_out` puts it into the signature that `help` shows.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import TypeAlias, TypedDict, TypeVar

Text: TypeAlias = str | bytes
#: A text, or the tokens that it has been cut into: words, or the ids of subwords.
Phrase: TypeAlias = Text | Sequence[str] | Sequence[int]
Phrases: TypeAlias = Text | Iterable[Phrase]
Texts: TypeAlias = Text | Iterable[Text]
Path: TypeAlias = str | bytes | PathLike[str] | PathLike[bytes]
Paths: TypeAlias = Path | Iterable[Path]

_Function = TypeVar("_Function", bound=Callable[..., object])


def spelled_out(keywords: type) -> Callable[[_Function], _Function]:
    """Show the fields of `keywords` in a function's signature, in place of `**options`."""

    def decorate(function: _Function) -> _Function:
        Parameter = inspect.Parameter
        shown = [
            parameter.replace(annotation=Parameter.empty)
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind is not Parameter.VAR_KEYWORD
        ]
        shown += [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None)
            for name in keywords.__annotations__
        ]
        function.__dict__["__signature__"] = inspect.Signature(shown)
        return function

    return decorate


class Threads(TypedDict, total=False):
    threads: int | None


class Order(TypedDict, total=False):
    order: int | None


class Tokenizing(TypedDict, total=False):
    tokenizer: Path | None
    normalize: str | None


class Method(Order, total=False):
    smoothing: str | None
    weights: Sequence[float] | None
    k: float | None
    alpha: float | None


class Scoring(Method, total=False):
    vocab_size: int | None


class ReadingFiles(Threads, total=False):
    encoding: str | None
    format: str | None
    field: str | int | None
    rows: str | None
    where: Mapping[str, str | int | float | bool] | None
    containing: Texts | None
    remove: Texts | None
    extract: str | None
    no_header: bool | None
    quotes: str | None
    skip_bad: bool | None


class Reading(ReadingFiles, total=False):
    texts: Phrases | None


class Building(Order, Tokenizing, Reading, total=False):
    tokens: str | None
    lowercase: bool | None
    unit: str | None
    line_ends: str | None
    prune: Sequence[int] | None
    max_vocab: int | None
    vocab: Path | None
    quantize: int | None
    mix: Sequence[float] | str | None
    held_out: Path | None
    max_ngrams: int | None
    max_size: int | str | None
    memory: int | str | None
    temp_dir: Path | None
    client: object
    work_dir: Path | None
    tasks: int | None
    progress: bool | None


class Generating(Method, total=False):
    seed: int | None
    include: str | None
    ends_with: str | None
    avoid: Texts | None
    unique: bool | None
    balanced: bool | None
    allow_copies: bool | None
    max_copy: int | None
    length: int | None
    min_length: int | None
    max_length: int | None
    max_chars: int | None
    temperature: float | None
    top_k: int | None
    top_p: float | None


class GeneratingMany(Generating, Threads): ...


class ScoringMany(Scoring, Threads): ...


class Evaluating(Scoring, Reading): ...


class Filtering(Scoring, ReadingFiles, total=False):
    add: str | None
    min: float | None
    max: float | None
    keep: str | float | None
    copied: int | None
    rejected: Path | None
    shard: tuple[int, int] | None


class Tuning(Order, Reading): ...


class Exporting(Order, Threads, total=False):
    json: bool | None
    nemo: bool | None
