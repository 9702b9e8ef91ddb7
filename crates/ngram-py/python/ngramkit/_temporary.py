"""Model files that last as long as their Model."""

import contextlib
import os
import shutil
import sys
import tempfile
import weakref

from ._keywords import Path

_NAME = "model.ngm"


class TemporaryFile:
    """A path in a folder of its own, which is removed with this object."""

    def __init__(self, parent: Path | None = None) -> None:
        within = None if parent is None else os.fsdecode(parent)
        folder = os.path.abspath(tempfile.mkdtemp(prefix="ngramkit-", dir=within))
        self.path = os.path.join(folder, _NAME)
        self.remove = weakref.finalize(self, _remove, folder, os.getpid())


def _remove(folder: str, owner: int) -> None:
    # A forked child must leave its parent's file.
    if os.getpid() != owner:
        return
    if sys.platform == "win32":
        # The model may still be mapped, and then cannot be deleted. It can leave the
        # folder, and be marked to go when it is closed.
        with contextlib.suppress(OSError):
            os.rename(os.path.join(folder, _NAME), folder + ".ngm")
            os.close(os.open(folder + ".ngm", os.O_RDONLY | os.O_TEMPORARY))
    shutil.rmtree(folder, ignore_errors=True)
