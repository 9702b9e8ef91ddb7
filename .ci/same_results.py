"""Checks that other systems make the same models, samples and scores as this one.

    same_results.py SCRATCH COMMANDS SYSTEM=COMMANDS...

COMMANDS is a folder with the three commands, and SYSTEM is one that `emulate` knows.
"""

import itertools
import math
import random
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Each job is named for the file that it makes, and may use those before it.
EXACT = {
    "prose.ngm": "build ../in/prose --order 4",
    "chars.ngm": "build ../in/sample.txt --tokens chars --order 7",
    "words.ngm": "build ../in/prose --tokens words --lowercase --max-vocab 900",
    "pieces.ngm": "build ../in/prose --tokenizer ../in/unigram.model --order 3",
    "bytes.ngm": "build ../in/sample.txt --tokenizer ../in/byte-level.json",
    "zipf.ngm": "build ../in/zipf.txt --tokens space --memory 28M",
    "pruned.ngm": "build zipf.ngm --order 3 --prune 0,1",
    "merged.ngm": "build prose.ngm ../in/sample.txt",
    "stored.ngm": "build ../in/model.arpa",
    "small.ngm": "build prose.ngm --quantize 6 --max-ngrams 20000",
    "mixed.ngm": "build small.ngm ../in/sample.txt --mix auto --held-out ../in/held.txt",
    "new.txt": "gen prose.ngm -n 300 --seed 1",
    "plain.txt": "gen zipf.ngm -n 5000 --seed 2 --allow-copies",
    "large.txt": "gen zipf.ngm -n 300 --seed 3",
    "chars.txt": "gen chars.ngm -n 100 --seed 4",
    "pieces.txt": "gen pieces.ngm -n 100 --seed 5",
    "phrase.txt": "gen prose.ngm -n 30 --seed 6 --include model --max-chars 140",
    "warm.txt": "gen prose.ngm -n 200 --seed 7 --temperature 1.3",
    "top-k.txt": "gen prose.ngm -n 100 --seed 8 --smoothing kneser-ney --top-k 40",
    "top-p.txt": "gen merged.ngm -n 50 --seed 9 --smoothing kneser-ney "
    "--temperature 0.7 --top-p 0.9",
    "stored.txt": "gen small.ngm -n 20 --seed 10 --temperature 0.8 --top-p 0.95",
    "kenlm.txt": "gen ../in/trie.binary -n 50 --seed 11",
    "blend.txt": "gen prose.ngm -n 10 --seed 12 --with mixed.ngm=0.3",
    "counts.txt": "query export pruned.ngm --counts",
    "found.txt": "query find prose.ngm 'the * of'",
    "copied.txt": "query copied prose.ngm ../in/held.txt --run 3",
}

# Logarithms come from the system's C library, so a number may differ in its last bits.
CLOSE = {
    "samples.json": "gen prose.ngm -n 50 --seed 13 --json --explain",
    "counts.json": "query score prose.ngm ../in/held.txt --each --json",
    "large.json": "query score zipf.ngm ../in/zipf.txt --json",
    "stored.json": "query score mixed.ngm ../in/held.txt --each --json",
    "kenlm.json": "query score ../in/probing.binary ../in/text.txt --each --json",
    "next.json": "query next prose.ngm 'of the' --smoothing kneser-ney --all --json",
}
TOLERANCE = 1e-12
NUMBER = re.compile(rb"(-?\d+\.\d+(?:e[-+]?\d+)?)")


def write_inputs(folder: Path) -> None:
    shutil.copytree(
        ROOT / "docs", folder / "prose", ignore=lambda *_: ["tutorial.ipynb"]
    )
    shutil.copy(ROOT / "README.md", folder / "held.txt")
    shutil.copy(ROOT / "corpora/sample.txt", folder)
    for data in ["ngram-backoff/tests/models", "ngram-subword/tests/subwords/data"]:
        shutil.copytree(ROOT / "crates" / data, folder, dirs_exist_ok=True)
    # Enough words for a build to spill, and for the readers to use their caches.
    draw = random.Random(1)
    words = (f"w{int(30_000 ** draw.random())}" for _ in itertools.count())
    lines = (itertools.islice(words, draw.randint(1, 40)) for _ in range(25_000))
    (folder / "zipf.txt").write_text("".join(" ".join(line) + "\n" for line in lines))


def run_jobs(folder: Path, system: str, commands: Path) -> None:
    folder.mkdir()
    emulator = [] if system == "native" else [str(ROOT / ".ci/emulate"), system]
    extension = ".exe" if system == "windows" else ""
    for name, job in (EXACT | CLOSE).items():
        tool, *arguments = shlex.split(job)
        command = [*emulator, str(commands / f"ngram-{tool}{extension}"), *arguments]
        if tool == "build":
            command += ["-o", name]
        ran = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        if ran.returncode != 0:
            message = ran.stderr.decode(errors="replace")
            sys.exit(f"{system}: ngram-{job}: status {ran.returncode}\n{message}")
        if tool != "build":
            (folder / name).write_bytes(ran.stdout)
        if (folder / name).stat().st_size == 0:
            sys.exit(f"{system}: ngram-{job}: no output")


def is_close(one: bytes, other: bytes) -> bool:
    """Whether two texts are the same but for the last digits of their numbers."""
    parts = NUMBER.split(one)
    other_parts = NUMBER.split(other)
    return parts[::2] == other_parts[::2] and all(
        math.isclose(float(a), float(b), rel_tol=TOLERANCE)
        for a, b in zip(parts[1::2], other_parts[1::2], strict=True)
    )


def agrees(folder: Path, native: Path) -> bool:
    identical = 0
    is_sound = True
    for name, job in (EXACT | CLOSE).items():
        found = (folder / name).read_bytes()
        expected = (native / name).read_bytes()
        if found == expected:
            identical += 1
        elif name in EXACT or not is_close(found, expected):
            print(f"error: {folder / name} differs from {native / name}: ngram-{job}")
            is_sound = False
    print(
        f"{folder.name}: {identical} of {len(EXACT | CLOSE)} results have the same bytes"
    )
    return is_sound


def main() -> None:
    scratch = Path(sys.argv[1])
    others = dict(argument.split("=", 1) for argument in sys.argv[3:])
    shutil.rmtree(scratch, ignore_errors=True)
    write_inputs(scratch / "in")
    with ThreadPoolExecutor() as threads:
        runs = [
            threads.submit(run_jobs, scratch / system, system, Path(commands).resolve())
            for system, commands in ({"native": sys.argv[2]} | others).items()
        ]
    for run in runs:
        run.result()
    verdicts = [agrees(scratch / system, scratch / "native") for system in others]
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
