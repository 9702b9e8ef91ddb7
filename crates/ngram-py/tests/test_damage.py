"""No command and no call gives a changed answer from a damaged model.

NGRAMKIT_DAMAGE_TRIALS sets the trials for each model.
"""

import os
import random
import struct
import subprocess
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import ngramkit
import pytest
from ngramkit import Model, ModelError, kenlm

TRIALS = int(os.environ.get("NGRAMKIT_DAMAGE_TRIALS", "6"))
# A file of up to this size is checked whole on opening, and a larger one as it is read.
SMALL_FILE_BYTES = 4 << 20
PREAMBLE_BYTES = 64
ORDER = 3


def word(rank: int) -> str:
    """Long, so that a short corpus makes a large file."""
    return f"w{rank:015}"


def corpus(lines: int, words: int) -> str:
    """Lines of 20 words, drawn by Zipf's law."""
    draw = random.Random(1).random
    return "".join(
        " ".join(word(int(words ** draw())) for _ in range(20)) + "\n"
        for _ in range(lines)
    )


FIRST, SECOND = word(1), word(2)
PAIR = f"{FIRST} {SECOND}"

# MODEL is the damaged file, SOUND an intact one, TEXT a text and OUT the output.
COMMANDS_OF_ANY_KIND = [
    ["ngram-gen", "MODEL", "--seed", "1", "-n", "50", "--max-length", "30"],
    ["ngram-query", "info", "MODEL"],
    ["ngram-query", "next", "MODEL", FIRST, "-n", "2000"],
    ["ngram-query", "score", "MODEL", "TEXT"],
    ["ngram-query", "score", "MODEL", "TEXT", "--each"],
    ["ngram-query", "score", "MODEL", "TEXT", "--explain"],
    ["ngram-query", "score", "MODEL", "TEXT", "--with", "SOUND=0.5"],
    ["ngram-query", "score", "SOUND", "TEXT", "--with", "MODEL=0.5"],
    ["ngram-query", "filter", "MODEL", "TEXT", "--keep", "50%", "-o", "OUT"],
    ["ngram-query", "export", "MODEL", "--arpa"],
    ["ngram-query", "verify", "MODEL"],
    ["ngram-build", "MODEL", "--quantize", "8", "-o", "OUT"],
]
COMMANDS_OF_COUNTS = [
    ["ngram-gen", "MODEL", "--seed", "1", "-n", "50", "--allow-copies"],
    ["ngram-gen", "MODEL", "--seed", "1", "--smoothing", "kneser-ney", "--top-k", "9"],
    ["ngram-gen", "MODEL", "--seed", "1", "--include", PAIR, "--json", "--explain"],
    ["ngram-query", "count", "MODEL", PAIR],
    ["ngram-query", "find", "MODEL", f"* {FIRST}"],
    ["ngram-query", "top", "MODEL", "--order", "2"],
    ["ngram-query", "top", "MODEL", "--order", "2", "--by", "pmi"],
    ["ngram-query", "table", "MODEL", FIRST, SECOND],
    ["ngram-query", "tune", "MODEL", "TEXT"],
    ["ngram-query", "copied", "MODEL", "TEXT"],
    ["ngram-query", "export", "MODEL", "--counts"],
    ["ngram-build", "MODEL", "TEXT", "-o", "OUT"],
    ["ngram-build", "MODEL", "--order", "2", "-o", "OUT"],
]

Call = Callable[[Model, str], object]


def kenlm_scores(path: Path, text: str) -> list[float]:
    model = kenlm.Model(os.fspath(path))
    state, after = kenlm.State(), kenlm.State()
    model.BeginSentenceWrite(state)
    scores = [model.score(PAIR)]
    for token in text.split()[:200]:
        scores.append(model.BaseScore(state, token, after))
        state, after = after, state
    return scores


