"""Token lists, temporary models, signatures, and what a notebook draws."""

import gc
import inspect
import os
import pickle
from collections import Counter
from html.parser import HTMLParser
from itertools import pairwise
from pathlib import Path

import pytest
from ngramkit import Mixture, Model, build

SAM = [
    ["I", "am", "Sam"],
    ["Sam", "I", "am"],
    ["I", "do", "not", "like", "green", "eggs", "and", "ham"],
]


@pytest.fixture(scope="module")
def sam():
    return build(texts=SAM, order=2)


def test_the_textbooks_bigram_probabilities(sam):
    expected = {
        ("<s>", "I"): 2 / 3,
        ("<s>", "Sam"): 1 / 3,
        ("I", "am"): 2 / 3,
        ("Sam", "</s>"): 1 / 2,
        ("am", "Sam"): 1 / 2,
        ("I", "do"): 1 / 3,
    }
    for (before, word), probability in expected.items():
        for context in (before, [before]):
            found = sam.probability(word, context, smoothing="none")
            assert found == pytest.approx(probability)
    add_one = sam.probability("am", "I", smoothing="add-k", vocab_size=11)
    assert add_one == pytest.approx((2 + 1) / (3 + 11))


def test_vocabulary_and_ngrams_equal_plain_counting(sam):
    words = Counter(word for tokens in SAM for word in tokens)
    assert dict(sam.vocabulary()) == words
    assert next(sam.vocabulary()) == ("I", 3)
    padded = [["<s>", *tokens, "</s>"] for tokens in SAM]
    pairs = Counter(pair for row in padded for pair in pairwise(row))
    assert dict(sam.ngrams(2)) == pairs
    with pytest.raises(ValueError, match="order"):
        sam.ngrams(3)


def test_a_list_of_tokens_is_not_cut_again():
    model = build(texts=[["New York", "is", "big"], ("New York", "sleeps")])
    assert model.count(["New York"]) == 2
    assert model.count("New York") == 0
    assert model.score(["New York", "sleeps"]) > model.score("New York sleeps")
    assert model.score_batch([["New York", "sleeps"]]) == [
        model.score(["New York", "sleeps"])
    ]
    assert {row["token"] for row in model.next(["New York"])["next"]} == {
        "is",
        "sleeps",
    }
    assert model.evaluate(texts=[["New York", "sleeps"]])["unknown"] == 0


def test_tokenize_gives_what_is_scored(model):
    text = "It was late. We went home, at last."
    tokens = model.tokenize(text)
    assert tokens[:5] == ["It", "was", "late", ".", "We"]
    assert tokens == [
        step["token"] for step in model.explain(texts=text) if step["token"]
    ]
    assert model.perplexity(text) == pytest.approx(
        model.evaluate(texts=text)["perplexity"]
    )


def test_tokenize_spells_a_list_as_it_is_scored():
    texts = [["New York", "Didn't", "sleep"]]
    model = build(texts=texts, tokens="prose", lowercase=True)
    given = ["<s>", "NEW YORK", "", "Didn\u2019t", "</s>"]
    assert model.tokenize(given) == ["new york", "didn't"]
    assert model.count(given[1:-1]) == 1


def test_a_table_is_of_the_bigram_model_or_of_a_files_own_numbers(model, tmp_path):
    def of_the(source, **options):
        return source.table(["of", "the"], **options)["probabilities"][0][1]

    bigram = model.probability("the", "of", order=2)
    assert of_the(model, smoothing="kneser-ney") == bigram
    model.export(tmp_path / "m.arpa")
    arpa = Model(tmp_path / "m.arpa")
    assert of_the(arpa, probabilities=True) == arpa.probability("the", "of")


def test_samples_gives_a_list(model):
    texts = model.generate("The", samples=3, seed=1)
    assert texts == model.generate_batch("The", samples=3, seed=1)
    assert model.generate(["The"], seed=1) == texts[0]
    assert model.generate(samples=1, seed=1) == [model.generate(seed=1)]


