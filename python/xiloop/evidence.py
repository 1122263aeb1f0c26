"""The folder that a campaign leaves."""

from __future__ import annotations

import json
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from . import _classes, _notebook
from ._plans import AnyPath
from ._xiloop import Folder
from .table import Table


@dataclass(frozen=True)
class Requirement:
    """What a campaign found of one requirement. `measured`, `margin` and `parameters` are those of its worst `run`."""

    id: str
    description: str
    metric: str
    bound: str
    verdict: str
    run: int | None
    measured: float
    """Infinite for a time that never came, and NaN if nothing was measured."""
    margin: float | None
    """The distance to the nearest bound, negative when broken."""
    parameters: dict[str, float | None]
    why: str
    """What broke, where and by how much; empty for a pass."""
    sensitivity: dict[str, float]
    """The share of the margin's variance that each tolerance explains alone, largest first."""

    @property
    def passed(self) -> bool:
        """Whether the verdict is PASS."""
        return self.verdict == "PASS"

    def __bool__(self) -> bool:
        return self.passed


class Evidence:
    """A campaign's verdict, tables and reports. It is true only if the campaign passed."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.path: Path = folder.path
        self.verdict: str | None = folder.verdict
        """PASS, FAIL, INCONCLUSIVE, ERROR, PARTIAL for a shard, or None for a campaign that did not finish."""
        self.runs = Table("runs", folder.files("runs"))
        self.checks = Table("checks", folder.files("checks"))
        self.telemetry = Table("telemetry", folder.files("telemetry"))

    @property
    def passed(self) -> bool:
        """Whether the verdict is PASS."""
        return self.verdict == "PASS"

    def __bool__(self) -> bool:
        return self.passed

    def assert_passed(self) -> None:
        """Raises `AssertionError`, with the summary, unless the verdict is PASS."""
        __tracebackhide__ = True
        if not self.passed:
            raise AssertionError(f"the verdict is {self.verdict or 'missing'}\n\n{self}")

    @cached_property
    def campaign(self) -> dict[str, Any]:
        """The contents of `campaign.json`."""
        return dict(json.loads(self._folder.campaign()))

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """The contents of `manifest.json`, with yields, percentiles and the `responses` for Bode plots."""
        return dict(json.loads(self._folder.manifest()))

    @property
    def name(self) -> str:
        """The plan's name."""
        return str(self.campaign["outline"]["name"])

    def _measured(self, requirement: str, metric: str, worst: dict[str, Any]) -> float:
        if worst.get("never"):
            # JSON has no infinity. A time has only one, and the table has any other's sign.
            if metric in ("rise_time_s", "settling_time_s", "when"):
                return float("inf")
            return dict(self._folder.measured(worst["run"]))[requirement]
        return float("nan" if worst.get("measured") is None else worst["measured"])

    @cached_property
    def requirements(self) -> dict[str, Requirement]:
        """Each requirement's result, by its id."""
        results = {}
        for row, found in zip(json.loads(self._folder.rows()), self.manifest["requirements"]):
            worst = found["worst"] or {}
            results[row["id"]] = Requirement(
                **{key: row[key] for key in ("id", "description", "metric", "bound", "verdict", "run", "why")},
                measured=self._measured(row["id"], row["metric"], worst),
                margin=worst.get("margin"),
                parameters=dict(worst.get("parameters", [])),
                sensitivity={each["path"]: each["share"] for each in found["sensitivity"]},
            )
        return results

    def trace(self, run: int, *, allow_code: bool = False) -> dict[str, list[float]]:
        """A run's `t` and signals. One that was not kept is simulated again, which for foreign code needs consent."""
        columns, drift = self._folder.trace(_classes.host(), run, allow_code)
        if drift:
            warnings.warn(drift, stacklevel=2)
        return dict(columns)

    def verify(self) -> list[str]:
        """Checks the hashes and the verdicts against the files as they are now, and lists whatever is wrong."""
        return self._folder.verify()

    def summary(self) -> str:
        """What `xiloop run` prints."""
        return self._folder.summary()

    def markdown(self) -> str:
        """The report in Markdown, with its plots inside their links."""
        return self._folder.render(False)

    def html(self) -> str:
        """The report as one page of HTML."""
        return self._folder.render(True)

    def junit(self) -> str:
        """The results as JUnit XML."""
        return self._folder.junit()

    def to_markdown(self, path: AnyPath) -> None:
        """Writes the report in Markdown, with its plots in a folder beside it."""
        self._folder.write(False, self._outside(path))

    def to_html(self, path: AnyPath) -> None:
        """Writes the report as one page of HTML."""
        self._folder.write(True, self._outside(path))

    def _outside(self, path: AnyPath) -> Path:
        if Path(path).resolve().is_relative_to(self.path.resolve()):
            raise ValueError(f"{path} is inside the sealed evidence; write it elsewhere")
        return Path(path).absolute()

    def __str__(self) -> str:
        return (
            self.summary() if self.verdict else f"The campaign in {self.path} did not finish; `resume` goes on with it."
        )

    def __repr__(self) -> str:
        return f"<Evidence of {self.name!r}: {self.verdict or 'unfinished'}, in {self.path}>"

    def _repr_html_(self) -> str:
        if self.verdict is None:
            return _notebook.evidence(self.name, "UNFINISHED", str(self.path), [], None)
        return _notebook.evidence(self.name, self.verdict, str(self.path), json.loads(self._folder.rows()), self.html())


def open(folder: AnyPath) -> Evidence:
    """Opens evidence, and runs none of the code in it.

    Raises `EvidenceError` if a file has changed since it was sealed. The tables of a campaign that did not finish can
    be read, but it has no verdict.
    """
    return Evidence(Folder(Path(folder).absolute()))
