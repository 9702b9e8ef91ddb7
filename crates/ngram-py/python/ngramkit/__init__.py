"""Build, sample and score n-gram language models.

build() makes a model file from paths or strings, and Model opens one:

    model = ngramkit.build("book.txt", "book.ngm", order=3)
    model.generate("The river", seed=1)
    model.score("The river rose.")
"""

from dataclasses import dataclass

from ._native import Model, __version__, build

__all__ = ["AtMost", "LanguageModel", "Model", "ModelError", "__version__", "build"]

LanguageModel = Model


class ModelError(OSError, ValueError):
    """The file is no model, a damaged one, or one of a newer format."""


@dataclass(frozen=True)
class AtMost:
    """The count of a phrase that prune or max_vocab may have dropped: 0 to `most`."""

    most: int

    def __str__(self) -> str:
        return f"<={self.most}"

    def __bool__(self) -> bool:
        raise ValueError(f"the count is {self}: the model cannot tell whether it is 0")
