"""CTC beam search with a language model, with the calls and defaults of pyctcdecode.

    decoder = build_ctcdecoder(labels, "model.ngm")
    text = decoder.decode(logits)

Logits have a row for each frame and a column for each label.
"""

import json
import os
import shutil
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import ngramkit

from . import _native, kenlm
from ._logits import Clip, Logits, to_clip
from ._native import State, word_errors

__all__ = [
    "Alphabet",
    "BeamSearchDecoderCTC",
    "LanguageModel",
    "Tuned",
    "build_ctcdecoder",
    "word_errors",
]

_Path: TypeAlias = str | os.PathLike[str]
# Each word with its first frame, and the frame after its last.
WordFrames: TypeAlias = list[tuple[str, tuple[int, int]]]


class _Default(float):
    """A default that can be told from the same number given by the caller."""


_ALPHA = 0.5
_BETA = _Default(1.5)
_BETA_WITH_LEXICON = 1.0
_UNK_SCORE_OFFSET = -10.0
_BEAM_WIDTH = 100
_BEAM_PRUNE_LOGP = -10.0
_TOKEN_MIN_LOGP = -5.0
_HOTWORD_WEIGHT = 10.0

# The saved folder. pyctcdecode passes over names that begin with "." or "__".
_ALPHABET_FILE = "alphabet.json"
_LEXICON_FILE = "__lexicon__.txt"
_MODEL_FOLDER = "language_model"
_WEIGHTS_FILE = "attrs.json"
_UNIGRAMS_FILE = "unigrams.txt"
_MODEL_SUFFIXES = (".arpa", ".bin", ".binary")
_WEIGHT_NAMES = ("alpha", "beta", "unk_score_offset", "score_boundary")


class Alphabet:
    """A label for each column of the logits. Make one with build_alphabet()."""

    def __init__(self, labels: Iterable[str], is_bpe: bool | None) -> None:
        if isinstance(labels, dict | set):
            raise TypeError(
                "labels must be in the order of the columns; from a tokenizer's "
                "vocabulary, that is sorted(vocabulary, key=vocabulary.get)"
            )
        self._native = _native.Labels(list(labels), is_bpe)
        self._size = len(self._native.labels)

    @classmethod
    def build_alphabet(cls, labels: Iterable[str]) -> "Alphabet":
        """Read labels as tokenizers spell them: <pad>, |, ##ing and so on."""
        return cls(labels, None)

    @property
    def labels(self) -> list[str]:
        """The labels, with "" for the blank and "▁" at the start of a word."""
        return self._native.labels

    @property
    def is_bpe(self) -> bool:
        """Whether the labels are subword pieces."""
        return self._native.is_bpe

    def dumps(self) -> str:
        """Return the alphabet as JSON."""
        return json.dumps({"labels": self.labels, "is_bpe": self.is_bpe})

    @classmethod
    def loads(cls, s: str) -> "Alphabet":
        """Read what dumps() returned."""
        return cls(**_json_object(s, ("labels", "is_bpe"), _ALPHABET_FILE))

    def __reduce__(self) -> tuple[type["Alphabet"], tuple[list[str], bool]]:
        return type(self), (self.labels, self.is_bpe)


