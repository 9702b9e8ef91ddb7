"""No call answers from a file that is not what was written."""

import random
import shutil
from pathlib import Path

import pytest
from ngramkit import Model, ModelError, build

TEXT = "w1 w2 w3 w40 w500 w6000 w7 w1"
CALLS = {
    "score": lambda model: model.score(TEXT),
    "full_scores": lambda model: list(model.full_scores(TEXT)),
    "score_batch": lambda model: model.score_batch([TEXT, "w9 w8"]),
    "probability": lambda model: model.probability("w2", "w1"),
    "evaluate": lambda model: model.evaluate(texts=TEXT),
    "explain": lambda model: model.explain(texts=TEXT),
    "copied": lambda model: model.copied(texts=TEXT, run=2),
    "in": lambda model: [word in model for word in TEXT.split()],
    "count": lambda model: model.count("w1 w2"),
    "next": lambda model: model.next("w1"),
    "find": lambda model: model.find("w1 * w2"),
    "top": lambda model: model.top(),
    "table": lambda model: model.table(["w1", "w2"]),
    "vocabulary": lambda model: list(model.vocabulary()),
    "info": lambda model: model.info(),
    "generate": lambda model: model.generate(seed=1, samples=20),
    "sample": lambda model: model.sample("w1", seed=1, explain=True),
}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A model too large to be checked whole on opening."""
    choices = random.Random(1).choices
    words = [f"w{rank}" for rank in range(1, 8000)]
    weights = [1 / rank for rank in range(1, 8000)]
    tokens = choices(words, weights, k=1_400_000)
    lines = (" ".join(tokens[at : at + 20]) for at in range(0, len(tokens), 20))
    path = tmp_path_factory.mktemp("large") / "m.ngm"
    model = build(texts=lines, output=path, tokens="space")
    assert path.stat().st_size > 4 << 20
    return model


def answers(path):
    """Each call's result on a newly opened model, or None if it was refused."""

    def answer(call):
        try:
            return call(Model(path))
        except ModelError:
            return None

    return {name: answer(call) for name, call in CALLS.items()}


def test_flipped_bits_give_an_error_or_the_right_answer(large, tmp_path):
    expected = answers(large)
    sound = Path(large).read_bytes()
    rng = random.Random(1)
    outcomes = set()
    for _ in range(25):
        damaged = bytearray(sound)
        for _ in range(3):
            # Most reads are of the vocabulary and the low orders, which come first.
            damaged[int(len(sound) * rng.random() ** 2)] ^= 1 << rng.randrange(8)
        (tmp_path / "damaged").write_bytes(damaged)
        for name, found in answers(tmp_path / "damaged").items():
            assert found is None or found == expected[name], name
            outcomes.add(found is None)
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("change", ["copy", "truncate"])
def test_a_file_that_changes_while_open(large, model, tmp_path, name, change):
    live = Model(shutil.copy(large, tmp_path / "live"))
    expected = CALLS[name](large)
    if change == "copy":
        shutil.copyfile(model, live)
    else:
        Path(live).write_bytes(b"")
    try:
        found = CALLS[name](live)
    except ModelError as error:
        assert "while it was open" in str(error)
    else:
        assert found == expected
