"""Trains the small tokenizers in this folder, and records what their own libraries give.

Needs the packages sentencepiece, protobuf and tokenizers.
"""

import io
import json
import random
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path

import sentencepiece
from sentencepiece import sentencepiece_model_pb2
from tokenizers import (
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    trainers,
)

HERE = Path(__file__).resolve().parent
LINES = (HERE.parents[4] / "corpora/sample.txt").read_text().splitlines()
RULES = {
    "ﬁ": "fi",
    "e\u0301": "é",
    "\t": " ",
    "\xa0": " ",
    "\u200b": "",
    "½": "1 / 2",
    "qq": "Q",
}
ODD = [
    "",
    " ",
    "  ",
    "▁",
    "猫猫",
    "👩‍🔬",
    "é",
    "<sep>",
    "<s>",
    "\0",
    ".....",
    "lll",
    "ooooo",
    *RULES,
]


def texts() -> list[str]:
    chance = random.Random(1)
    words = " ".join(LINES).split()
    parts = [*ODD, *chance.sample(words, 30), *[" "] * 20]
    return ["".join(chance.choices(parts, k=length % 25)) for length in range(200)]


def train_sentencepiece(
    name: str, *, unused: bool = False, **options: object
) -> Callable[[str], list[str]]:
    def code_points(text: str) -> str:
        return " ".join(f"{ord(c):X}" for c in text)

    written = io.BytesIO()
    with tempfile.NamedTemporaryFile("w") as rules:
        rules.writelines(
            f"{code_points(a)}\t{code_points(b)}\n" for a, b in RULES.items()
        )
        rules.flush()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(LINES + ["..... lll ooooo  a   b"] * 5),
            model_writer=written,
            normalization_rule_tsv=rules.name,
            user_defined_symbols=["<sep>"],
            vocab_size=500,
            hard_vocab_limit=False,
            minloglevel=2,
            **options,
        )
    model = sentencepiece_model_pb2.ModelProto.FromString(written.getvalue())
    model.normalizer_spec.ClearField("normalization_rule_tsv")
    for piece in model.pieces[10:200:7] if unused else []:
        piece.type = piece.UNUSED
    (HERE / name).write_bytes(model.SerializeToString())
    return sentencepiece.SentencePieceProcessor(
        model_file=str(HERE / name)
    ).encode_as_pieces


def train_json(
    name: str, tokenizer: Tokenizer, trainer: trainers.Trainer
) -> Callable[[str], list[str]]:
    tokenizer.train_from_iterator(LINES, trainer)
    # Scoring must ignore this.
    tokenizer.enable_truncation(4)
    tokenizer.save(str(HERE / name), pretty=False)
    tokenizer.no_truncation()
    return lambda text: tokenizer.encode(text, add_special_tokens=False).tokens


def main() -> None:
    byte_level = Tokenizer(models.BPE())
    byte_level.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    byte_level.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    word_piece = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    word_piece.normalizer = normalizers.BertNormalizer()
    word_piece.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    word_piece.decoder = decoders.WordPiece()

    sentencepiece_models: dict[str, dict] = {
        "unigram.model": {},
        "unigram-suffix.model": {"treat_whitespace_as_suffix": True, "unused": True},
        "bpe.model": {
            "model_type": "bpe",
            "split_by_whitespace": False,
            "unused": True,
        },
        "bpe-bytes.model": {
            "model_type": "bpe",
            "byte_fallback": True,
            "remove_extra_whitespaces": False,
            "allow_whitespace_only_pieces": True,
        },
    }
    splitters = {
        name: train_sentencepiece(name, **options)
        for name, options in sentencepiece_models.items()
    }
    splitters["byte-level.json"] = train_json(
        "byte-level.json",
        byte_level,
        trainers.BpeTrainer(
            vocab_size=400, initial_alphabet=alphabet, show_progress=False
        ),
    )
    splitters["word-piece.json"] = train_json(
        "word-piece.json",
        word_piece,
        trainers.WordPieceTrainer(
            vocab_size=300, special_tokens=["[UNK]"], show_progress=False
        ),
    )

    def checksum(pieces: list[str]) -> int:
        return zlib.crc32("\n".join(pieces).encode())

    # So long that rounding decides ties, and the sum of the scores starts again.
    long_text = " ".join(texts() * 60)
    expected = {
        name: [checksum(split(text)) for text in [*texts(), long_text]]
        for name, split in splitters.items()
    }
    (HERE / "expected.json").write_text(
        json.dumps({"texts": texts(), "checksums": expected}) + "\n"
    )


if __name__ == "__main__":
    main()
