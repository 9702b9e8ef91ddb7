"""What the tests share: a small model, the commands and the real corpora."""

import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import ngramkit
import pytest


@pytest.fixture(scope="session")
def sample() -> Path:
    return Path(__file__).parents[3] / "corpora" / "sample.txt"


@pytest.fixture(scope="session")
def model(sample: Path, tmp_path_factory: pytest.TempPathFactory) -> ngramkit.Model:
    return ngramkit.build(sample, tmp_path_factory.mktemp("model") / "s.ngm", order=3)


@pytest.fixture(scope="session")
def corpora() -> Path:
    folder = os.environ.get("NGRAMKIT_CORPORA")
    if not folder:
        pytest.skip("set NGRAMKIT_CORPORA to the folder of corpora")
    return Path(folder)


@pytest.fixture(scope="session")
def command() -> Callable[..., list[str]]:
    """Run a command with keywords as its options, and return the lines it prints."""
    if not all(map(shutil.which, ["ngram-build", "ngram-gen", "ngram-query"])):
        pytest.skip("put ngram-build, ngram-gen and ngram-query on PATH")

    def run(*arguments: str | os.PathLike[str], **options: object) -> list[str]:
        line = list(arguments)
        for name, value in options.items():
            flag = "-n" if name == "n" else "--" + name.replace("_", "-")
            values = value if isinstance(value, list) else [value]
            line += [flag] if value is True else [flag, ",".join(map(str, values))]
        return subprocess.check_output(line, encoding="utf-8").splitlines()

    return run