@dataclass
class LanguageModel:
    """A model and its weights, as build_ctcdecoder() describes them."""

    kenlm_model: kenlm.Model
    unigrams: Iterable[str] | None = None
    alpha: float = _ALPHA
    beta: float = _BETA
    unk_score_offset: float = _UNK_SCORE_OFFSET
    score_boundary: bool = True

    def __post_init__(self) -> None:
        self.unigrams = _strings(self.unigrams)
        if not isinstance(self.kenlm_model, kenlm.Model):
            # That of the kenlm package, which has a path.
            self.kenlm_model = kenlm.Model(self.kenlm_model.path)

    @property
    def order(self) -> int:
        """The longest n-gram of the model."""
        return self.kenlm_model.order

    def save_to_dir(self, filepath: _Path, unigram_encoding: str | None = None) -> None:
        """Write the weights, the unigrams and a copy of the model into a folder."""
        folder = Path(filepath)
        source = Path(self.kenlm_model._source)
        words = _strings(self.unigrams) or self.kenlm_model._words()
        # pyctcdecode goes by the name, and ngramkit by the content.
        name = source.name + ("" if source.suffix in _MODEL_SUFFIXES else ".bin")
        if others := [path for path in _model_files(folder) if path.name != name]:
            raise FileExistsError(f"{others[0]} is in the way: save to another folder")
        if kenlm.Model(source)._identity != self.kenlm_model._identity:
            raise ValueError(
                f"{source} does not hold the decoder's model, since it was rebuilt: "
                "make the decoder again, and save that"
            )
        copy = folder / name
        # A decoder loaded from this folder has the copy open, which on Windows pins it.
        if not (copy.exists() and copy.samefile(source)):
            # Another decoder may have an old copy open, so that is replaced whole.
            shutil.copyfile(source, folder / ".partial")
            os.replace(folder / ".partial", copy)
        weights = {name: getattr(self, name) for name in _WEIGHT_NAMES}
        (folder / _WEIGHTS_FILE).write_text(json.dumps(weights, default=float), "utf-8")
        _write_words(folder / _UNIGRAMS_FILE, words, unigram_encoding)

    @classmethod
    def load_from_dir(
        cls, filepath: _Path, unigram_encoding: str | None = None
    ) -> "LanguageModel":
        """Read what save_to_dir() wrote, here or in pyctcdecode."""
        folder = Path(filepath)
        models = _model_files(folder)
        if len(models) != 1:
            raise ValueError(
                f"{folder} must hold one model beside {_WEIGHTS_FILE} and "
                f"{_UNIGRAMS_FILE}, and holds {[path.name for path in models]}"
            )
        saved = (folder / _WEIGHTS_FILE).read_text("utf-8-sig")
        weights = _json_object(saved, _WEIGHT_NAMES, folder / _WEIGHTS_FILE)
        unigrams = _read_words(folder / _UNIGRAMS_FILE, unigram_encoding)
        return cls(kenlm.Model(models[0]), unigrams, **weights)


class Tuned(NamedTuple):
    """The weights that tune() chose, and how they did on its clips."""

    alpha: float
    beta: float
    word_errors: int
    words: int

    @property
    def word_error_rate(self) -> float:
        """Errors for each word of the transcripts."""
        return self.word_errors / self.words


