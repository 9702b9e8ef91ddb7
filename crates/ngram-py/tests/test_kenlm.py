"""The calls of the kenlm module have its meanings."""

from itertools import product
from pathlib import Path

import ngramkit
import pytest
from ngramkit import Model


def test_scores_agree_with_kenlm(corpora: Path, tmp_path: Path) -> None:
    kenlm = pytest.importorskip("kenlm")
    train, arpa = corpora / "reuters.train.txt", tmp_path / "m.arpa"
    ours = ngramkit.build(train, tmp_path / "m.ngm", order=4, tokens="space")
    ours.export(arpa)
    theirs = kenlm.Model(str(arpa))
    assert (ours.order, type(ours.path)) == (theirs.order, type(theirs.path))

    lines = (corpora / "reuters.test.txt").read_text("utf-8").splitlines()
    for line, bos, eos in product([*lines, "", " \n"], [True, False], [True, False]):
        rows = ours.full_scores(line, bos, eos), theirs.full_scores(line, bos, eos)
        for own, other in zip(*rows, strict=True):
            assert abs(own[0] - other[0]) < 1e-4
            assert own[1:] == other[1:]
    for line in lines:
        assert ours.score(line) == pytest.approx(theirs.score(line), rel=1e-5)
        assert ours.perplexity(line) == pytest.approx(theirs.perplexity(line), rel=1e-4)
        assert all((word in ours) == (word in theirs) for word in line.split())


@pytest.mark.parametrize(("bos", "eos"), list(product([True, False], repeat=2)))
def test_the_forms_of_score_agree(model: Model, bos: bool, eos: bool) -> None:
    lines = model.generate_batch("", samples=2000, seed=1)
    lines += ["", "zyzzyva é", " ".join(lines)]
    scores = [model.score(line, bos=bos, eos=eos) for line in lines]
    assert model.score_batch(iter(lines), bos, eos) == scores
    assert model.score_batch([line.encode() for line in lines], bos, eos) == scores
    sums = [sum(row[0] for row in model.full_scores(x, bos, eos)) for x in lines]
    assert sums == pytest.approx(scores)


def test_kenlms_habits(model: Model) -> None:
    again = ngramkit.LanguageModel(model.path)
    assert again.score(b"the", 0, 1) == model.score("the", False, True)  # type: ignore[arg-type]
    assert b"the" in again
    assert "zyzzyva" not in again
    assert next(again.full_scores("zyzzyva"))[1:] == (1, True)
    assert model.score("of the", order=1) != model.score("of the")
