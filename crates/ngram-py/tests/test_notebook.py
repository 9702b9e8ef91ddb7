"""The tutorial runs from its first cell to its last."""

from pathlib import Path

import pytest


def test_the_tutorial_runs_and_draws():
    nbformat = pytest.importorskip("nbformat")
    nbclient = pytest.importorskip("nbclient")
    pytest.importorskip("matplotlib")
    docs = Path(__file__).parents[3] / "docs"
    notebook = nbformat.read(docs / "tutorial.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=docs)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.get("data", {}) for output in outputs]
    assert sum("image/png" in data for data in shown) == 2
    pages = [data["text/html"] for data in shown if "text/html" in data]
    assert "&lt;script&gt;" in pages[-1]
    assert not any("<script" in page for page in pages)
