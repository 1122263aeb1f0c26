"""`module:Class` in plans."""

import json
import os
import shutil
import sys
import urllib.error
import urllib.request
from pathlib import Path

import pytest

import xiloop

SCALED = """
    from lag import Lag

    class Scaled(Lag):
        def step(self, command, dt):
            from parts.scale import FACTOR

            return super().step(command * FACTOR, dt)
"""


def final(plan, **options):
    return xiloop.run(plan, **options).requirements["END"].measured


def inputs(evidence):
    folder = evidence.path / "inputs"
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}


def test_fields_are_swept_and_state_is_not(lag, proportional):
    plan = {**proportional, "plant": "lag:Lag", "sweep": {"grid": {"plant.gain": [1, 2, 3]}}}
    assert xiloop.run(plan).runs.to_polars()["final"].to_list() == pytest.approx([1 / 2, 2 / 3, 3 / 4])
    with pytest.raises(xiloop.PlanError, match=r"plant\.y"):
        xiloop.run(plan, set={"plant.y": 1})


def test_whole_and_required_parameters(write, proportional):
    write(
        "fixed.py",
        """
        import xiloop

        class Fixed(xiloop.Device):
            def __init__(self, level: float, *, parts: int = 2, label="a", on=True):
                self.command = sum(level for _ in range(parts))
            def reset(self): pass
            def set_setpoint(self, setpoint): pass
            def step(self, measurement, dt): return self.command
    """,
    )
    plan = {**proportional, "device": {"type": "fixed:Fixed", "params": {"level": 0.25}}}
    assert final(plan, set={"device.parts": 3}) == pytest.approx(1.5, abs=1e-6)
    assert "`parts` is an int" in xiloop.run(plan, set={"device.parts": 2.5}).summary()
    with pytest.raises(xiloop.PlanError, match="no default for `level`"):
        xiloop.run({**plan, "device": "fixed:Fixed"})


def test_evidence_holds_all_that_a_class_needs(lag, write, proportional, command):
    write("scaled.py", SCALED + '\n        FILES = ["parts/factor.txt"]\n')
    write("parts/scale.py", "from .read import number\nFACTOR = number()")
    write(
        "parts/read.py",
        "import pathlib\nnumber = lambda: float(pathlib.Path(__file__).with_name('factor.txt').read_text())",
    )
    write("parts/factor.txt", "2")
    write("unused.py", "")
    evidence = xiloop.run({**proportional, "plant": "scaled:Scaled"}, telemetry="none")
    assert evidence.requirements["END"].measured == pytest.approx(4 / 5)
    assert inputs(evidence) == {"lag.py", "scaled.py", "parts/scale.py", "parts/read.py", "parts/factor.txt"}
    shutil.rmtree("parts")
    lag.unlink()
    with pytest.raises(ValueError, match="allow_code=True"):
        evidence.trace(0)
    assert evidence.trace(0, allow_code=True)["measurement"][-1] == pytest.approx(4 / 5)
    command("verify", evidence.path, "--rerun", "--allow-code")
    assert evidence.verify() == []


def test_a_name_means_the_module_beside_the_plan(lag, write, proportional):
    before, path = set(sys.modules), list(sys.path)
    for folder, factor in ("a", 1), ("b", 2):
        write(f"{folder}/lag.py", lag.read_text())
        write(f"{folder}/scaled.py", SCALED)
        write(f"{folder}/parts/scale.py", f"FACTOR = {factor}")
        plan = write(f"{folder}/plan.yaml", json.dumps({**proportional, "plant": "scaled:Scaled"}))
        assert final(plan) == pytest.approx(2 * factor / (1 + 2 * factor))
    assert not [name for name in set(sys.modules) - before if name.endswith(("lag", "scale"))]
    assert sys.path == path


