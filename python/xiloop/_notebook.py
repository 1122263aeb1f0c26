"""Results as HTML for a notebook. Whatever a plan's author wrote is escaped."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

from ._xiloop import thin

if TYPE_CHECKING:
    from .engine import LoopResult

_COLOURS = {"PASS": "#1a7f43", "FAIL": "#c62828", "ERROR": "#8a2bb5"}
_WIDTH, _HEIGHT, _MARGIN = 560, 120, 70


def _block(*parts: str) -> str:
    # These classes keep MathJax from reading text between dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _verdict(word: str) -> str:
    return f'<b style="color:{_COLOURS.get(word, "#9a6700")}">{escape(word)}</b>'


def _table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """Headings are text, and cells are HTML."""
    style = 'style="text-align:left;padding:3px 8px;white-space:pre-wrap"'
    head = "".join(f"<th {style}>{escape(heading)}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(f'<td {style}>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def evidence(name: str, verdict: str, path: str, rows: Sequence[Mapping[str, str]], report: str | None) -> str:
    def cells(row: Mapping[str, str]) -> list[str]:
        notes = "\n".join(filter(None, [row["description"], row["why"], row["yield"]]))
        texts = [row["id"], f"{row['metric']} {row['bound']}", row["measured"], row["margin"], row["passed"], notes]
        return [_verdict(row["verdict"]), *map(escape, texts)]

    parts = [f"<p>{_verdict(verdict)} {escape(name)}<br><small>{escape(path)}</small></p>"]
    if report is not None:
        headings = ["", "Requirement", "Must hold", "Worst", "Margin", "Passed", "Notes"]
        # In a frame, the report's styles cannot reach the notebook's.
        frame = f'<iframe sandbox="" style="width:100%;height:640px;border:0" srcdoc="{escape(report)}"></iframe>'
        parts += [_table(headings, map(cells, rows)), f"<details><summary>Report and plots</summary>{frame}</details>"]
    return _block(*parts)


def values(title: str, named: Mapping[str, float]) -> str:
    return _block(f"<p>{escape(title)}</p>", _table(named, [[f"{value:.4g}" for value in named.values()]]))


def _plot(name: str, t: Sequence[float], signal: Sequence[float], level: float) -> str:
    """A signal over time, and a dashed line at `level`."""
    points = [(t[row], signal[row]) for row in thin(signal, 2 * _WIDTH) if math.isfinite(signal[row])]
    if len(points) < 2:
        return ""
    low, high = min(level, *(point[1] for point in points)), max(level, *(point[1] for point in points))

    def y(value: float) -> float:
        # Halved, so that the range of a run that diverges cannot overflow.
        return 20 + _HEIGHT * (high / 2 - value / 2) / (high / 2 - low / 2 or 1)

    line = " ".join(f"{_MARGIN + _WIDTH * (at - t[0]) / (t[-1] - t[0]):.1f},{y(value):.1f}" for at, value in points)
    right, bottom = _MARGIN + _WIDTH, _HEIGHT + 36
    return (
        f'<svg role="img" aria-label="{name}" width="{right + 4}" height="{bottom + 4}" font-size="11" '
        f'fill="currentColor" style="display:block"><text x="{_MARGIN}" y="12">{name}</text>'
        f'<g text-anchor="end"><text x="{_MARGIN - 6}" y="24">{high:.4g}</text>'
        f'<text x="{_MARGIN - 6}" y="{_HEIGHT + 24}">{low:.4g}</text>'
        f'<text x="{right}" y="{bottom}">{t[-1]:.4g} s</text></g>'
        f'<path d="M{_MARGIN} {y(level):.1f}H{right}" stroke="#888" stroke-dasharray="4 3"/>'
        f'<polyline points="{line}" fill="none" stroke="#2f7ed8" stroke-width="1.5"/></svg>'
    )


def loop(result: LoopResult, metrics: Mapping[str, float]) -> str:
    return _block(
        values(f"A step to {result.setpoint}: {result.status}", metrics),
        _plot("measurement", result.t, result.measurement, result.setpoint),
        _plot("command", result.t, result.command, 0.0),
    )