CALLS_OF_ANY_KIND: dict[str, Call] = {
    "generate": lambda model, _: model.generate(seed=1, max_length=30),
    "samples": lambda model, _: model.generate(samples=50, seed=1, max_length=30),
    "sample": lambda model, _: model.sample(seed=1, explain=True),
    "score": lambda model, text: model.score(text),
    "score_batch": lambda model, text: model.score_batch(text.splitlines()),
    "perplexity": lambda model, text: model.perplexity(text),
    "full_scores": lambda model, text: list(model.full_scores(text)),
    "in": lambda model, _: [word(rank) in model for rank in range(300)],
    "probability": lambda model, _: model.probability(SECOND, FIRST),
    "next": lambda model, _: model.next(FIRST, n=2000),
    "evaluate": lambda model, text: model.evaluate(texts=text),
    "evaluate_each": lambda model, text: model.evaluate_each(texts=text.splitlines()),
    "explain": lambda model, text: model.explain(texts=text),
    "info": lambda model, _: model.info(),
}
CALLS_OF_COUNTS: dict[str, Call] = {
    "count": lambda model, _: model.count(PAIR),
    "find": lambda model, _: model.find(f"* {FIRST}"),
    "top": lambda model, _: model.top(order=2),
    "table": lambda model, _: model.table([FIRST, SECOND]),
    "tune": lambda model, text: model.tune(texts=text),
    "copied": lambda model, text: model.copied(texts=text),
    "vocabulary": lambda model, _: list(islice(model.vocabulary(), 2000)),
    "ngrams": lambda model, _: list(islice(model.ngrams(2), 2000)),
}


@dataclass
class Layout:
    """The parts of a version 2 file, as docs/format.md describes them."""

    totals: bytes
    words: bytes
    text_bytes: bytes
    levels: list[bytes]
    sections: list[tuple[bytes, range]]

    @staticmethod
    def of(file: bytes) -> "Layout":
        (position,) = struct.unpack_from("<Q", file, 16)

        def take(length: int) -> bytes:
            nonlocal position
            position += length
            return file[position - length : position]

        def number() -> int:
            return int.from_bytes(take(8), "little")

        take(number())
        for _ in range(2 * number()):
            take(number())
        totals, words, _, text_bytes = take(44), take(4), take(4), take(8)
        levels = [take(79) for _ in range(number())]
        sections = []
        start = PREAMBLE_BYTES
        for _ in range(number()):
            tag, _, length = struct.unpack("<4sBQ", take(13))
            end = start + (length + 520 + 63) // 64 * 64
            sections.append((tag, range(start, end)))
            start = end
        return Layout(totals, words, text_bytes, levels, sections)


def as_version_1(file: bytes) -> bytes:
    """The same model of `--tokens space`, as the first release would have written it."""
    layout = Layout.of(file)
    sections = [
        file[span.start : span.stop] for tag, span in layout.sections if tag.isupper()
    ]

    def listed(items: list[bytes]) -> bytes:
        return struct.pack("<Q", len(items)) + b"".join(items)

    header = (
        struct.pack("<BIBIIQB", ORDER, 3, 0, 1, 1, 0, 0)
        + layout.totals
        + layout.words
        + layout.text_bytes
        + listed([level[:72] for level in layout.levels])
        + listed([level[72:78] for level in layout.levels])
        + listed([struct.pack("<QI", len(one), zlib.crc32(one)) for one in sections])
    )
    body = b"".join(sections)
    offset = PREAMBLE_BYTES + len(body)
    locations = struct.pack("<QQ32x", offset, offset + len(header))
    checksum = zlib.crc32(locations + header)
    return file[:8] + struct.pack("<II", 1, checksum) + locations + body + header


@dataclass
class Subject:
    """A model to damage, and the files that its jobs need."""

    has_counts: bool
    sound: bytes
    section_starts: list[int]
    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "MODEL"

    @property
    def text(self) -> str:
        return (self.folder / "TEXT").read_text("utf-8")

    @property
    def calls(self) -> dict[str, Call]:
        return CALLS_OF_ANY_KIND | (CALLS_OF_COUNTS if self.has_counts else {})

    def damages(self) -> Iterator[list[int]]:
        """Flip three bits of the file before each step, and give their bytes."""
        draw = random.Random(2)
        with self.path.open("r+b", buffering=0) as file:
            for trial in range(TRIALS):
                # Frequent words lie at the start of each section, where jobs read most.
                places = [
                    draw.choice(self.section_starts) + draw.randrange(300)
                    if trial % 2
                    else draw.randrange(len(self.sound))
                    for _ in range(3)
                ]
                for place in places:
                    file.seek(place)
                    file.write(bytes([self.sound[place] ^ 1 << draw.randrange(8)]))
                try:
                    yield places
                finally:
                    for place in places:
                        file.seek(place)
                        file.write(self.sound[place : place + 1])


