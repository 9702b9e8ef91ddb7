"""Model files that last as long as their Model."""

import os
import shutil
import tempfile
import weakref

from ._keywords import Path


class TemporaryFile:
    """A path in a folder of its own, which is removed with this object."""

    def __init__(self, parent: Path | None = None) -> None:
        within = None if parent is None else os.fsdecode(parent)
        folder = os.path.abspath(tempfile.mkdtemp(prefix="ngramkit-", dir=within))
        self.path = os.path.join(folder, "model.ngm")
        self.remove = weakref.finalize(self, _remove, folder, os.getpid())


def _remove(folder: str, owner: int) -> None:
    # A forked child must leave its parent's file.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
