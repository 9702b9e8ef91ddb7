"""ngramkit.Model and ngramkit.Mixture: signatures, docstrings, pickling and display.

The native base class does the work. `score`, `full_scores`, `perplexity` and `in`
come straight from it, because a call through Python would cost them a fifth more.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, overload

from . import _display, _native, _results
from ._keywords import (
    Evaluating,
    Exporting,
    Filtering,
    Generating,
    GeneratingMany,
    Path,
    Paths,
    Phrase,
    Phrases,
    Reading,
    Scoring,
    ScoringMany,
    Tuning,
    spelled_out,
)
from ._results import AtMost, ModelError
from ._temporary import TemporaryFile

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class Model(_native.Model):
    """A model file, memory-mapped: ngramkit's own, an ARPA file or a KenLM binary.

    `tokenizer` and `normalize` say how the text of an ARPA or KenLM model was cut.
    Threads can share a Model, it works after a fork, and it can be pickled. Keywords
    are named as the options of the commands are, and None is the default.
    """

    _temporary: TemporaryFile | None = None
    _tokenizing: tuple[str | None, str | None] = (None, None)

    def __new__(
        cls, path: Path, *, tokenizer: Path | None = None, normalize: str | None = None
    ) -> Self:
        model = super().__new__(cls, path, tokenizer=tokenizer, normalize=normalize)
        file = None if tokenizer is None else os.path.abspath(os.fsdecode(tokenizer))
        model._tokenizing = (file, normalize)
        return model

    @classmethod
    def _owning(cls, file: TemporaryFile) -> Self:
        model = Model.__new__(cls, file.path)
        model._temporary = file
        return model

    def __reduce__(self) -> tuple[Callable[..., Model], tuple[Any, ...]]:
        # A temporary file may be gone by the time that the pickle is loaded.
        if self._temporary is not None:
            with open(self, "rb") as file:
                return _from_bytes, (type(self), file.read())
        opening = (os.fspath(self), *self._tokenizing)
        return _reopen, (type(self), self._identity, *opening)

    def __repr__(self) -> str:
        return f"<ngramkit.Model of order {self.order} from {os.fspath(self)!r}>"

    def _repr_html_(self) -> str | None:
        name = "A temporary model" if self._temporary else os.path.basename(self)
        return _display.model(name, self.info())

    @overload
    def generate(
        self,
        prompt: Phrase | None = None,
        *,
        samples: None = None,
        **options: Unpack[Generating],
    ) -> str: ...

    @overload
    def generate(
        self,
        prompt: Phrase | None = None,
        *,
        samples: int,
        **options: Unpack[GeneratingMany],
    ) -> list[str]: ...

    @spelled_out(GeneratingMany)
    def generate(
        self,
        prompt: Phrase | None = None,
        *,
        samples: int | None = None,
        **options: Any,
    ) -> str | list[str]:
        """Return new text that starts with the prompt, or a list of `samples` texts.

        `allow_copies=True` gives the plain draw, which may recite the corpus.
        """
        if samples is None:
            return self._generate(prompt, options)
        return self._generate_batch([prompt], {**options, "samples": samples})

    @spelled_out(GeneratingMany)
    def generate_batch(
        self,
        prompts: Phrases,
        *,
        samples: int | None = 1,
        **options: Unpack[GeneratingMany],
    ) -> list[str]:
        """Return `samples` texts for each prompt in turn, made on all cores.

        "" is no prompt.
        """
        return self._generate_batch(prompts, {**options, "samples": samples})

    @spelled_out(Generating)
    def sample(
        self,
        prompt: Phrase | None = None,
        *,
        explain: bool | None = False,
        **options: Unpack[Generating],
    ) -> _results.Sample:
        """As generate(), but return a dict: text, tokens, log10_probability, seed,
        and steps, which `explain` fills.
        """
        sample = self._sample(prompt, bool(explain), options)
        return _display.drawn(sample, _display.sample) if explain else sample

    @spelled_out(GeneratingMany)
    def sample_batch(
        self,
        prompts: Phrases,
        *,
        samples: int | None = 1,
        explain: bool | None = False,
        **options: Unpack[GeneratingMany],
    ) -> list[_results.Sample]:
        """As generate_batch(), but return the dicts of sample()."""
        keywords = {**options, "samples": samples}
        batch = self._sample_batch(prompts, bool(explain), keywords)
        if explain:
            return [_display.drawn(sample, _display.sample) for sample in batch]
        return batch

    @spelled_out(ScoringMany)
    def score_batch(
        self,
        sentences: Phrases,
        bos: bool = True,
        eos: bool = True,
        **options: Unpack[ScoringMany],
    ) -> list[float]:
        """Return score() of each text, worked out on all cores, or on `threads`."""
        return self._score_batch(sentences, bool(bos), bool(eos), options)

    @spelled_out(Scoring)
    def probability(
        self, word: Phrase, context: Phrase | None = None, **options: Unpack[Scoring]
    ) -> float:
        """Return the probability of one word after a context.

        "<s>" may open the context, and "</s>" is the end marker. The default smoothing
        is "kneser-ney"; "none" gives the relative count.
        """
        return self._probability(word, context, options)

    @spelled_out(Evaluating)
    def evaluate(
        self, inputs: Paths | None = None, **options: Unpack[Evaluating]
    ) -> _results.Evaluation:
        """Score the files `inputs`, or `texts`, on all cores. Return a dict:
        perplexity, perplexity_known, tokens, unknown and log10_probability.
        """
        return self._evaluate(inputs, options)

    @spelled_out(Evaluating)
    def evaluate_each(
        self,
        inputs: Paths | None = None,
        *,
        per: str | None = None,
        **options: Unpack[Evaluating],
    ) -> list[_results.RowEvaluation]:
        """As evaluate(), but return a dict for each line, table row or text, with its
        text, file and line. `per` may be "sentence" or "file" instead. A row that
        `skip_bad` skips keeps its place, with None for each figure.
        """
        return self._evaluate_each(inputs, {**options, "per": per})

    @spelled_out(Evaluating)
    def explain(
        self, inputs: Paths | None = None, **options: Unpack[Evaluating]
    ) -> list[_results.ScoredStep]:
        """As evaluate(), but return a dict for each token, with its order, counts,
        probability, surprisal in bits, and the arithmetic of its back-off.
        """
        return _display.drawn(self._explain(inputs, options), _display.steps)

    @spelled_out(Tuning)
    def tune(
        self, inputs: Paths | None = None, **options: Unpack[Tuning]
    ) -> _results.Tuned:
        """Return the best weights for smoothing="mix" at `order`, on held-out text:
        {"weights", "perplexity"}. The text is given as to evaluate().
        """
        return self._tune(inputs, options)

    @spelled_out(Reading)
    def copied(
        self,
        inputs: Paths | None = None,
        *,
        run: int | None = None,
        **options: Unpack[Reading],
    ) -> _results.Copied:
        """Find the stretches of a text that the corpus's n-grams of `run` tokens cover.

        Return a dict: run, tokens, copied_tokens, seen_share and spans. The text is
        given as to evaluate(), and `run` is the model's order by default.
        """
        copied = self._copied(inputs, {**options, "run": run})
        return _display.drawn(copied, _display.copied)

    @spelled_out(Reading)
    def copied_each(
        self,
        inputs: Paths | None = None,
        *,
        run: int | None = None,
        per: str | None = None,
        **options: Unpack[Reading],
    ) -> list[_results.CopiedRow]:
        """As copied(), but return a dict for each line, table row or text: share,
        copied_tokens, tokens, file and line. `per` may be "sentence" or "file" instead.
        """
        return self._copied_each(inputs, {**options, "run": run, "per": per})

    @spelled_out(Filtering)
    def filter(
        self,
        inputs: Paths,
        output: Path,
        *,
        against: Model | Path | None = None,
        client: object = None,
        progress: bool = True,
        **options: Unpack[Filtering],
    ) -> _results.FilterSummary:
        """Write the rows of the files `inputs` that pass a measure to `output`, a file
        or a folder, in their format and order. Return a summary, with percentiles.

        The measure is a row's perplexity; with `against`, the cross-entropy less that
        under another model; with `copied=K`, the share of its tokens in K-grams of this
        one. `min`, `max` and `keep="30%"` choose rows, and `add` names a column for it.

        With `client`, a Dask client, its workers share the files, and `output` is a
        folder. `progress=False` then keeps standard error quiet.
        """
        if against is not None and not isinstance(against, Model):
            against = Model(against)
        keywords = {**options, "against": against}
        if client is not None:
            from ._cluster_filter import filter_on_cluster

            return filter_on_cluster(self, inputs, output, keywords, client, progress)
        return self._filter(inputs, output, keywords)

    def count(
        self, phrase: Phrase, *, start: bool = False, end: bool = False
    ) -> int | AtMost:
        """Return how often the corpus has a phrase, or AtMost if pruning may have
        dropped it. `start` and `end` tie it to the start and the end of a unit.
        """
        return self._count(phrase, start, end)

    def find(
        self,
        pattern: Phrase,
        *,
        n: int | None = None,
        all: bool | None = False,
        start: bool = False,
        end: bool = False,
    ) -> _results.Found:
        """Return under "found" the `n` (20) most frequent phrases that fit a pattern,
        or `all`. A lone * in the pattern is any one token.
        """
        found = self._find(pattern, start, end, {"n": n, "all": all})
        return _display.drawn(found, partial(_display.phrases, "found"))

    @spelled_out(Scoring)
    def next(
        self,
        context: Phrase | None = None,
        *,
        n: int | None = None,
        all: bool | None = False,
        start: bool | None = False,
        prefix: str | None = None,
        **options: Unpack[Scoring],
    ) -> _results.Next:
        """Return under "next" the `n` (20) likeliest tokens after a context, or `all`.

        `start` ties the context to the start of a unit, and `prefix` keeps the tokens
        that begin with it. The default smoothing is "fallback". The token None is the
        end marker.
        """
        keywords = {**options, "n": n, "all": all, "start": start, "prefix": prefix}
        return _display.drawn(self._next(context, keywords), _display.continuations)

    def top(
        self,
        *,
        order: int | None = None,
        n: int | None = None,
        all: bool | None = False,
        by: str | None = None,
        min_count: int | None = None,
        no_punctuation: bool | None = False,
        threads: int | None = None,
    ) -> _results.Top:
        """Return under "top" the `n` (20) best phrases of `order` tokens, or `all`.

        `by` is "count", or for collocations "pmi" or "log-likelihood".
        """
        keywords = {"order": order, "n": n, "all": all, "by": by, "threads": threads}
        top = self._top(
            {**keywords, "min_count": min_count, "no_punctuation": no_punctuation}
        )
        return _display.drawn(top, partial(_display.phrases, "top"))

    @spelled_out(Scoring)
    def table(
        self,
        words: Phrases,
        *,
        probabilities: bool = False,
        **options: Unpack[Scoring],
    ) -> _results.BigramTable:
        """Return the textbook's bigram table of some words: words, counts and
        probabilities, with a row for each first word. A notebook shows the counts,
        or the `probabilities`.
        """
        draw = partial(_display.bigram_table, probabilities=probabilities)
        return _display.drawn(self._table(words, options), draw)

    def tokenize(self, text: Phrase) -> list[str]:
        """Return the tokens that the model cuts a text into, without markers.

        A list of tokens is not cut again, but spelled as the model spells them.
        """
        return self._tokenize(text)

    def vocabulary(self) -> Iterator[tuple[str, int]]:
        """Iterate over (word, count), the most frequent first, without markers."""
        return ((word, count) for (word,), count in self._ngrams(1, True))

    def ngrams(self, order: int) -> Iterator[tuple[tuple[str, ...], int]]:
        """Iterate over (tuple of `order` tokens, count). Markers are <s> and </s>."""
        return self._ngrams(order, False)

    @spelled_out(Exporting)
    def export(
        self, output: Path, format: str = "arpa", **options: Unpack[Exporting]
    ) -> None:
        """Write the model as text: `format` is "arpa", "counts" or "vocabulary".

        The file appears only once it is whole.
        """
        self._export(output, format, options)

    def info(self) -> _results.Info:
        """Return the model's sizes and settings, as `ngram-query info --json` does."""
        return self._info()

    def verify(self) -> None:
        """Check every byte against the checksums, and raise ModelError on damage."""
        self._verify()


