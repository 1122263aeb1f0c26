"""Runs and times processes, and lays out what they took.

A child's peak memory starts from its parent's, so nothing large is imported here: that is left to the peers.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
MIB = 1 << 20
# The length of a run in every plan whose rate is given in ticks.
TICKS = 3000
# A process is repeated at least twice, and then for as long as both of these allow.
MOST_REPEATS, MOST_SECONDS = 9, 5.0


class BenchError(Exception):
    """A benchmark did not do its job, so it has no figure."""


@dataclass(frozen=True)
class Row:
    name: str
    value: float
    unit: str
    peer: str = ""
    peer_value: float | None = None
    # Targets for the value, or, where there is a peer, for how many times better than it we are.
    at_least: float | None = None
    at_most: float | None = None

    def markdown(self, judged: bool) -> str:
        figure, suffix, beside, ratio = self.value, f" {self.unit}", "", ""
        if self.peer_value is not None:
            figure = self.value / self.peer_value if self.unit.endswith("/s") else self.peer_value / self.value
            suffix, beside, ratio = "x", f"{self.peer}: {number(self.peer_value)} {self.unit}", f"{number(figure)}x"
        target, met = "", None
        if self.at_least is not None:
            target, met = f"at least {self.at_least:g}{suffix}", figure >= self.at_least
        if self.at_most is not None:
            target, met = f"at most {self.at_most:g}{suffix}", figure <= self.at_most
        verdict = "" if met is None or not judged else "yes" if met else "**no**"
        return f"| {self.name} | {number(self.value)} {self.unit} | {beside} | {ratio} | {target} | {verdict} |"


def head(file: Path) -> str:
    with file.open() as text:
        return text.read(MIB)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mib: float
    output: str
    # The manifest of a campaign, or what a peer printed.
    result: Any = None

    @property
    def mega_ticks_per_s(self) -> float:
        """Of a campaign."""
        return float(self.result["runs"]["total"] * TICKS / self.seconds / 1e6)


class Bench:
    def __init__(self, xiloop: Path, scratch: Path, quick: bool, against: Path | None = None) -> None:
        self.xiloop, self.scratch, self.quick = xiloop, scratch, quick
        # The same bench with an earlier XiLoop, for the jobs that have no other peer.
        self.earlier = Bench(against, scratch, quick) if against else None
        # What the last campaign wrote, and what the last peer did.
        self.evidence, self.peer_folder = scratch / "evidence", scratch / "peer"

    def size(self, full: int) -> int:
        return max(full // 50, 2) if self.quick else full

    def plan(self, name: str, outer_steps: int | None = None) -> dict[str, Any]:
        """A plan from plans/, at this bench's size."""
        plan: dict[str, Any] = yaml.safe_load((HERE / "plans" / f"{name}.yaml").read_text())
        sweep = plan.get("sweep", {})
        if "samples" in sweep:
            sweep["samples"] = self.size(sweep["samples"])
        if "grid" in sweep:
            outer_axis(plan)["steps"] = self.size(outer_steps or outer_steps_of(plan))
        if "sources" in plan.get("device", {}):
            plan["device"]["sources"] = [str(HERE / "plans" / source) for source in plan["device"]["sources"]]
        return plan

    def once(self, command: Sequence[object], env: dict[str, str], exits: Sequence[int]) -> Timing:
        words, out, errors = [str(word) for word in command], self.scratch / "stdout", self.scratch / "stderr"
        with out.open("w") as stdout, errors.open("w") as stderr:
            started = time.perf_counter()
            process = subprocess.Popen(words, stdout=stdout, stderr=stderr, cwd=self.scratch, env=os.environ | env)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in exits:
            said = (out.read_text() + errors.read_text())[-2000:]
            raise BenchError(f"`{' '.join(words)}` exited with {process.returncode}:\n{said}")
        return Timing(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / MIB, head(out))

    def repeat(
        self,
        command: Sequence[object],
        writes: Path | None = None,
        env: dict[str, str] | None = None,
        exits: Sequence[int] = (0,),
        most: int = MOST_REPEATS,
    ) -> list[Timing]:
        """The first time also fills the caches (Numba's, the C compiler's, the system's) for the others."""
        timings: list[Timing] = []
        while len(timings) < (1 if self.quick else most):
            if len(timings) >= 2 and sum(timing.seconds for timing in timings[1:]) > MOST_SECONDS:
                break
            if writes and writes.exists():
                shutil.rmtree(writes)
            timings.append(self.once(command, env or {}, exits))
        return timings

    def campaign(
        self,
        plan: dict[str, Any],
        *options: object,
        command: str = "run",
        env: dict[str, str] | None = None,
        most: int = MOST_REPEATS,
    ) -> Timing:
        """The least time and the most memory. A sweep has designs that fail, so its exit status may be 1."""
        file = self.scratch / "plan.json"
        file.write_text(json.dumps(plan))
        words = [self.xiloop, command, file, "--out", self.evidence, *options]
        timings = self.repeat(words, self.evidence, env, (0, 1), most)
        manifest = json.loads((self.evidence / "manifest.json").read_text())
        return replace(fastest(timings), peak_mib=max(timing.peak_mib for timing in timings), result=manifest)

    def peer(
        self, name: str, *arguments: object, env: dict[str, str] | None = None, most: int = MOST_REPEATS
    ) -> Timing:
        """A peer prints one JSON object. If it times its own kernel, as `seconds`, the least of those is kept."""
        env = {"PYTHONPATH": str(ROOT / "tests/oracles")} | (env or {})
        timings = self.repeat(
            [sys.executable, HERE / "peers" / f"{name}.py", *arguments], self.peer_folder, env, most=most
        )
        results = [json.loads(timing.output) for timing in timings]
        return replace(fastest(timings), result=min(results, key=lambda result: result.get("seconds", 0)))


