"""Arguments are read as Python users expect, and faults raise ordinary exceptions."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest
from ngramkit import AtMost, Model, ModelError, build


def test_a_bare_string_is_one_item(model: Model, tmp_path: Path) -> None:
    assert build(texts="one two", output=tmp_path / "m").count("one two") == 1
    assert model.generate_batch("The", seed=1) == [model.generate("The", seed=1)]
    assert model.score_batch(b"of the") == [model.score("of the")]
    assert model.score_batch([]) == []
    assert model.generate_batch([]) == []


def test_texts_are_read_on_the_calling_thread(tmp_path: Path) -> None:
    rows = "with recursive n(i) as (select 1 union select i + 1 from n where i < 50000)"
    with closing(sqlite3.connect(":memory:")) as database:
        cursor = database.execute(f"{rows} select 'row ' || i from n")
        built = build(texts=(row[0] for row in cursor), output=tmp_path / "m")
    assert built.count("row") == 50000


@pytest.mark.parametrize("good", [0, 1, 100_000])
def test_an_iterables_exception_is_itself(
    model: Model, tmp_path: Path, good: int
) -> None:
    failure = LookupError("mine")

    def texts() -> Iterator[str]:
        yield from ["some text"] * good
        raise failure

    calls: list[Callable[[], object]] = [
        lambda: build(texts=texts(), output=tmp_path / "m"),
        lambda: model.evaluate(texts=texts()),
        lambda: model.score_batch(texts()),
    ]
    for call in calls:
        with pytest.raises(LookupError) as caught:
            call()
        assert caught.value is failure
    assert not list(tmp_path.iterdir())


def test_tables_merging_and_pruning(tmp_path: Path) -> None:
    table = tmp_path / "t.csv"
    table.write_text("label,body\n1,good film\n0,bad film\n")
    part = build(table, tmp_path / "a", field="body", where={"label": 1})
    assert (part.count("good"), part.count("bad")) == (1, 0)
    whole = build([part], tmp_path / "b", texts=["good day"], prune=[0, 1])
    assert (whole.count("good"), whole.count("good day")) == (2, AtMost(1))
    with pytest.raises(ValueError, match="<=1"):
        bool(whole.count("good day"))


def test_a_shortened_token_is_reported(tmp_path: Path) -> None:
    with pytest.warns(UserWarning, match="cut to that length: 1"):
        build(texts="a" * 100_000, output=tmp_path / "m", tokens="space")


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"texts": None}, TypeError, "texts="),
        ({"texts": ["a", None]}, TypeError, "index 1: .* not NoneType"),
        ({"texts": ["a"] * 50_000 + [0.5]}, TypeError, "index 50000: .* not float"),
        ({"inputs": [["I", "am"]], "texts": None}, TypeError, "tokens as texts="),
        ({"texts": [{"text": "a"}]}, TypeError, "not dict"),
        ({"texts": [[1, 2]]}, TypeError, "tokenizer="),
        ({"texts": Path("a.txt")}, TypeError, "Path"),
        ({"texts": [b"\xff"]}, UnicodeDecodeError, "utf-8"),
        ({"texts": ["\ud800"]}, UnicodeEncodeError, "surrogates"),
        ({"texts": []}, ValueError, "empty"),
        ({"inputs": "missing.txt"}, FileNotFoundError, "missing.txt"),
        ({"output": "missing/m"}, FileNotFoundError, "missing"),
        ({"order": 33}, ValueError, "1 to 32"),
        ({"order": "3"}, TypeError, "order"),
        ({"oder": 3}, TypeError, "oder"),
        ({"max_vocab": -1}, ValueError, "max_vocab"),
        ({"threads": 0}, ValueError, "threads"),
        ({"tokens": "bpe"}, ValueError, "prose"),
        ({"where": {"a": None}}, TypeError, "a str or a number"),
        ({"remove": "("}, ValueError, "remove"),
        ({"memory": 1 << 20}, MemoryError, "too little"),
    ],
)
def test_faults_of_a_build(
    tmp_path: Path,
    monkeypatch: pytest.MonkeyPatch,
    options: dict[str, Any],
    kind: type[Exception],
    message: str,
) -> None:
    monkeypatch.chdir(tmp_path)
    options = {"texts": ["a b"], "output": "m", **options}
    with pytest.raises(kind, match=message):
        build(**options)
    assert not list(tmp_path.iterdir())


def test_faults_of_a_model(model: Model, sample: Path, tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError, match="missing"):
        Model(tmp_path / "missing")
    with pytest.raises(OSError, match="sample.txt"):
        Model(sample)
    with pytest.raises(ValueError, match="order"):
        model.count("one two three four")
    with pytest.raises(ValueError, match="zyzzyva"):
        model.generate(include="zyzzyva")
    with pytest.raises(FileNotFoundError, match="texts="):
        model.copied("Some text, and no path.")

    model.verify()
    damaged = bytearray(Path(model).read_bytes())
    damaged[len(damaged) // 2] ^= 1
    (tmp_path / "damaged").write_bytes(damaged)
    with pytest.raises(ModelError, match="damaged"):
        Model(tmp_path / "damaged").verify()


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"temperature": "hot"}, TypeError, "temperature"),
        ({"top_k": -1}, ValueError, "top_k"),
        ({"top_p": 2}, ValueError, "`top_p`"),
        ({"smoothing": "none of them"}, ValueError, "kneser-ney"),
        ({"order": 0}, ValueError, "order"),
        ({"lenght": 3}, TypeError, "lenght"),
        ({"avoid": "@missing.txt"}, FileNotFoundError, "missing.txt"),
    ],
)
def test_faults_of_generation(model, options, kind, message):
    with pytest.raises(kind, match=message):
        model.generate(seed=1, **options)


def test_a_whole_book_given_as_a_path_gets_a_short_error(sample):
    with pytest.raises(OSError, match="texts=") as caught:
        build(sample.read_text("utf-8"))
    assert len(str(caught.value)) < 500


def test_a_corpus_too_small_for_new_text_gives_a_warning():
    with pytest.warns(UserWarning, match="cop"):
        sample = build(texts="One lone sentence.").sample()
    assert (sample["text"], sample["is_copy"]) == ("One lone sentence.", True)


def test_errors_name_the_call_and_the_text(model: Model, tmp_path: Path) -> None:
    model.export(tmp_path / "m.arpa")
    with pytest.raises(ValueError, match="vocabulary.? needs counts"):
        Model(tmp_path / "m.arpa").vocabulary()
    texts: list[Any] = ["a", "b", None]
    with pytest.raises(TypeError, match="index 2"):
        model.score_batch(texts)


def test_a_skipped_line_keeps_its_row(model: Model, tmp_path: Path) -> None:
    (tmp_path / "a.txt").write_bytes(b"The river\n\xff\nrose\n")
    with pytest.warns(UserWarning, match="skip_bad"):
        first, skipped, last = model.evaluate_each(tmp_path / "a.txt", skip_bad=True)
    place = {"text": "", "file": first["file"], "line": 2}
    assert skipped == {**dict.fromkeys(first), **place}
    assert last["text"] == "rose"
