"""ngramkit.ctc has pyctcdecode's calls. The search itself is tested in ngram-decode."""

import json
import math
import pickle
from array import array
from pathlib import Path
from string import ascii_uppercase

import ngramkit
import pytest
from ngramkit import kenlm
from ngramkit.ctc import BeamSearchDecoderCTC, build_ctcdecoder

LABELS = ["<pad>", "<unk>", "|", *ascii_uppercase]
CORPUS = ["the cat sat", "the cat ran", "the dog sat", "a cat sat on the mat"]


def clip(*frames: str) -> list[list[float]]:
    """Logits in which each frame has the labels given, the first a little likelier."""
    return [
        [-0.5 * frame.index(label) if label in frame else -20.0 for label in LABELS]
        for frame in frames
    ]


THE_KAT = clip(*"THE|", "KC", *"AT")


@pytest.fixture(scope="module")
def cats(tmp_path_factory: pytest.TempPathFactory) -> ngramkit.Model:
    path = tmp_path_factory.mktemp("ctc") / "cats.ngm"
    return ngramkit.build(texts=CORPUS, output=path, order=3, tokens="space")


def test_any_kind_of_model_decodes(cats: ngramkit.Model, tmp_path: Path) -> None:
    cats.export(tmp_path / "cats.arpa")
    mixture = ngramkit.Mixture([cats, ngramkit.Model(tmp_path / "cats.arpa")])
    with pytest.raises(TypeError, match="a Mixture has no file"):
        build_ctcdecoder(LABELS, mixture).save_to_dir(tmp_path / "saved")
    for model in cats, Path(cats), str(tmp_path / "cats.arpa"), mixture:
        assert build_ctcdecoder(LABELS, model).decode(THE_KAT) == "THE CAT"
    assert build_ctcdecoder(LABELS).decode(THE_KAT) == "THE KAT"
    assert build_ctcdecoder(LABELS).decode(THE_KAT, hotwords=["cat"]) == "THE CAT"
    assert build_ctcdecoder(LABELS).decode([]) == ""


def test_beams_have_states_frames_and_scores(cats: ngramkit.Model) -> None:
    decoder = build_ctcdecoder(LABELS, cats, alpha=0.7, beta=2)
    beams = decoder.decode_beams(clip(*"THE|", "MC", *"AT"))
    assert [beam[0] for beam in beams] == ["THE MAT", "THE CAT"]
    _, state, frames, acoustic, combined = beams[1]
    assert frames == [("THE", (0, 3)), ("CAT", (4, 7))]
    assert acoustic == pytest.approx(-math.log(1 + math.exp(0.5)), abs=1e-5)
    model = kenlm.Model(cats)
    added = 0.7 * math.log(10) * model.score("the cat") + 2 * 2
    assert combined == pytest.approx(acoustic + added)

    assert state is not None
    ran, end = [row[0] for row in model.full_scores("the cat ran")][2:]
    assert model.BaseScore(state, "ran", kenlm.State()) == pytest.approx(ran)
    following = decoder.decode_beams(clip(*"RAN"), lm_start_state=state)[0]
    added = 0.7 * math.log(10) * (ran + end) + 2
    assert following[4] == pytest.approx(following[3] + added)


def test_a_batch_is_its_clips(cats: ngramkit.Model) -> None:
    decoder = build_ctcdecoder(LABELS, cats)
    said = [line.upper() for line in CORPUS * 5]
    clips = [clip(*line.replace(" ", "|")) for line in said]
    assert decoder.decode_batch(None, iter(clips), threads=3) == said
    each = [[(b[0], *b[2:]) for b in decoder.decode_beams(one)] for one in clips]
    assert decoder.decode_beams_batch(None, clips) == each
    with pytest.raises(ValueError, match="clip 1: frame 0 .* NaN"):
        decoder.decode_batch(None, [THE_KAT, [[math.nan] * len(LABELS)]])


def test_buffers_are_logits(cats: ngramkit.Model) -> None:
    decoder = build_ctcdecoder(LABELS, cats)
    values = memoryview(array("d", [value for row in THE_KAT for value in row]))
    matrix = values.cast("B").cast("d", (len(THE_KAT), len(LABELS)))
    assert decoder.decode_beams(matrix) == decoder.decode_beams(THE_KAT)


def test_numpy_arrays_are_logits(cats: ngramkit.Model) -> None:
    numpy = pytest.importorskip("numpy")
    decoder = build_ctcdecoder(numpy.array(LABELS), cats, alpha=numpy.float32(0.5))
    expected = decoder.decode_beams(THE_KAT)
    for dtype in "f2", "f4", "f8", ">f4":
        for order in "CF":
            logits = numpy.array(THE_KAT, dtype, order=order)
            assert decoder.decode_beams(logits) == expected
    assert decoder.decode(numpy.zeros((0, len(LABELS)))) == ""
    assert decoder.decode_batch(None, numpy.array([THE_KAT] * 2)) == ["THE CAT"] * 2
    with pytest.raises(ValueError, match=r"shape \(1, 7, 29\).*logits\[0\]"):
        decoder.decode(numpy.array([THE_KAT]))