def outer_axis(plan: dict[str, Any]) -> Any:
    """The first of its grid, whose steps set the size of a benchmark."""
    return next(iter(plan["sweep"]["grid"].values()))


def outer_steps_of(plan: dict[str, Any]) -> int:
    return int(outer_axis(plan)["steps"])


def beside_earlier(
    bench: Bench, name: str, unit: str, cost: Callable[[Bench], float], at_most: float | None = None
) -> Iterator[Row]:
    """A job's cost, held to its own target if it has one, and to an earlier XiLoop's cost if one was given."""
    ours = cost(bench)
    if at_most is not None or not bench.earlier:
        yield Row(name, ours, unit, at_most=at_most)
    if bench.earlier:
        yield Row(name, ours, unit, "the earlier XiLoop", cost(bench.earlier), at_least=1)


def fastest(timings: Sequence[Timing]) -> Timing:
    return min(timings, key=lambda timing: timing.seconds)


def require_same_answer(ours: Timing, peer: Timing, of_runs: float = 0, of_passes: float = 0) -> None:
    """The counts of passing designs may differ by a share of all the runs, or of those that the peer passed."""
    runs, theirs = ours.result["runs"], peer.result
    allowed = max(of_runs * theirs["runs"], of_passes * theirs["passed"])
    if runs["total"] != theirs["runs"] or abs(runs["passed"] - theirs["passed"]) > allowed:
        raise BenchError(f"the peer did another job: it gave {theirs}, and XiLoop {runs}")


@contextmanager
def listening(command: Sequence[object], cwd: Path) -> Iterator[int]:
    """Starts a server on a free port, and gives the port that it printed."""
    words = [*map(str, command), "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, cwd=cwd) as server:
        try:
            line = server.stdout.readline() if server.stdout else ""
            port = re.search(r"127\.0\.0\.1:(\d+)", line)
            if not port:
                raise BenchError(f"`{' '.join(words)}` printed no port: {line!r}")
            yield int(port[1])
        finally:
            server.terminate()