class BeamSearchDecoderCTC:
    """A decoder, as build_ctcdecoder() makes it. Threads can share one; it pickles.

    Its calls take these options:

    beam_width: the most hypotheses kept after a frame.
    beam_prune_logp: a hypothesis is dropped once it is this far below the best.
    token_min_logp: a label is tried if its log probability is at least this.
    prune_history: keep only the best of hypotheses that differ in early words alone.
    hotwords, hotword_weight: words to favour, and what each adds to the score.
    lm_start_state: the model's state before the clip, as decode_beams() gives it.
    pool: not used. A batch runs on `threads`, by default on all cores.
    """

    def __init__(
        self,
        alphabet: Alphabet,
        language_model: LanguageModel | None = None,
        lexicon: bool | Iterable[str] = False,
    ) -> None:
        """`lexicon` allows only known words. Without a model, it lists them."""
        self._alphabet = alphabet
        self._language_model = language_model
        self._lexicon = lexicon if isinstance(lexicon, bool) else _strings(lexicon)
        model = language_model.kenlm_model if language_model else None
        unigrams = _strings(language_model.unigrams if language_model else None)
        if not isinstance(self._lexicon, bool):
            unigrams = self._lexicon
        self._native = _native.Decoder(
            alphabet._native, model, unigrams, lexicon is not False
        )
        for message in self._native.warnings():
            warnings.warn(message, stacklevel=3)

    def decode(
        self,
        logits: Logits,
        beam_width: int = _BEAM_WIDTH,
        beam_prune_logp: float = _BEAM_PRUNE_LOGP,
        token_min_logp: float = _TOKEN_MIN_LOGP,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = _HOTWORD_WEIGHT,
        lm_start_state: State | None = None,
    ) -> str:
        """Return the best text for a clip."""
        options = self._options(
            beam_width, beam_prune_logp, token_min_logp, True, hotwords, hotword_weight
        )
        return self._native.beams(self._clip(logits), options, 1, lm_start_state)[0][0]

    def decode_beams(
        self,
        logits: Logits,
        beam_width: int = _BEAM_WIDTH,
        beam_prune_logp: float = _BEAM_PRUNE_LOGP,
        token_min_logp: float = _TOKEN_MIN_LOGP,
        prune_history: bool = False,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = _HOTWORD_WEIGHT,
        lm_start_state: State | None = None,
    ) -> list[tuple[str, State | None, WordFrames, float, float]]:
        """Return the best texts for a clip, best first.

        Each is (text, model's state, word frames, acoustic score, combined score).
        """
        limits = beam_width, beam_prune_logp, token_min_logp, prune_history
        options = self._options(*limits, hotwords, hotword_weight)
        clip = self._clip(logits)
        return self._native.beams(clip, options, beam_width, lm_start_state)

    def decode_batch(
        self,
        pool: object,
        logits_list: Iterable[Logits],
        beam_width: int = _BEAM_WIDTH,
        beam_prune_logp: float = _BEAM_PRUNE_LOGP,
        token_min_logp: float = _TOKEN_MIN_LOGP,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = _HOTWORD_WEIGHT,
        *,
        threads: int | None = None,
    ) -> list[str]:
        """Return decode() of each clip. Pass None for `pool`."""
        options = self._options(
            beam_width, beam_prune_logp, token_min_logp, True, hotwords, hotword_weight
        )
        clips = self._clips(logits_list)
        return self._native.text_of_each(clips, options, _threads(threads))

    def decode_beams_batch(
        self,
        pool: object,
        logits_list: Iterable[Logits],
        beam_width: int = _BEAM_WIDTH,
        beam_prune_logp: float = _BEAM_PRUNE_LOGP,
        token_min_logp: float = _TOKEN_MIN_LOGP,
        prune_history: bool = False,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = _HOTWORD_WEIGHT,
        *,
        threads: int | None = None,
    ) -> list[list[tuple[str, WordFrames, float, float]]]:
        """Return decode_beams() of each clip, without the states."""
        limits = beam_width, beam_prune_logp, token_min_logp, prune_history
        options = self._options(*limits, hotwords, hotword_weight)
        clips = self._clips(logits_list)
        found = self._native.beams_of_each(clips, options, _threads(threads))
        return [[(beam[0], *beam[2:]) for beam in beams] for beams in found]

    def tune(
        self,
        logits_list: Iterable[Logits],
        transcripts: Iterable[str],
        beam_width: int = _BEAM_WIDTH,
        beam_prune_logp: float = _BEAM_PRUNE_LOGP,
        token_min_logp: float = _TOKEN_MIN_LOGP,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = _HOTWORD_WEIGHT,
        *,
        threads: int | None = None,
    ) -> Tuned:
        """Set alpha and beta to those with the fewest word errors on the clips."""
        options = self._options(
            beam_width, beam_prune_logp, token_min_logp, True, hotwords, hotword_weight
        )
        clips = self._clips(logits_list)
        said = _strings(transcripts)
        tuned = Tuned(*self._native.tune(clips, said, options, _threads(threads)))
        self.reset_params(alpha=tuned.alpha, beta=tuned.beta)
        return tuned

    def reset_params(
        self,
        alpha: float | None = None,
        beta: float | None = None,
        unk_score_offset: float | None = None,
        lm_score_boundary: bool | None = None,
    ) -> None:
        """Change the weights that are given. It takes no time."""
        values = alpha, beta, unk_score_offset, lm_score_boundary
        for name, value in zip(_WEIGHT_NAMES, values, strict=True):
            if self._language_model and value is not None:
                setattr(self._language_model, name, value)

    def save_to_dir(self, filepath: _Path) -> None:
        """Write the decoder into a folder, as pyctcdecode does."""
        folder = Path(filepath)
        folder.mkdir(parents=True, exist_ok=True)
        if self._language_model:
            (folder / _MODEL_FOLDER).mkdir(exist_ok=True)
            self._language_model.save_to_dir(folder / _MODEL_FOLDER)
        elif (folder / _MODEL_FOLDER).exists():
            raise FileExistsError(
                f"{folder / _MODEL_FOLDER} is in the way: save to another folder"
            )
        if self._lexicon is False:
            (folder / _LEXICON_FILE).unlink(missing_ok=True)
        else:
            listed = [] if self._lexicon is True else self._lexicon
            _write_words(folder / _LEXICON_FILE, listed, None)
        (folder / _ALPHABET_FILE).write_text(self._alphabet.dumps(), "utf-8")

    @classmethod
    def load_from_dir(
        cls, filepath: _Path, unigram_encoding: str | None = None
    ) -> "BeamSearchDecoderCTC":
        """Read what save_to_dir() wrote, here or in pyctcdecode."""
        folder = Path(filepath)
        names = sorted(path.name for path in _visible_files(folder))
        has_model = _MODEL_FOLDER in names
        if _ALPHABET_FILE not in names or (len(names) > 1 and not has_model):
            raise ValueError(
                f"{folder} holds {names}, and a saved decoder is {_ALPHABET_FILE} "
                f"alone, or with a folder {_MODEL_FOLDER}"
            )
        alphabet = Alphabet.loads((folder / _ALPHABET_FILE).read_text("utf-8-sig"))
        model = None
        if has_model:
            model = LanguageModel.load_from_dir(
                folder / _MODEL_FOLDER, unigram_encoding
            )
        if not (folder / _LEXICON_FILE).exists():
            return cls(alphabet, model)
        return cls(alphabet, model, _read_words(folder / _LEXICON_FILE, None) or True)

    def cleanup(self) -> None:
        """Do nothing: unlike pyctcdecode's, a decoder frees its model when it goes."""

    @classmethod
    def clear_class_models(cls) -> None:
        """Do nothing, as cleanup() does."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._alphabet, self._language_model, self._lexicon)

    def _clip(self, logits: Logits) -> Clip:
        return to_clip(logits, self._alphabet._size)

    def _clips(self, logits_list: Iterable[Logits]) -> list[Clip]:
        return [self._clip(logits) for logits in logits_list]

    def _options(
        self,
        beam_width: int,
        beam_prune_logp: float,
        token_min_logp: float,
        prune_history: bool,
        hotwords: Iterable[str] | None,
        hotword_weight: float,
    ) -> dict[str, object]:
        if beam_width < 1:
            raise ValueError(f"`beam_width` must be at least 1, not {beam_width}")
        hotwords = _strings(hotwords)
        for message in self._native.hotword_warnings(hotwords):
            warnings.warn(message, stacklevel=3)
        # Without a model the weights count for nothing, and the class has defaults.
        weights = self._language_model or LanguageModel
        return {
            "alpha": weights.alpha,
            "beta": weights.beta,
            "unk_score_offset": weights.unk_score_offset,
            "lm_score_boundary": bool(weights.score_boundary),
            "hotwords": hotwords,
            "hotword_weight": hotword_weight,
            "beam_width": beam_width,
            "beam_prune_logp": beam_prune_logp,
            "token_min_logp": token_min_logp,
            "prune_history": bool(prune_history),
        }


def build_ctcdecoder(
    labels: Iterable[str],
    kenlm_model_path: _Path | ngramkit.Model | None = None,
    unigrams: Iterable[str] | None = None,
    alpha: float = _ALPHA,
    beta: float = _BETA,
    unk_score_offset: float = _UNK_SCORE_OFFSET,
    lm_score_boundary: bool = True,
    *,
    lexicon: bool = False,
) -> BeamSearchDecoderCTC:
    """Return a decoder for a network whose columns are `labels`.

    kenlm_model_path: an .ngm file, an ARPA file, a KenLM binary or an open Model.
    unigrams: the known words; by default, the model's.
    alpha: the weight of the model.
    beta: added to the score for each word. With a lexicon its default is 1.
    unk_score_offset: added to the log10 probability of an unknown word.
    lm_score_boundary: whether a clip is a whole sentence, with <s> and </s>.
    lexicon: write only known words and hotwords.
    """
    if isinstance(lexicon, Iterable | os.PathLike):
        raise TypeError("`lexicon` is True or False: give its words as `unigrams`")
    alphabet = Alphabet.build_alphabet(labels)
    if kenlm_model_path is None:
        listed = _strings(unigrams) if lexicon else False
        return BeamSearchDecoderCTC(alphabet, None, listed)
    if beta is _BETA:
        beta = _BETA_WITH_LEXICON if lexicon else float(beta)
    weights = alpha, beta, unk_score_offset, lm_score_boundary
    model = LanguageModel(kenlm.Model(kenlm_model_path), unigrams, *weights)
    return BeamSearchDecoderCTC(alphabet, model, bool(lexicon))


def _strings(strings: Iterable[str] | None) -> list[str]:
    if strings is None:
        return []
    return [strings] if isinstance(strings, str) else list(strings)


def _threads(threads: int | None) -> int | None:
    if threads is not None and threads < 1:
        raise ValueError(f"`threads` must be at least 1, not {threads}")
    return threads


def _visible_files(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.name.startswith((".", "__"))]


def _model_files(folder: Path) -> list[Path]:
    beside = _WEIGHTS_FILE, _UNIGRAMS_FILE
    return [path for path in _visible_files(folder) if path.name not in beside]


def _json_object(text: str, keys: tuple[str, ...], file: _Path) -> dict[str, Any]:
    try:
        found = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"{file} is not JSON: {error}") from None
    if not isinstance(found, dict) or set(found) != set(keys):
        raise ValueError(f"{file} must hold an object with the keys {keys}")
    return found


def _read_words(path: Path, encoding: str | None) -> list[str]:
    try:
        return path.read_text(encoding or "utf-8-sig").split()
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: {error}; pass its unigram_encoding") from None


def _write_words(path: Path, words: Iterable[str], encoding: str | None) -> None:
    lines = "".join(f"{word}\n" for word in sorted(set(words)))
    path.write_text(lines, encoding or "utf-8")
