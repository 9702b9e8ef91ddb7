"""The build backend: maturin's, with the three commands added to the wheel.

maturin packs either an extension module or one crate's programs. Entry points that
called into the module would pay for Python's start, which takes ten times as long as
a first sample. So the programs are built apart, and go in as the wheel's scripts.
"""

import base64
import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import maturin
from maturin import (
    build_editable,
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

# Without Rust, stop at once. maturin would fetch a Rust that only the module can use.
os.environ.setdefault("MATURIN_NO_INSTALL_RUST", "1")

COMMANDS = ("ngram-build", "ngram-gen", "ngram-query")

Member = tuple[ZipInfo, bytes]


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    name: str = maturin.build_wheel(
        wheel_directory, config_settings, metadata_directory
    )
    arguments = maturin.get_maturin_pep517_args(config_settings)
    scripts = [script for command in COMMANDS for script in _build(command, arguments)]
    _add(Path(wheel_directory, name), scripts)
    return name


def _build(command: str, arguments: list[str]) -> Iterator[Member]:
    """Build a command with the module's target and checks, by way of a wheel of it."""
    defaults = [] if "--profile" in arguments else ["--release"]
    if "--compatibility" not in arguments:
        defaults += ["--compatibility", "off"]
    with tempfile.TemporaryDirectory() as folder:
        line = [sys.executable, "-m", "maturin", "build", "--bindings", "bin"]
        line += ["--manifest-path", f"crates/{command}/Cargo.toml", "--out", folder]
        subprocess.run([*line, *defaults, *arguments], check=True)
        (wheel,) = Path(folder).glob("*.whl")
        scripts = [member for member in _members(wheel) if _is_script(member[0])]
    if not scripts:
        raise RuntimeError(f"maturin built no program for {command}")
    yield from scripts


def _is_script(entry: ZipInfo) -> bool:
    return ".data/scripts/" in entry.filename


def _members(wheel: Path) -> list[Member]:
    with ZipFile(wheel) as archive:
        return [(entry, archive.read(entry)) for entry in archive.infolist()]


def _add(wheel: Path, scripts: list[Member]) -> None:
    """Rewrite the wheel with the scripts, and with their lines in its RECORD."""
    members = _members(wheel)
    record = next(one for one in members if one[0].filename.endswith("-info/RECORD"))
    members.remove(record)
    folder = record[0].filename.replace(".dist-info/RECORD", ".data/scripts")
    lines = record[1].decode().splitlines()
    for entry, content in scripts:
        entry.filename = f"{folder}/{entry.filename.rpartition('/')[2]}"
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
        lines.append(f"{entry.filename},sha256={digest.decode()},{len(content)}")
    listing = "".join(f"{line}\n" for line in lines).encode()
    with ZipFile(wheel, "w") as archive:
        for entry, content in [*scripts, *members, (record[0], listing)]:
            archive.writestr(entry, content, ZIP_DEFLATED)
