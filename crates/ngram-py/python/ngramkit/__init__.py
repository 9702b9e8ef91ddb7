"""Build, sample and score n-gram language models.

build() makes a model from paths or strings, and Model opens one:

    model = ngramkit.build("book.txt", "book.ngm")
    model.generate("The river", seed=1)
    model.score("The river rose.")

ngramkit.kenlm stands in for the kenlm module, and ngramkit.ctc for pyctcdecode.
"""

import importlib
from typing import TYPE_CHECKING

from ._building import build
from ._model import Mixture, Model
from ._native import __version__
from ._results import AtMost, ModelError

__all__ = [
    "AtMost",
    "LanguageModel",
    "Mixture",
    "Model",
    "ModelError",
    "__version__",
    "build",
]

LanguageModel = Model

# Tracebacks, `help` and pickles show the names that users type.
for _exported in (AtMost, Mixture, Model, ModelError, build):
    _exported.__module__ = __name__

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import ngramkit.ctc and ngramkit.kenlm when they are first used."""
        if name in ("ctc", "kenlm"):
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
