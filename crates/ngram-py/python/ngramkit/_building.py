"""ngramkit.build."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _native
from ._keywords import Building, Path, Paths, spelled_out
from ._model import Model
from ._temporary import TemporaryFile

if TYPE_CHECKING:
    from typing_extensions import Unpack


@spelled_out(Building)
def build(
    inputs: Paths | None = None,
    output: Path | None = None,
    **options: Unpack[Building],
) -> Model:
    """Build a model file at `output`, and return it as a Model.

    `inputs` is a path or several: files, folders, archives, or models to merge,
    import, mix or shrink. `texts` is an iterable, which is streamed, of strings, a
    document each, or of lists of tokens, a unit each. With no `output`, the model is
    in a temporary file that goes with it.

    The other keywords are the options of ngram-build. If the build fails or is
    interrupted, what was at `output` is untouched.

    With `client`, a Dask client, its workers do the work, through the shared folder
    `work_dir`. `memory` then bounds each task, `tasks` is how many share a stage, and
    `progress=False` keeps standard error quiet.
    """
    if output is not None:
        _native.build(inputs, output, options)
        return Model(output)
    file = TemporaryFile(options.get("temp_dir"))
    try:
        _native.build(inputs, file.path, options)
    except BaseException:
        file.remove()
        raise
    return Model._owning(file)