class Mixture(Model):
    """Several models as one, for scoring, next() and generation.

    Each is a Model or a path. The weights are scaled to sum to 1, and are equal by
    default. Nothing is built: for one file, see build(..., mix=).
    """

    models: tuple[Model, ...]
    weights: tuple[float, ...]

    def __new__(
        cls, models: Iterable[Model | Path], weights: Sequence[float] | None = None
    ) -> Self:
        if isinstance(models, (str, bytes, os.PathLike)):
            raise TypeError("pass a list of models")
        parts = tuple(
            part if isinstance(part, Model) else Model(part) for part in models
        )
        shares = (1.0,) * len(parts) if weights is None else tuple(weights)
        mixture = _native.Model.__new__(cls, parts, weights=shares)
        mixture.models = parts
        mixture.weights = shares
        return mixture

    def __reduce__(self) -> tuple[Callable[..., Model], tuple[Any, ...]]:
        return type(self), (self.models, self.weights)

    def __fspath__(self) -> str:
        raise TypeError(
            "a Mixture has no file: make one with build(models, mix=weights)"
        )

    def __repr__(self) -> str:
        return f"ngramkit.Mixture({list(self.models)}, {list(self.weights)})"

    def _repr_html_(self) -> None:
        return None


def _reopen(
    kind: type[Model],
    identity: int,
    path: str,
    tokenizer: str | None,
    normalize: str | None,
) -> Model:
    model = Model.__new__(kind, path, tokenizer=tokenizer, normalize=normalize)
    if model._identity != identity:
        raise ModelError(
            f"{path} holds another model than when it was pickled: open it again "
            "with Model(path), or give each version of a model a name of its own"
        )
    return model


def _from_bytes(kind: type[Model], content: bytes) -> Model:
    file = TemporaryFile()
    with open(file.path, "wb") as copy:
        copy.write(content)
    return kind._owning(file)
