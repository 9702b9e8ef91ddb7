"""Model.filter and Model.copied_each."""

import json
from pathlib import Path

import ngramkit
import pytest

TEXTS = ["zxq vbn qwe", "the cat sat", "", "the dog sat"]


@pytest.fixture
def crawl(tmp_path: Path) -> Path:
    path = tmp_path / "crawl.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in TEXTS))
    return path


def texts(path: Path) -> list[str]:
    return [json.loads(line)["text"] for line in path.read_text().splitlines()]


@pytest.mark.parametrize("keep", ["33%", 0.33])
def test_the_likeliest_rows_are_kept(crawl: Path, keep: str | float) -> None:
    model = ngramkit.build(texts=["the cat sat", "the cat ran"], order=2)
    kept = crawl.with_name("kept.jsonl")
    rest = crawl.with_name("rest.jsonl")
    summary = model.filter(crawl, kept, keep=keep, add="p", rejected=rest)
    perplexity = pytest.approx(model.perplexity("the cat sat"))
    assert json.loads(kept.read_text()) == {"text": "the cat sat", "p": perplexity}
    assert texts(rest) == ["zxq vbn qwe", "", "the dog sat"]
    assert (summary["rows"], summary["kept"], summary["empty"]) == (4, 1, 1)
    assert summary["percentiles"][1] == perplexity


def test_the_other_measures(crawl: Path) -> None:
    dogs = ngramkit.build(texts=["the dog sat"], order=2)
    cats = ngramkit.build(texts=["the cat sat", "zxq vbn qwe"], order=2)
    kept = crawl.with_name("kept.jsonl")
    for against in (cats, Path(cats)):
        dogs.filter(crawl, kept, against=against, max=0)
        assert texts(kept) == ["the dog sat"]
    cats.filter(crawl, kept, copied=2, max=0)
    assert texts(kept) == ["the dog sat"]
    assert [row["share"] for row in cats.copied_each(crawl)] == [1, 1, None, 0]


def test_a_wrong_call_names_the_keyword(model: ngramkit.Model, crawl: Path) -> None:
    with pytest.raises(ValueError, match="keep"):
        model.filter(crawl, crawl.with_name("kept.jsonl"), keep=30)
    with pytest.raises(ValueError, match="is an input"):
        model.filter(crawl, crawl, max=1)
    assert texts(crawl) == TEXTS
