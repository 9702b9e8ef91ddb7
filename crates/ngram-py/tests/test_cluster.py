"""Builds on a Dask cluster of separate processes, which stays on loopback."""

import ctypes
import os
import random
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ngramkit
import pytest
from ngramkit import _cluster, build

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

OPTIONS: dict[str, Any] = {"tokens": "space", "order": 3}
# Reading, gathering, ranking, windows, four passes, layout, writing and cleaning up.
STAGES = 11


@pytest.fixture(scope="module")
def client(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Any]:
    with (
        # A local cluster would give up on a worker that is killed again and again.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit="2GB",
            host="127.0.0.1",
            protocol="tcp",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("dask"),
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def corpus(tmp_path_factory: pytest.TempPathFactory) -> Path:
    draw = random.Random(1)
    lines = (
        " ".join(f"w{int(5000 ** draw.random())}" for _ in range(draw.randint(1, 20)))
        for _ in range(20_000)
    )
    path = tmp_path_factory.mktemp("corpus") / "corpus.txt"
    path.write_text("\n".join(lines))
    return path


def assert_as_on_one_machine(folder: Path, corpus: Path, **options: Any) -> None:
    build(corpus, folder / "alone.ngm", **options)
    assert (folder / "m.ngm").read_bytes() == (folder / "alone.ngm").read_bytes()
    assert list((folder / "work").iterdir()) == []


@pytest.mark.parametrize("limits", [{}, {"prune": [0, 1], "max_vocab": 300}])
def test_the_bytes_of_one_machine(
    client: Any,
    corpus: Path,
    tmp_path: Path,
    capsys: pytest.CaptureFixture[str],
    limits: dict[str, Any],
) -> None:
    options = OPTIONS | limits
    work_dir = tmp_path / "work"
    model = build(
        corpus, tmp_path / "m.ngm", client=client, work_dir=work_dir, **options
    )
    assert model.order == 3
    assert f"reading (stage 1 of {STAGES}): 32 of 32 tasks" in capsys.readouterr().err
    assert_as_on_one_machine(tmp_path, corpus, **options)


def test_mixed(client: Any, corpora: Path, tmp_path: Path) -> None:
    mixed = corpora / "mixed.txt"
    work_dir = tmp_path / "work"
    build(mixed, tmp_path / "m.ngm", client=client, work_dir=work_dir, memory="256M")
    assert_as_on_one_machine(tmp_path, mixed)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's resource limits")
def test_a_worker_is_killed_in_each_stage(
    client: Any, corpus: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    def dies_once_a_stage(folder: Path, stage: int, number: int) -> None:
        import resource

        mark = tmp_path / f"killed-{stage}"
        if number != 0 or mark.exists():
            return ngramkit._native._run_task(folder, stage, number)
        mark.touch()
        # The kernel ends the process in the middle of the task's first large write.
        # Python ignores that signal, and lets only its main thread change that.
        ctypes.CDLL(None).signal(signal.SIGXFSZ, 0)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        ngramkit._native._run_task(folder, stage, number)
        os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr(_cluster, "run_task", dies_once_a_stage)
    work_dir = tmp_path / "work"
    build(
        corpus, tmp_path / "m.ngm", client=client, work_dir=work_dir, tasks=4, **OPTIONS
    )
    assert len(list(tmp_path.glob("killed-*"))) == STAGES
    assert_as_on_one_machine(tmp_path, corpus, **OPTIONS)
    client.wait_for_workers(2)


DRIVER = """
import os, signal, sys
import distributed, ngramkit
from ngramkit import _cluster

address, corpus, output, work_dir, fatal_signal = sys.argv[1:]
advance = _cluster.Progress.advance

def advance_or_die(progress):
    advance(progress)
    if progress.label.startswith("pass-2") and progress.finished == 3:
        os.kill(os.getpid(), int(fatal_signal))

signal.signal(signal.SIGINT, signal.default_int_handler)
_cluster.Progress.advance = advance_or_die
client = distributed.Client(address)
ngramkit.build(corpus, output, client=client, work_dir=work_dir, tokens="space", order=3)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it needs signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_driver_is_stopped_and_started_again(
    client: Any,
    corpus: Path,
    tmp_path: Path,
    capsys: pytest.CaptureFixture[str],
    name: str,
) -> None:
    output = tmp_path / "m.ngm"
    work_dir = tmp_path / "work"
    fatal = getattr(signal, name).value
    arguments = [client.scheduler.address, corpus, output, work_dir, str(fatal)]
    first = subprocess.run([sys.executable, "-c", DRIVER, *arguments], check=False)
    assert first.returncode == -fatal
    assert not output.exists()
    build(corpus, output, client=client, work_dir=work_dir, **OPTIONS)
    stages = capsys.readouterr().err
    assert "pass-1" not in stages
    assert "writing" in stages
    assert_as_on_one_machine(tmp_path, corpus, **OPTIONS)


def test_a_worker_of_another_version(client: Any, corpus: Path, tmp_path: Path) -> None:
    def pretend(version: str) -> None:
        import ngramkit

        ngramkit.__version__ = version

    one = [next(iter(client.nthreads()))]
    client.run(pretend, "0.0.7", workers=one)
    try:
        with pytest.raises(ValueError, match="has ngramkit 0.0.7, but the driver"):
            build(corpus, tmp_path / "m.ngm", client=client, work_dir=tmp_path / "work")
    finally:
        client.run(pretend, ngramkit.__version__, workers=one)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")
def test_a_folder_that_the_workers_do_not_share(
    client: Any, corpus: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    # This path leads to another folder in each process, as /tmp does on each machine.
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="work_dir. must be shared"):
        build(corpus, tmp_path / "m.ngm", client=client, work_dir="/proc/self/cwd/work")
    assert list((tmp_path / "work").iterdir()) == []


def test_wrong_calls_and_bad_input(client: Any, corpus: Path, tmp_path: Path) -> None:
    output = tmp_path / "m.ngm"
    work_dir = tmp_path / "work"
    with pytest.raises(TypeError, match="needs work_dir"):
        build(corpus, output, client=client)
    with pytest.raises(TypeError, match="need client"):
        build(corpus, output, work_dir=work_dir)
    with pytest.raises(TypeError, match="Client"):
        build(corpus, output, client="tcp://scheduler", work_dir=work_dir)
    with pytest.raises(ValueError, match="files or folders"):
        build(texts=["One."], output=output, client=client, work_dir=work_dir)
    (tmp_path / "latin.txt").write_bytes(b"fine\ncaf\xe9\n")
    with pytest.raises(ValueError, match="latin.txt, line 2"):
        build(
            [corpus, tmp_path / "latin.txt"], output, client=client, work_dir=work_dir
        )
    assert list(work_dir.iterdir()) == []


def files_in(folder: Path) -> dict[Path, bytes]:
    paths = (path for path in folder.rglob("*.txt") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths}


@pytest.mark.parametrize("choice", [{"keep": "30%"}, {"max": 40}])
def test_a_folder_is_filtered_as_on_one_machine(
    client: Any,
    corpus: Path,
    tmp_path: Path,
    monkeypatch: pytest.MonkeyPatch,
    choice: dict[str, Any],
) -> None:
    # The workers have another working directory.
    monkeypatch.chdir(tmp_path)
    model = build(corpus, "m.ngm", tokens="space", order=2)
    lines = corpus.read_text().splitlines(keepends=True)
    for number in range(11):
        path = Path("crawl", str(number % 3), f"{number}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(lines[number:5000:11]))
    alone = model.filter("crawl", "alone", rejected="alone-out", **choice)
    shared = model.filter("crawl", "best", rejected="best-out", client=client, **choice)
    assert 0 < alone["kept"] < 5000
    assert shared == alone
    assert len(files_in(Path("best"))) == 11
    assert files_in(Path("best")) == files_in(Path("alone"))
    assert files_in(Path("best-out")) == files_in(Path("alone-out"))

    Path("best/0/3.txt").unlink()
    again = model.filter("crawl", "best", rejected="best-out", client=client, **choice)
    assert again == alone | {"resumed_files": 10}


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")
def test_a_filter_needs_shared_folders(
    client: Any, corpus: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    model = build(texts=["w1 w2"])
    with pytest.raises(ValueError, match="must be shared"):
        model.filter(corpus.parent, "/proc/self/cwd/best", client=client, max=9)
    assert list(Path("best").iterdir()) == []
    with pytest.raises(ValueError, match="a folder as the output"):
        model.filter(corpus.parent, "best.txt", client=client, max=9)
