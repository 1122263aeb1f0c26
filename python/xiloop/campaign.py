"""Running and tuning plans."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from . import _notebook, _xiloop
from ._plans import AnyDevice, AnyPath, AnyPlan, AnyPlant, Request, Text, absolute
from .evidence import Evidence

Telemetry = Literal["auto", "all", "none"]


def _dispatcher(client: Any, shards: int | None = None) -> Any:
    # Imported late, since it would slow every start.
    from . import _cluster

    return _cluster.dispatcher(client, shards)


def run(
    plan: AnyPlan,
    *,
    out: AnyPath | None = None,
    plant: AnyPlant | None = None,
    device: AnyDevice | None = None,
    set: Mapping[str, Any] | None = None,
    telemetry: Telemetry | None = None,
    jobs: int | None = None,
    realtime: bool = False,
    resume: bool = False,
    shard: str | None = None,
    client: Any = None,
    shards: int | None = None,
) -> Evidence:
    """Runs a campaign, and seals its evidence in `out` or in a new folder under `artifacts`.

    A requirement that fails, or a class that raises, is a verdict and not an exception. A plan that is refused raises
    `PlanError`.

    Args:
        plan: A path, YAML text or a dict. Paths in the last two start from the working folder.
        out: A folder that is new or empty.
        plant: An object or a spec, in place of the plan's.
        device: An object or a spec, in place of the plan's, as `--device` puts it there.
        set: Values by parameter path, as in `{"device.kp": 3}`.
        telemetry: Which traces to keep, in place of the plan's choice.
        jobs: Worker threads; by default, one for each core.
        realtime: Whether ticks follow the wall clock.
        resume: Goes on with a campaign that was interrupted.
        shard: One of several equal shares of the runs, as in "2/8", for `xiloop merge` to join.
        client: A `distributed.Client` or a scheduler's address, whose workers do the runs. A plan with a device on a
            link runs here all the same.
        shards: How many pieces the cluster is given; by default, this suits the plan and the cluster.
    """
    request = Request(
        Text.of(plan), out=absolute(out), telemetry=telemetry, jobs=jobs, realtime=realtime, resume=resume, shard=shard
    )
    host = request.change(plant, device, set)
    if client is None and shards is not None:
        raise ValueError("`shards` is for a cluster; give a `client` too")
    if client is not None and (realtime or resume or shard):
        raise ValueError("`realtime`, `resume` and `shard` cannot be used with a cluster")
    if client is not None and request.objects:
        raise ValueError("an object cannot go to a cluster; put its class in a file, and name it as `module:Class`")
    return Evidence(_xiloop.run(host, request, None if client is None else _dispatcher(client, shards)))


@dataclass(frozen=True)
class Tuned:
    """What tuning found. It is true only if the values meet every requirement."""

    values: dict[str, float]
    """Each tuned path's value, as `run` takes them in `set`. If they did not pass, they are the nearest miss."""
    conflicts: list[str]
    """The ids of the requirements that they do not meet."""
    evidence: Evidence
    """The ordinary campaign that confirmed them, or failed to."""

    @property
    def passed(self) -> bool:
        """Whether the values meet every requirement on every unit."""
        return self.evidence.passed

    def __bool__(self) -> bool:
        return self.passed

    def _repr_html_(self) -> str:
        title = "Tuned" if self.passed else "The nearest miss"
        return _notebook.values(title, self.values) + self.evidence._repr_html_()


def tune(
    plan: AnyPlan,
    *,
    write: AnyPath | None = None,
    out: AnyPath | None = None,
    plant: AnyPlant | None = None,
    device: AnyDevice | None = None,
    set: Mapping[str, Any] | None = None,
    telemetry: Telemetry | None = None,
    jobs: int | None = None,
) -> Tuned:
    """Finds values within the plan's `tune` ranges that meet every requirement on every unit.

    With `write`, the plan is saved there with those values, if they pass. The other arguments are those of `run`.
    """
    request = Request(Text.of(plan), out=absolute(out), telemetry=telemetry, jobs=jobs)
    host = request.change(plant, device, set)
    if write is not None and request.objects:
        raise ValueError("a file cannot name an object; put its class in a file, and name it as `module:Class`")
    values, conflicts, folder = _xiloop.tune(host, request, absolute(write))
    return Tuned(dict(values), conflicts, Evidence(folder))
