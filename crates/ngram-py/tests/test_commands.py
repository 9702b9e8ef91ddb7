"""Python and the commands give the same bytes, text and figures."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ngramkit
import pytest
from ngramkit import Model

Command = Callable[..., list[str]]
Options = dict[str, Any]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"order": 2, "tokens": "words", "lowercase": True, "unit": "document"},
        {"prune": [0, 1], "max_vocab": 200, "memory": "128M", "threads": 1},
        {"remove": "[aeiou]", "containing": "th"},
    ],
)
def test_build(
    command: Command, sample: Path, tmp_path: Path, options: Options
) -> None:
    command("ngram-build", sample, output=tmp_path / "command", **options)
    ngramkit.build(sample, tmp_path / "path", **options)
    ngramkit.build(texts=sample.read_text("utf-8"), output=tmp_path / "text", **options)
    assert len({file.read_bytes() for file in tmp_path.iterdir()}) == 1


@pytest.mark.parametrize("prompt", ["", "The"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"length": 30, "order": 2},
        {"min_length": 5, "max_length": 9, "max_copy": 2},
        {"max_chars": 60, "include": "and"},
        {"balanced": True},
        {"allow_copies": True},
        {"avoid": "river", "ends_with": "ferry"},
        {"smoothing": "kneser-ney", "temperature": 0.7, "top_k": 40, "top_p": 0.9},
        {"smoothing": "mix", "weights": [0, 1, 2, 3]},
    ],
)
def test_generate(
    command: Command, model: Model, prompt: str, options: Options
) -> None:
    options = {**options, "seed": 45}
    lines = command("ngram-gen", model, prompt, samples=20, **options)
    assert model.generate(prompt, **options) == lines[0]
    assert model.generate_batch(prompt, samples=20, **options) == lines
    assert model.generate_batch([prompt] * 20, threads=1, **options) == lines

    options["explain"] = True
    (line,) = command("ngram-gen", model, prompt, json=True, **options)
    assert model.sample(prompt, **options) == json.loads(line)
    assert model.sample_batch([prompt], **options) == [json.loads(line)]


def test_queries(command: Command, model: Model, tmp_path: Path) -> None:
    def query(name: str, *arguments: object, **options: object) -> list[Any]:
        lines = command("ngram-query", name, model, *arguments, json=True, **options)
        return [json.loads(line) for line in lines]

    text = tmp_path / "text.txt"
    text.write_text(model.generate(seed=1, length=99) + " A zyzzyva sang.", "utf-8")
    assert query("info") == [model.info()]
    assert query("count", "The", start=True)[0]["count"] == model.count(
        "The", start=True
    )
    assert query("next", "the") == [model.next("the")]
    assert query("next", start=True, all=True) == [model.next(start=True, all=True)]
    assert query("top") == [model.top()]
    assert query("top", order=2, n=3) == [model.top(order=2, n=3)]
    assert query("top", order=2, by="pmi", min_count=3, no_punctuation=True) == [
        model.top(order=2, by="pmi", min_count=3, no_punctuation=True)
    ]
    assert query("find", "the * of") == [model.find("the * of")]
    assert query("next", "the", prefix="r") == [model.next("the", prefix="r")]
    assert query("table", "of", "the") == [model.table(["of", "the"])]
    assert query("score", text, per="sentence") == model.evaluate_each(
        text, per="sentence"
    )
    assert query("score", text, order=2) == [model.evaluate(text, order=2)]
    assert query("score", text) == [model.evaluate(texts=text.read_text("utf-8"))]
    assert query("score", text, each=True) == model.evaluate_each(str(text))
    assert query("score", text, explain=True) == model.explain([text])
    assert query("tune", text) == [model.tune(text)]
    assert query("copied", text, run=2) == [model.copied(text, run=2)]


@pytest.mark.parametrize("table", ["arpa", "counts", "vocabulary"])
def test_export(command: Command, model: Model, tmp_path: Path, table: Any) -> None:
    model.export(tmp_path / "out", format=table)
    lines = (tmp_path / "out").read_text("utf-8").splitlines()
    assert lines == command("ngram-query", "export", model, f"--{table}")


@pytest.mark.parametrize(
    "options",
    [
        {"mix": [0.7, 0.3], "quantize": 8},
        {"mix": "auto", "held_out": Path(__file__)},
        {"mix": [1, 1], "max_ngrams": 2000},
        {"mix": [1, 1], "max_size": "30K"},
    ],
)
def test_mix(command, model, tmp_path, options):
    other = ngramkit.build(texts="The ferry sank.", output=tmp_path / "other", order=3)
    command("ngram-build", model, other, output=tmp_path / "command", **options)
    mixed = ngramkit.build([model, other], **options)
    assert Path(mixed).read_bytes() == (tmp_path / "command").read_bytes()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ngram-build --max-v", "--max-vocab"),
        ("ngram-gen --allow", "--allow-copies"),
        ("ngram-query sc", "score"),
        ("ngram-query score --expl", "--explain"),
        ("ngram-build --tokens ch", "chars"),
        ("ngram-gen --smoothing kn", "kneser-ney"),
        ("ngram-query top --by p", "pmi"),
        ("ngram-query filter --format pa", "parquet"),
    ],
)
@pytest.mark.skipif(os.name == "nt", reason="it needs bash")
def test_bash_completes_each_command(command, typed, offered):
    name, *_, before, word = [typed.split()[0], *typed.split()]
    script = command(name, completions="bash")
    script += [
        f"COMP_WORDS=({typed}); COMP_CWORD={typed.count(' ')}",
        f"$(complete -p {name} | sed 's/.*-F //') {word} {before}",
        'echo "${COMPREPLY[@]}"',
    ]
    answer = subprocess.check_output(["bash"], input="\n".join(script), text=True)
    assert answer.split() == [offered]


def test_zsh_completes_options_after_a_list_of_files(command):
    script = command("ngram-query", completions="zsh")
    lists = [line for line in script if line.startswith("'*:") and "_files" in line]
    assert lists and not any(line.startswith("'*::") for line in lists)