@pytest.fixture(
    scope="module",
    params=[
        f"{size} {kind}"
        for size in ["small", "large"]
        for kind in ["version-1", "version-2", "probabilities"]
    ],
)
def subject(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Subject:
    size, kind = request.param.split()
    folder = tmp_path_factory.mktemp("damage")
    text = corpus(300, 500) if size == "small" else corpus(40_000, 600_000)
    (folder / "TEXT").write_text(text[: text.index("\n", 20_000) + 1], "utf-8")
    path = folder / "SOUND"
    ngramkit.build(texts=text, output=path, order=ORDER, tokens="space")
    if kind == "probabilities":
        request.getfixturevalue("command")(
            "ngram-build", path, output=path, quantize=12
        )
    sound = path.read_bytes()
    sections = Layout.of(sound).sections
    if kind == "version-1":
        sound = as_version_1(sound)
        sections = [section for section in sections if section[0].isupper()]
    assert (len(sound) <= SMALL_FILE_BYTES) == (size == "small")
    (folder / "MODEL").write_bytes(sound)
    starts = [PREAMBLE_BYTES]
    for _, span in sections[:-1]:
        starts.append(starts[-1] + len(span))
    return Subject(kind != "probabilities", sound, starts, folder)


@pytest.mark.usefixtures("command")
def test_commands(subject: Subject) -> None:
    out = subject.folder / "OUT"

    def run(line: list[str]) -> tuple[int, bytes, bytes]:
        out.unlink(missing_ok=True)
        done = subprocess.run(
            line, cwd=subject.folder, capture_output=True, check=False
        )
        output = out.read_bytes() if out.exists() else done.stdout
        return done.returncode, output, done.stderr

    lines = COMMANDS_OF_ANY_KIND + COMMANDS_OF_COUNTS * subject.has_counts
    expected = []
    for line in lines:
        status, output, errors = run(line)
        assert status == 0, (line, errors)
        expected.append(output)
    for places in subject.damages():
        for line, sound_output in zip(lines, expected, strict=True):
            status, output, errors = run(line)
            if status == 0:
                assert "verify" not in line, places
                assert output == sound_output, (line, places)
            else:
                assert status == 1, (line, places, errors)
                assert b"MODEL" in errors, (line, places, errors)
                assert sound_output.startswith(output), (line, places)
                assert not out.exists(), (line, places)


def test_calls(subject: Subject) -> None:
    text = subject.text
    calls = subject.calls
    # Once a model has failed it always does, so each call opens its own.
    expected = {name: call(Model(subject.path), text) for name, call in calls.items()}
    expected_scores = kenlm_scores(subject.path, text)
    refusals = 0
    for places in subject.damages():
        # As kenlm does, the module raises OSError for a file that does not open.
        with suppress(ModelError, OSError):
            assert kenlm_scores(subject.path, text) == expected_scores, places
        for name, call in calls.items():
            try:
                answer = call(Model(subject.path), text)
            except ModelError:
                refusals += 1
            else:
                assert answer == expected[name], (name, places)
    assert refusals > 0


@pytest.mark.skipif(os.name != "posix", reason="a mapped file cannot be truncated")
@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_copying_over_an_open_model(
    subject: Subject, tmp_path: Path, share: float
) -> None:
    other = subject.sound[::-1][: int(share * len(subject.sound))]
    path = tmp_path / "live.ngm"
    for name, call in subject.calls.items():
        path.write_bytes(subject.sound)
        os.utime(path, (0, 0))
        expected = call(Model(path), subject.text)
        model = Model(path)
        path.write_bytes(other)
        if len(subject.sound) > SMALL_FILE_BYTES:
            with pytest.raises(ModelError, match="while it was open"):
                call(model, subject.text)
        else:
            assert call(model, subject.text) == expected, name
