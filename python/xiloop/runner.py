"""Campaigns of a given device and plant, with their results by scenario."""

from __future__ import annotations

import json
import math
import os
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from . import _xiloop
from ._modules import locate
from ._plans import AnyDevice, AnyPath, AnyPlan, AnyPlant, Request, Text, absolute
from ._specs import as_text
from .engine import METRICS, LoopResult
from .evidence import Evidence

_PATH_KEYS = ("folder", "file", "sources", "include", "command")


@dataclass(frozen=True)
class RequirementResult:
    """One requirement in one scenario; in a sweep, at its worst."""

    req_id: str
    description: str
    metric: str
    bound: str
    measured: float
    passed: bool
    verdict: str
    note: str | None

    def __bool__(self) -> bool:
        return self.passed


class _FirstRuns(Mapping[str, LoopResult]):
    """Each scenario's first run, read when it is first asked for."""

    def __init__(self, evidence: Evidence) -> None:
        outline = evidence.campaign["outline"]
        each = (outline["runs"] - outline["searches"]) // len(outline["scenarios"])
        found = zip(outline["scenarios"], evidence._folder.first_runs([])[0])
        self._evidence = evidence
        self._runs = {
            scenario["name"]: (place * each, scenario["dt_s"], status) for place, (scenario, status) in enumerate(found)
        }
        self._read: dict[str, LoopResult] = {}

    def __getitem__(self, name: str) -> LoopResult:
        if name not in self._read:
            run, dt, status = self._runs[name]
            trace = {} if status == "not_run" else self._evidence.trace(run, allow_code=True)
            t, measurement, command = (trace.get(signal, []) for signal in ("t", "measurement", "command"))
            self._read[name] = LoopResult(t, measurement, command, trace.get("setpoint", [math.nan])[-1], dt, status)
        return self._read[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._runs)

    def __len__(self) -> int:
        return len(self._runs)

    def __repr__(self) -> str:
        return f"<the first runs of {list(self)}>"


class CampaignResult:
    """A campaign by scenario. It is true only if it passed. `evidence` has the tables, and a sweep's other runs."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.name = evidence.name
        self.verdict = evidence.verdict
        self.passed = evidence.passed

    @cached_property
    def metrics(self) -> dict[str, dict[str, float]]:
        """The standard metrics and the plan's own, of each scenario's first run. NaN where one does not apply."""
        outline = self.evidence.campaign["outline"]
        names = [*METRICS, *outline["metrics"]]
        rows = zip(*self.evidence._folder.first_runs(names)[1])
        return {scenario["name"]: dict(zip(names, row)) for scenario, row in zip(outline["scenarios"], rows)}

    @cached_property
    def runs(self) -> Mapping[str, LoopResult]:
        """The rows of each scenario's first run. A setpoint that varies is given by its last value."""
        return _FirstRuns(self.evidence)

    @cached_property
    def scenario_results(self) -> dict[str, list[RequirementResult]]:
        """The requirements that cover each scenario."""
        evidence = self.evidence
        outline = evidence.campaign["outline"]
        results: dict[str, list[RequirementResult]] = {scenario["name"]: [] for scenario in outline["scenarios"]}
        for requirement, found in zip(outline["requirements"], evidence.manifest["requirements"]):
            for each in found["scenarios"]:
                worst = each["worst"]
                result = RequirementResult(
                    req_id=found["id"],
                    **{key: requirement[key] for key in ("description", "metric", "bound")},
                    measured=evidence._measured(found["id"], requirement["metric"], worst),
                    passed=each["verdict"] == "PASS",
                    verdict=each["verdict"],
                    note=worst["note"],
                )
                results[worst["scenario"]].append(result)
        return results

    def summary(self) -> str:
        """What `xiloop run` prints."""
        return self.evidence.summary()

    def markdown(self) -> str:
        """The report in Markdown."""
        return self.evidence.markdown()

    def to_markdown(self, path: AnyPath) -> None:
        """Writes the report in Markdown, with its plots in a folder beside it."""
        self.evidence.to_markdown(path)

    def assert_passed(self) -> None:
        """Raises `AssertionError`, with the summary, unless the verdict is PASS."""
        __tracebackhide__ = True
        self.evidence.assert_passed()

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        return f"<CampaignResult of {self.name!r}: {self.verdict}>"

    def _repr_html_(self) -> str:
        return self.evidence._repr_html_()


def _anchored(spec: Any, home: Path, other: Path) -> Any:
    """A plant or devices from a plan in `home`, whose files are still those when they serve a plan in `other`."""

    def path(name: Any) -> Any:
        if isinstance(name, list):
            return list(map(path, name))
        # The engine looks beside the plan that it runs first, and only then in `home`.
        is_ambiguous = isinstance(name, str) and all(os.path.exists(folder / name) for folder in (home, other))
        return str(home / name) if is_ambiguous else name

    if isinstance(spec, list):
        return [_anchored(each, home, other) for each in spec]
    whole = {"type": spec} if isinstance(spec, str) else spec
    if home == other or not isinstance(whole, dict):
        return spec
    module, is_class, _ = str(whole.get("type")).partition(":")
    whole = {"folder": ".", **whole} if is_class and locate(home, module) else whole
    return {key: path(value) if key in _PATH_KEYS else value for key, value in whole.items()}


class CampaignRunner:
    """Runs plans with this device and this plant in place of their own."""

    def __init__(self, device: AnyDevice | None, plant: AnyPlant | None) -> None:
        self.device, self.plant = device, plant
        self._own_plan: tuple[Text, dict[str, Any]] | None = None

    @classmethod
    def from_plan(cls, plan: AnyPlan) -> CampaignRunner:
        """A runner with the device and the plant that a plan names."""
        text = Text.of(plan)
        document = {"device": "pid", **json.loads(_xiloop.document(text))}
        if "plant" not in document:
            raise _xiloop.PlanError(
                f"{text.name}: the plan has no `plant`; add one, or use CampaignRunner(device, plant)"
            )
        runner = cls(None, None)
        runner._own_plan = text, document
        return runner

    def run(self, plan: AnyPlan, *, out: AnyPath | None = None) -> CampaignResult:
        """Runs a plan, given as a path, YAML text or a dict, and seals its evidence in `out` or under `artifacts`.

        Once that is sealed, the first exception in a class is raised again, and a link that failed raises
        `DeviceError`.
        """
        request = Request(Text.of(plan), out=absolute(out))
        if self._own_plan is not None:
            (name, _, home), document = self._own_plan
            request.plant, request.devices = (
                Text(f"the {key} of {name}", as_text(_anchored(document[key], home, request.plan.folder)), home)
                for key in ("plant", "device")
            )
        if out is None and not os.access(request.project, os.W_OK):
            request.project = Path(tempfile.mkdtemp(prefix="xiloop-"))
        host = request.change(self.plant, self.device, None)
        evidence = Evidence(_xiloop.run(host, request, None))
        host.reraise()
        errors = [problem["note"] for problem in evidence.manifest["problems"] if problem["status"] == "error"]
        if errors and evidence._folder.has_link(host):
            raise _xiloop.DeviceError(f"{errors[0]}\nEvidence: {evidence.path}")
        return CampaignResult(evidence)
