"""The kenlm module, on every kind of model that ngramkit opens.

Write `from ngramkit import kenlm` in place of `import kenlm`. For a library that
imports kenlm itself, call install() before importing that library.
"""

import os
import sys
from dataclasses import dataclass

import ngramkit

from ._native import FullScoreReturn, State, StateModel

__all__ = [
    "ARPALoadComplain",
    "Config",
    "FullScoreReturn",
    "LanguageModel",
    "LoadMethod",
    "Model",
    "State",
    "install",
]


class LoadMethod:
    """The values of Config.load_method."""

    LAZY = 0
    POPULATE_OR_LAZY = 1
    POPULATE_OR_READ = 2
    READ = 3
    PARALLEL_READ = 4


class ARPALoadComplain:
    """The values of Config.arpa_complain."""

    ALL = 0
    EXPENSIVE = 1
    NONE = 2


@dataclass
class Config:
    """How kenlm would load a model. Nothing here changes a score, or has any effect."""

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL


class Model(StateModel):
    """An .ngm file, an ARPA file, a KenLM binary, or an open ngramkit.Model.

    Words are split at white space and looked up as they are. <s>, </s> and <unk> are
    the markers. A model of counts scores by Kneser-Ney, as its ARPA export would.
    """

    def __init__(
        self,
        path: str | bytes | os.PathLike[str] | os.PathLike[bytes] | ngramkit.Model,
        config: Config | None = None,
    ) -> None:
        source = path if isinstance(path, ngramkit.Model) else ngramkit.Model(path)
        self._open(source)
        self._source = source
        # A mixture has no file.
        self.path = b"" if isinstance(source, ngramkit.Mixture) else source.path

    def __repr__(self) -> str:
        return f"<Model from {os.path.basename(self.path)!r}>"

    def __reduce__(self) -> tuple[type["Model"], tuple[ngramkit.Model]]:
        return Model, (self._source,)


class LanguageModel(Model):
    """kenlm's older name for Model."""


def install() -> None:
    """Make every later `import kenlm` in this process give this module."""
    sys.modules["kenlm"] = sys.modules[__name__]