def test_mistakes_are_named(cats: ngramkit.Model) -> None:
    decoder = build_ctcdecoder(LABELS, cats)
    for logits, message in [
        ([THE_KAT], "decode_batch takes several"),
        (THE_KAT[0], "not rows of numbers"),
        ([[0.0] * 3], r"must have shape \(frames, 29\)"),
        ([[0.0] * 29, [0.0]], r"rows of \[1, 29\]"),
    ]:
        with pytest.raises(ValueError, match=message):
            decoder.decode(logits)
    with pytest.raises(ValueError, match="beam_width"):
        decoder.decode(THE_KAT, beam_width=-1)
    with pytest.raises(TypeError, match="order of the columns"):
        build_ctcdecoder({"a": 1, "<pad>": 0})
    with pytest.warns(UserWarning, match="cannot spell the hotword"):
        decoder.decode(THE_KAT, hotwords="R2D2")
    with pytest.warns(UserWarning, match="cannot spell 100%"):
        build_ctcdecoder(["", " ", "я"], cats)


def test_tuning_sets_the_weights(cats: ngramkit.Model) -> None:
    decoder = build_ctcdecoder(LABELS, cats)
    decoder.reset_params(alpha=0)
    assert decoder.decode(THE_KAT, beam_prune_logp=-20) == "THE KAT"
    tuned = decoder.tune([THE_KAT], ["the cat"], beam_prune_logp=-20)
    assert (tuned.word_error_rate, tuned.words) == (0, 2)
    assert decoder.decode(THE_KAT, beam_prune_logp=-20) == "THE CAT"


@pytest.mark.parametrize("lexicon", [False, True])
@pytest.mark.parametrize("has_model", [False, True])
def test_a_decoder_is_saved_and_pickled_whole(
    cats: ngramkit.Model, tmp_path: Path, has_model: bool, lexicon: bool
) -> None:
    model = cats if has_model else None
    decoder = build_ctcdecoder(LABELS, model, ["the", "mat"], 0.9, lexicon=lexicon)
    logits = clip(*"THE|", "KCM", *"AT")
    decoder.save_to_dir(tmp_path)
    loaded = BeamSearchDecoderCTC.load_from_dir(tmp_path)
    loaded.save_to_dir(tmp_path)
    again = BeamSearchDecoderCTC.load_from_dir(tmp_path)
    expected = decoder.decode_beams(logits)
    assert (len(expected) == 1) == (lexicon or has_model)
    for other in loaded, again, pickle.loads(pickle.dumps(decoder)):
        assert other.decode_beams(logits) == expected


def test_a_rebuilt_model_is_not_saved_in_place_of_the_old(tmp_path: Path) -> None:
    path = tmp_path / "m.ngm"
    decoder = build_ctcdecoder(LABELS, ngramkit.build(texts=CORPUS, output=path))
    ngramkit.build(texts=CORPUS[:2], output=path)
    with pytest.raises(ValueError, match="was rebuilt"):
        decoder.save_to_dir(tmp_path / "saved")


def test_the_saved_folder_is_pyctcdecodes(cats: ngramkit.Model, tmp_path: Path) -> None:
    build_ctcdecoder(LABELS, cats).save_to_dir(tmp_path)
    folder = tmp_path / "language_model"
    assert json.loads((tmp_path / "alphabet.json").read_text()) == {
        "labels": ["", "⁇", " ", *ascii_uppercase],
        "is_bpe": False,
    }
    assert json.loads((folder / "attrs.json").read_text()) == {
        "alpha": 0.5,
        "beta": 1.5,
        "unk_score_offset": -10,
        "score_boundary": True,
    }
    words = sorted(set(" ".join(CORPUS).split()))
    assert (folder / "unigrams.txt").read_text().splitlines() == words
    assert (folder / "cats.ngm.bin").read_bytes() == Path(cats).read_bytes()

    (folder / "unigrams.txt").write_bytes("\r\n\r\n".join(words).encode("utf-8-sig"))
    assert BeamSearchDecoderCTC.load_from_dir(tmp_path).decode(THE_KAT) == "THE CAT"
    folder.rename(tmp_path / "renamed")
    with pytest.raises(ValueError, match="a folder language_model"):
        BeamSearchDecoderCTC.load_from_dir(tmp_path)


@pytest.mark.parametrize("lexicon", [["the"], "lexicon.txt", Path("lexicon.txt")])
def test_words_given_as_the_lexicon_are_not_ignored(
    cats: ngramkit.Model, lexicon: object
) -> None:
    with pytest.raises(TypeError, match="unigrams"):
        build_ctcdecoder(LABELS, cats, lexicon=lexicon)  # type: ignore[arg-type]