def test_installed_classes(proportional):
    assert final({**proportional, "plant": {"type": "xiloop:FirstOrderPlant", "params": {"K": 3}}}) == pytest.approx(
        3 / 4
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("absent:Lag", "", "no module `absent`"),
        ("lag:Lg", "", "`lag` has no `Lg`.* are `Lag`"),
        ("bad:Bad", "class Bad: pass", "must subclass"),
        ("bad:Bad", "import xiloop\nclass Bad(xiloop.Plant): pass", r"must define reset\(\), step\(\)"),
        ("bad:Bad", "\ndef (", r'(?s)SyntaxError.*"bad\.py", line 2'),
        ("bad:Bad", "import absent", r"(?s)No module named 'absent'.*line 1"),
        ("bad:Bad", "raise SystemExit(0)", "SystemExit"),
    ],
)
def test_classes_that_cannot_be_used(lag, write, proportional, name, text, message):
    write("bad.py", text)
    with pytest.raises(xiloop.PlanError, match=message):
        xiloop.run({**proportional, "plant": name})


@pytest.mark.parametrize("fault", ["1 / 0", "raise SystemExit(0)"])
def test_an_exception_costs_one_run_and_is_kept(lag, write, proportional, fault):
    write(
        "frail.py",
        f"""
        import lag

        class Frail(lag.Lag):
            def step(self, command, dt):
                if self.gain > 2 and self.y > 0.5:
                    {fault}
                return super().step(command, dt)
    """,
    )
    evidence = xiloop.run({**proportional, "plant": "frail:Frail", "sweep": {"grid": {"plant.gain": [3, 2]}}})
    runs = evidence.runs.to_polars()
    assert (evidence.verdict, runs["verdict"].to_list()) == ("ERROR", ["ERROR", "PASS"])
    assert f'File "frail.py", line 7, in step\n    {fault}' in runs["note"][0]


@pytest.fixture
def api(start):
    """Calls a server whose project is the folder `project`."""
    Path("project").mkdir()
    url = start("xiloop", "serve", "--port", 0, cwd="project").stdout.readline().split()[-1]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def api(path, body=None):
        request = urllib.request.Request(
            f"{url}/api/{path}", body and json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        try:
            return json.load(opener.open(request))
        except urllib.error.HTTPError as refusal:
            return json.load(refusal)

    return api


def test_a_server_sees_edits(api, lag, write, proportional):
    write("project/lag.py", lag.read_text())
    write("project/scaled.py", SCALED)
    request = {"plant": "scaled:Scaled", "device": proportional["device"], "duration": 8, "dt": 0.01}
    for factor in 1, 2:
        # Neither the size nor the time of the file tells of the edit.
        os.utime(write("project/parts/scale.py", f"FACTOR = {factor}"), (1e9, 1e9))
        assert api("simulate", request)["metrics"]["final"] == pytest.approx(2 * factor / (1 + 2 * factor))


def test_a_request_loads_only_the_projects_modules(api, write):
    outside = write("outside.py", f"open({str(Path('ran').absolute())!r}, 'w')")
    Path("project/linked.py").symlink_to(outside)
    write("project/importer.py", "import linked")
    for plant in "this:Plant", "linked:Plant", "importer:Plant", {"type": "outside:Plant", "folder": ".."}:
        assert "project" in api("simulate", {"plant": plant})["error"]
    assert not Path("ran").exists()
    assert api("simulate", {"plant": "xiloop:ActuatorPlant"})["samples"] == 3001


def test_the_catalog_runs_nothing(api, lag, write):
    write("project/lag.py", lag.read_text() + "\nopen('ran', 'w')\n")
    write("project/broken.py", "def (")
    write(
        "project/more/parts.py",
        """
        from dataclasses import dataclass, field

        from lag import Lag as Base
        from xiloop import Device

        @dataclass
        class Leaky(Base):
            leak: float = field(default=-0.5)
            label: str = "a"

        class Unfinished(Device):
            def reset(self): pass

        class Relay(Unfinished):
            def __init__(self, band, level=3): pass
            def set_setpoint(self, setpoint): pass
            def step(self, measurement, dt): pass
    """,
    )
    classes = api("catalog")["classes"]
    assert {role: {name: entry["params"] for name, entry in found.items()} for role, found in classes.items()} == {
        "plants": {"lag:Lag": {"gain": 2, "tau": 0.5}, "more.parts:Leaky": {"gain": 2, "tau": 0.5, "leak": -0.5}},
        "devices": {"more.parts:Relay": {"level": 3}},
    }
    assert not Path("project/ran").exists()
