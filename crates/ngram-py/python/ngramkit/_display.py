"""Results as HTML, for notebooks.

Invariant: users' text enters the markup through `_text` alone, so it stays text.
"""

import html
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar, cast

from ._results import BigramTable, Copied, Info, Next, PhraseCount, Sample, Step

#: Rows past this many are counted and not drawn, so that a notebook stays small.
MOST_ROWS = 200

# Hues for orders 1, 2, ... They are translucent, to suit light and dark themes.
_HUES = (0, 32, 55, 130, 195, 250, 305)
_LEFT = "text-align:left"
_RIGHT = "text-align:right"

_Result = TypeVar("_Result", bound=Mapping[str, object] | Sequence[object])


class _DrawnDict(dict[str, Any]):
    _repr_html_: Callable[[], str]


class _DrawnList(list[Any]):
    _repr_html_: Callable[[], str]


def drawn(result: _Result, draw: Callable[[_Result], str]) -> _Result:
    """Return `result` as an equal dict or list that a notebook shows with `draw`."""
    copy = _DrawnDict(result) if isinstance(result, Mapping) else _DrawnList(result)
    copy._repr_html_ = partial(draw, result)
    return cast(_Result, copy)


def _text(text: object) -> str:
    # Jupyter would typeset what lies between two dollar signs in one element.
    return html.escape(str(text)).replace("$", "<span>$</span>")


def _token(token: str | None) -> str:
    if token is None:
        return "<em>(the end)</em>"
    return "<em>(a space)</em>" if token == " " else _text(token)


def _colour(order: int, opacity: float = 0.45) -> str:
    hue = _HUES[min(max(order, 1), len(_HUES)) - 1]
    return f"hsla({hue},80%,55%,{opacity:.2f})"


def _bar(share: float, order: int) -> str:
    style = f"width:{160 * share:.0f}px;height:1em;background:{_colour(order, 0.8)}"
    return f'<div style="{style}"></div>'


def _chip(markup: str, order: int, title: str = "") -> str:
    style = f"background:{_colour(order)};padding:2px 4px;border-radius:3px"
    return f'<span style="{style}" title="{title}">{markup}</span>'


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], total: int) -> str:
    """Headings and cells are markup. The first column is words; the others, numbers."""

    def line(tag: str, cells: Sequence[str]) -> str:
        return "".join(
            f'<{tag} style="{_RIGHT if column else _LEFT}">{cell}</{tag}>'
            for column, cell in enumerate(cells)
        )

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in rows)
    head = f"<thead><tr>{line('th', headings)}</tr></thead>"
    return f"<table>{head}<tbody>{body}</tbody></table>{_left_out(total)}"


def _left_out(total: int) -> str:
    return f"<p>and {total - MOST_ROWS:,} more</p>" if total > MOST_ROWS else ""


def model(name: str, info: Info) -> str:
    most = max(1, *info["ngrams"])
    rows = (
        [f"{order}-grams", _number(count), _bar(count / most, order)]
        for order, count in enumerate(info["ngrams"], 1)
    )
    facts = f"order {info['order']}, {info['words']:,} words, {info['bytes']:,} bytes"
    table = _table(["", "distinct", ""], rows, len(info["ngrams"]))
    return f"<p><b>{_text(name)}</b>: {facts}</p>{table}"


def continuations(result: Next) -> str:
    shown = result["next"][:MOST_ROWS]
    most = max((row["probability"] for row in shown), default=0) or 1
    rows = (
        [
            _token(row["token"]),
            _number(row["count"]),
            _number(row["probability"]),
            _bar(row["probability"] / most, result["order"]),
        ]
        for row in shown
    )
    source = f"From {_chip(str(result['order']) + '-grams', result['order'])}"
    if result["context_count"] is not None:
        source += f"; the context's count is {result['context_count']:,}"
    table = _table(["next", "count", "probability", ""], rows, len(result["next"]))
    return f"<p>{source}.</p>{table}"


def phrases(field: str, result: Mapping[str, Any]) -> str:
    shown: list[PhraseCount] = result[field][:MOST_ROWS]
    most = max((row["count"] for row in shown), default=1)
    has_scores = any(row.get("score", row["count"]) != row["count"] for row in shown)
    rows = (
        [_text(row["phrase"])]
        + ([_number(row["score"])] if has_scores else [])
        + [_number(row["count"]), _bar(row["count"] / most, len(row["tokens"]))]
        for row in shown
    )
    headings = ["phrase", *(["score"] if has_scores else []), "count", ""]
    return _table(headings, rows, len(result[field]))


def bigram_table(result: BigramTable, *, probabilities: bool) -> str:
    counts = None if probabilities else result["counts"]
    values: Sequence[Sequence[float | None]] = counts or result["probabilities"]
    most = max((value or 0 for row in values for value in row), default=0) or 1

    def cell(value: float | None) -> str:
        # The square root keeps small values visible beside a large one.
        colour = _colour(2, 0.8 * ((value or 0) / most) ** 0.5)
        shown = "?" if value is None else _number(value)
        return f'<div style="background:{colour};padding:2px 6px">{shown}</div>'

    words = [_text(word) for word in result["words"]]
    pairs = zip(words[:MOST_ROWS], values, strict=False)
    rows = ([f"<b>{word}</b>", *map(cell, row)] for word, row in pairs)
    return _table(["", *words], rows, len(words))


def copied(result: Copied) -> str:
    shares = (
        [f"{order}-grams", f"{share:.0%}", _bar(share, order)]
        for order, share in enumerate(result["seen_share"], 1)
    )
    spans = "".join(
        f'<li style="line-height:1.9">{_chip(_text(span["text"]), result["run"])}</li>'
        for span in result["spans"][:MOST_ROWS]
    )
    return (
        f"<p>{result['copied_tokens']:,} of {result['tokens']:,} tokens lie in "
        f"{result['run']}-grams of the corpus.</p>"
        f"{_table(['', 'in the corpus', ''], shares, len(result['seen_share']))}"
        f"<ul>{spans}</ul>{_left_out(len(result['spans']))}"
    )


def steps(result: Sequence[Step]) -> str:
    shown = result[:MOST_ROWS]
    tokens = " ".join(
        _chip(_token(step["token"]), step["order"], f"order {step['order']}")
        for step in shown
    )
    orders = sorted({step["order"] for step in shown})
    legend = " ".join(_chip(str(order), order) for order in orders)
    rows = (
        [
            _token(step["token"]),
            _number(step["order"]),
            _number(step["count"]),
            _number(step["context_count"]),
            _number(step["probability"]),
            _bar(min(step["probability"], 1), step["order"]),
        ]
        for step in shown
    )
    headings = ["token", "order", "count", "context count", "probability", ""]
    return (
        f'<p style="line-height:2">{tokens}</p><p>Colour by order: {legend}</p>'
        f"<details><summary>Each step</summary>{_table(headings, rows, len(result))}"
        "</details>"
    )


def sample(result: Sample) -> str:
    return f"<p>{_text(result['text'])}</p>{steps(result['steps'])}"
