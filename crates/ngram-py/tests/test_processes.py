"""Threads, forks, pickles and Ctrl-C."""

import multiprocessing
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from ngramkit import Model, ModelError, build


def test_a_pickle_holds_the_absolute_path(
    model: Model, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(Path(model).parent)
    relative = Model(Path(model).name)
    monkeypatch.chdir("/")
    again = pickle.loads(pickle.dumps(relative))
    assert Path(again).samefile(model)
    assert again.generate(seed=1) == model.generate(seed=1)


def test_a_large_temporary_model_leaves_nothing(tmp_path: Path) -> None:
    script = """
import os, ngramkit
def build():
    return ngramkit.build(texts=map(str, range(600_000)), temp_dir=".")
model = build()
assert os.path.getsize(model) > 4 << 20, "only a large model is mapped"
del model
assert os.listdir() == []
kept_until_exit = build()
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert list(tmp_path.iterdir()) == []


def work(model: Model) -> object:
    texts = [model.generate(seed=seed) for seed in range(300)]
    texts += model.generate_batch("", samples=3000, seed=1, temperature=0.5)
    return texts, model.score_batch(texts), model.evaluate(texts=texts)


def test_threads_share_a_model(model: Model) -> None:
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, [model] * 8)) == [work(model)] * 8


@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_amid_work_has_its_own_random_samples(
    model: Model, tmp_path: Path
) -> None:
    def seeds() -> set[int]:
        return {model.sample()["seed"] for _ in range(100)}

    def child() -> None:
        sending.send(
            (seeds(), work(model), build(texts="a", output=tmp_path / "m").order)
        )

    receiving, sending = multiprocessing.Pipe()
    with ThreadPoolExecutor(1) as pool:
        busy = [pool.submit(work, model) for _ in range(3)]
        earlier = seeds()
        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
    sending.close()
    childs, result, order = receiving.recv()
    process.join()
    assert len(earlier | childs | seeds()) == 300
    assert (result, order) == (busy[0].result(), 5)


def test_a_pickle_refuses_a_rebuilt_file(tmp_path):
    pickled = pickle.dumps(build(texts="a b", output=tmp_path / "m"))
    build(texts="a b", output=tmp_path / "m")
    assert pickle.loads(pickled).count("a") == 1
    build(texts="a c", output=tmp_path / "m")
    with pytest.raises(ModelError, match="another model"):
        pickle.loads(pickled)


def test_a_sample_that_proves_long_is_the_same(tmp_path: Path) -> None:
    endless = build(texts="a a b b " * 50_000, output=tmp_path / "m", order=2)
    plain = {"max_length": 10**5, "allow_copies": True}
    samples = [endless.sample(**plain) for _ in range(20)]
    assert max(len(sample["tokens"]) for sample in samples) > 50_000
    for sample in samples:
        assert [sample] == endless.sample_batch("", seed=sample["seed"], **plain)


INTERRUPTED = """
import itertools, os, signal, sys, threading, time, ngramkit
model, endless = ngramkit.Model(sys.argv[1]), itertools.repeat("a b c")

def press():  # It gets to run only if the call lets go of the GIL.
    for _ in range({presses}):
        time.sleep(0.2)
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=press, daemon=True).start()
{call}
"""


@pytest.mark.parametrize(
    ("call", "presses"),
    [
        ("ngramkit.build(texts=endless, output='m')", 1),
        ("model.evaluate(texts=endless)", 1),
        ("model.generate(length=10**12)", 1),
        ("model.generate_batch('', samples=10**12)", 1),
        pytest.param(
            "os.mkfifo('pipe'); model.evaluate('pipe')",
            50,
            marks=pytest.mark.skipif(sys.platform == "win32", reason="it needs a FIFO"),
        ),
    ],
)
def test_ctrl_c(model: Model, tmp_path: Path, call: str, presses: int) -> None:
    (tmp_path / "m").write_bytes(before := Path(model).read_bytes())
    script = INTERRUPTED.format(call=call, presses=presses)
    line = [sys.executable, "-c", script, str(Path(model))]
    ended = subprocess.run(
        line, cwd=tmp_path, capture_output=True, timeout=60, check=False
    )
    status_control_c_exit = 0xC000013A
    is_windows = sys.platform == "win32"
    assert ended.returncode == (status_control_c_exit if is_windows else -signal.SIGINT)
    assert b"KeyboardInterrupt" in ended.stderr
    assert [file.read_bytes() for file in tmp_path.iterdir() if file.is_file()] == [
        before
    ]


REFUSED = """
import resource, sys, ngramkit
model = ngramkit.Model(sys.argv[1])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (150 << 20),) * 2)
try:
    model.generate(allow_copies=True, {options})
except MemoryError:
    print(model.generate("The")[:3])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(
    "options",
    ["length=10**10", "samples=10**10, threads=1", "samples=10**10, length=2000"],
)
def test_refused_memory_is_a_memory_error(model, options):
    line = [sys.executable, "-c", REFUSED.format(options=options), str(Path(model))]
    ended = subprocess.run(line, capture_output=True, timeout=120, check=False)
    assert (ended.returncode, ended.stdout) == (0, b"The\n"), ended.stderr
