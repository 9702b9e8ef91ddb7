"""ngramkit.kenlm has the calls of the kenlm module, and gives its values."""

import copy
import pickle
import subprocess
import sys
from itertools import product
from pathlib import Path
from typing import Any

import ngramkit
import pytest
from ngramkit import kenlm

ARPA = Path(__file__).parents[2] / "ngram-c" / "tests" / "small.arpa"


def walk(module: Any, model: Any, words: list[str]) -> list[tuple[Any, Any]]:
    """The score of each word after the start marker, and the state after it."""
    state = module.State()
    model.BeginSentenceWrite(state)
    steps = []
    for word in words:
        after = module.State()
        steps.append((model.BaseFullScore(state, word, after), after))
        state = after
    return steps


@pytest.mark.parametrize("kind", ["counts", "arpa"])
def test_values_are_kenlms(sample: Path, tmp_path: Path, kind: str) -> None:
    real = pytest.importorskip("kenlm")
    lines = sample.read_text("utf-8").splitlines()
    counts = ngramkit.build(
        texts=lines[::2], output=tmp_path / "m.ngm", order=3, tokens="space"
    )
    counts.export(tmp_path / "m.arpa")
    theirs = real.Model(str(tmp_path / "m.arpa"))
    ours = kenlm.Model(counts if kind == "counts" else tmp_path / "m.arpa")
    assert ours.order == theirs.order
    for line in [*lines, "<s> the", "of <s> <s> the </s> a <unk>", "a\vb\xa0c"]:
        words = [word.decode() for word in line.encode().split()] + ["</s>"]
        assert [word in ours for word in words] == [word in theirs for word in words]
        steps = zip(walk(kenlm, ours, words), walk(real, theirs, words), strict=True)
        for (own, _), (other, _) in steps:
            assert own.log_prob == pytest.approx(other.log_prob, abs=1e-4)
            assert (own.ngram_length, own.oov) == (other.ngram_length, other.oov)
        for markers in product([True, False], repeat=2):
            expected = theirs.score(line, *markers)
            assert ours.score(line, *markers) == pytest.approx(expected, rel=1e-5)
            rows = ours.full_scores(line, *markers), theirs.full_scores(line, *markers)
            for row, other in zip(*rows, strict=True):
                assert row == pytest.approx(other, abs=1e-4)
        assert ours.perplexity(line) == pytest.approx(theirs.perplexity(line), rel=1e-4)


def test_scores_are_the_files() -> None:
    model = kenlm.Model(ARPA, kenlm.Config())
    assert model.score("the cat") == -1.125
    assert model.score(b"\xff", bos=False, eos=False) == -2
    assert model.perplexity("the cat") == pytest.approx(10 ** (1.125 / 3))
    assert list(model.full_scores("the dog", eos=False)) == [
        (-0.25, 2, False),
        (-2.25, 1, True),
    ]
    known = [word in model for word in ["cat", "<s>", "</s>", "<unk>", ""]]
    assert known == [True, True, True, False, False]
    state = kenlm.State()
    assert model.BaseScore(state, "the", state) == -0.75
    assert repr(model.BaseFullScore(state, "cat", state)) == (
        "FullScoreReturn(-0.5, 2, False)"
    )


def test_states_that_agree_are_equal_and_hash_alike(model: ngramkit.Model) -> None:
    opened = kenlm.Model(model)
    one, other, third, unknown = (
        walk(kenlm, opened, text.split())[-1][1]
        for text in ["of the", "zyzzyva and of the", "the of", "of zyzzyva"]
    )
    assert one == other == copy.copy(one) == copy.deepcopy(one)
    assert len({one, other, third}) == 2
    assert one <= other <= one
    assert (one < third) != (one > third)
    assert unknown == kenlm.State()
    opened.NullContextWrite(one)
    assert one == kenlm.State() != other


def test_a_state_serves_only_its_own_model(model: ngramkit.Model) -> None:
    state = walk(kenlm, kenlm.Model(ARPA), ["the"])[0][1]
    assert kenlm.Model(ARPA).BaseScore(state, "cat", kenlm.State()) == -0.5
    with pytest.raises(ValueError, match="another model"):
        kenlm.Model(model).BaseScore(state, "cat", kenlm.State())


def test_kenlms_habits(tmp_path: Path) -> None:
    class Named(kenlm.LanguageModel):
        def __init__(self, name: str) -> None:
            super().__init__(ARPA.with_stem(name))

    model = pickle.loads(pickle.dumps(Named("small")))
    assert (model.path, model.score("the cat")) == (bytes(ARPA), -1.125)
    assert repr(model) == "<Model from b'small.arpa'>"
    with pytest.raises(OSError, match="missing"):
        kenlm.Model(tmp_path / "missing")


def test_install_makes_it_the_kenlm_module() -> None:
    program = (
        "import ngramkit; ngramkit.kenlm.install(); "
        "from kenlm import Model; assert Model is ngramkit.kenlm.Model"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