def test_a_temporary_file_goes_with_its_model_and_a_pickle_outlives_it(tmp_path):
    model = build(texts="a b a", temp_dir=tmp_path)
    pickled = pickle.dumps(model)
    if hasattr(os, "fork"):
        if not (child := os.fork()):
            del model
            gc.collect()
            os._exit(0)
        os.waitpid(child, 0)
    assert Path(model).exists()
    del model
    gc.collect()
    assert not list(tmp_path.iterdir())
    assert pickle.loads(pickled).count("a") == 2

    with pytest.raises(ValueError, match="empty"):
        build(texts=[], temp_dir=tmp_path)
    assert not list(tmp_path.iterdir())


def test_every_keyword_that_help_shows_is_taken(model, sample, tmp_path):
    required = {
        "sentence": "the",
        "sentences": ["the"],
        "prompts": [""],
        "word": "the",
        "words": ["the"],
        "phrase": "the",
        "pattern": "the *",
        "text": "the",
        "inputs": sample,
        "output": tmp_path / "out",
        "order": 2,
        "keep": "50%",
    }
    calls = [getattr(model, name) for name in dir(Model) if not name.startswith("_")]
    for call in [*filter(callable, calls), build]:
        assert call.__doc__
        parameters = inspect.signature(call).parameters.values()
        assert all(one.kind is not one.VAR_KEYWORD for one in parameters), call
        given = {one.name: required.get(one.name, one.default) for one in parameters}
        (tmp_path / "out").unlink(missing_ok=True)
        call(**given)
        with pytest.raises(TypeError, match="no_such_keyword"):
            call(**given, no_such_keyword=1)


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags = set()
        self.text = ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_a_token_stays_text_in_every_drawing(tmp_path):
    token = '"><script>alert(1)</script>&amp;$x$'
    model = build(texts=[["a", token]], output=tmp_path / "&amp;.ngm", tokens="space")
    drawings = [
        model.next("a"),
        model.top(),
        model.find("a *"),
        model.table(["a", token]),
        model.table(["a", token], probabilities=True),
        model.copied(texts=f"a {token}", run=2),
        model.explain(texts=f"a {token}"),
        model.sample(explain=True, allow_copies=True),
    ]
    for drawing in drawings:
        page = Page(drawing._repr_html_())
        assert token in page.text
        assert "script" not in page.tags
        assert pickle.loads(pickle.dumps(drawing)) == drawing
    assert "&amp;.ngm" in Page(model._repr_html_()).text


def test_a_mixture_weighs_its_models(model, sam, tmp_path):
    model.export(tmp_path / "m.arpa")
    mixture = Mixture([tmp_path / "m.arpa", sam], [3, 1])
    parts = [part.probability("and", "eggs") for part in (model, sam)]
    mixed = mixture.probability("and", "eggs")
    assert mixed == pytest.approx(0.75 * parts[0] + 0.25 * parts[1], rel=1e-4)
    assert pickle.loads(pickle.dumps(mixture)).probability("and", "eggs") == mixed
    with pytest.raises(ValueError, match="counts"):
        mixture.count("and")
    info = mixture.info()
    assert (info["ngrams"], info["weights"]) == ([], [0.75, 0.25])
    assert info["models"][1] == sam.info()


def test_a_mixture_of_folded_and_cased_models_warns():
    parts = [build(texts=["The cat"], lowercase=folds) for folds in (True, False)]
    with pytest.warns(UserWarning, match="in lower case, and .* in both cases"):
        Mixture(parts)


def test_a_mixture_says_whose_tokens_it_takes(model, tmp_path):
    model.export(tmp_path / "m.arpa")
    with pytest.warns(UserWarning, match="m.arpa has none"):
        Mixture([tmp_path / "m.arpa", build(texts=["The cat"], tokens="wordpunct")])


def test_a_model_of_token_lists_leaves_a_typed_token_whole():
    model = build(texts=iter([["Mr", "n't", "(a)"], ["(a)"]]))
    assert (model.count("(a)"), model.count("Mr n't")) == (2, 1)
