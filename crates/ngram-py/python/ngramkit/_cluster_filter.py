"""Model.filter on the workers of a Dask client, a share of the files for each task."""

from __future__ import annotations

import os
import pickle
import tempfile
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

from ._cluster import Running, Workers

if TYPE_CHECKING:
    from ._keywords import Path, Paths
    from ._model import Model
    from ._results import FilterSummary

# Files differ in size, so more tasks than threads end at more nearly the same time.
TASKS_PER_THREAD = 4
WAIT_SECONDS = 0.1


def filter_on_cluster(
    model: Model,
    inputs: Paths,
    output: Path,
    keywords: dict[str, Any],
    client: object,
    shows_progress: bool,
) -> FilterSummary:
    if keywords.get("shard") is not None:
        raise TypeError("client= shares the files itself, so it takes no shard=")
    paths = [inputs] if isinstance(inputs, str | bytes | os.PathLike) else inputs
    input_paths = [absolute(path) for path in paths]
    for path in input_paths:
        os.stat(path)
    folders = [output_folder(output)]
    if keywords.get("rejected") is not None:
        folders.append(output_folder(keywords["rejected"]))
        keywords = {**keywords, "rejected": folders[1]}
    workers = Workers(client, shows_progress)
    check_shared(workers, input_paths, folders)

    # Pickled here, so that Dask's scheduler does not open the models.
    on_one_thread = {**keywords, "threads": keywords.get("threads") or 1}
    call = pickle.dumps((model, input_paths, folders[0], on_one_thread))
    tasks = workers.threads * TASKS_PER_THREAD
    calls = [(call, index, tasks) for index in range(tasks)]
    # Which rows are in a share is known only when all files have been measured.
    has_share = keywords.get("keep") is not None
    written: list[int] = []
    for name in ["measuring", "filtering"] if has_share else ["filtering"]:
        running = Running(
            workers, filter_shard, calls, name, name, collect=written.append
        )
        with closing(running):
            while not running.wait(WAIT_SECONDS):
                pass
    # It finds every file done, and only sums up.
    summary = model._filter(input_paths, folders[0], keywords)
    summary["resumed_files"] = max(summary["resumed_files"] - sum(written), 0)
    return summary


def filter_shard(call: bytes, index: int, count: int) -> int:
    """Filter a share of the files, and return how many of them this call wrote."""
    model, inputs, output, keywords = pickle.loads(call)
    summary = model._filter(inputs, output, {**keywords, "shard": (index, count)})
    return int(summary["files"] - summary["resumed_files"])


def absolute(path: Path) -> str:
    return os.path.join(os.getcwd(), os.fsdecode(path))


def output_folder(path: Path) -> str:
    """Its absolute path, with the closing separator that makes it a folder."""
    folder = absolute(path)
    looks_like_a_file = os.path.splitext(folder)[1] or os.path.basename(folder) == "-"
    if not os.path.isdir(folder) and (looks_like_a_file or os.path.exists(folder)):
        raise ValueError(
            f"client= needs a folder as the output, and {folder} is none: "
            "end a folder's name with /"
        )
    return os.path.join(folder, "")


def check_shared(workers: Workers, inputs: list[str], folders: list[str]) -> None:
    """Raise an error unless every worker sees the inputs, and these very folders."""
    with ExitStack() as marks:
        paths = {path: path for path in inputs}
        for folder in folders:
            os.makedirs(folder, exist_ok=True)
            mark = tempfile.TemporaryDirectory(prefix=".", dir=folder)
            paths[marks.enter_context(mark)] = folder
        for address, missing in workers.on_each(missing_paths, list(paths)).items():
            if missing:
                raise ValueError(
                    f"the worker at {address} cannot see {paths[missing[0]]}: it must "
                    "be shared, at the same path on every machine"
                )


def missing_paths(paths: list[str]) -> list[str]:
    return [path for path in paths if not os.path.exists(path)]
