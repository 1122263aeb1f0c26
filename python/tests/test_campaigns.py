"""`run`, `open`, `tune` and `CampaignRunner`."""

import json
import math
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path

import numpy
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest

import xiloop
from xiloop import PID, CampaignRunner, FirstOrderPlant, LoopEngine, PIDDevice


@dataclass
class Derived(xiloop.Plant):
    """A lag whose gain is worked out once, from its parameter."""

    half: float = 1.0

    def __post_init__(self):
        self.lag = FirstOrderPlant(K=2 * self.half)

    def reset(self):
        self.lag.reset()

    def step(self, command, dt):
        return self.lag.step(command, dt)


def test_a_plan_is_a_dict_a_text_or_a_path(proportional, write):
    path = write("plans/plan.yaml", json.dumps(proportional))
    for plan in proportional, json.dumps(proportional), path, str(path):
        evidence = xiloop.run(plan)
        evidence.assert_passed()
        assert evidence.requirements["END"].measured == pytest.approx(2 / 3)
        assert evidence.path.parent == Path("artifacts").absolute()
        assert evidence.verify() == []


def test_only_a_pass_is_true(proportional):
    failed = xiloop.run(proportional, set={"device.kp": 4})
    with pytest.raises(AssertionError, match=r"(?s)FAIL.*END.*final is 0\.8889.*Evidence: "):
        failed.assert_passed()
    shard = xiloop.run(proportional, shard="1/1")
    with pytest.raises(AssertionError, match="PARTIAL"):
        shard.assert_passed()
    assert not any([failed, failed.passed, failed.requirements["END"], shard, shard.passed])


def test_changed_or_unfinished_evidence_has_no_verdict(proportional):
    evidence = xiloop.run(proportional, set={"device.kp": 4}, out="out")
    manifest = evidence.path / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"FAIL"', '"PASS"'))
    with pytest.raises(xiloop.EvidenceError, match="not as it was sealed"):
        xiloop.open("out")
    assert "changed: manifest.json" in evidence.verify()
    manifest.unlink()
    unfinished = xiloop.open("out")
    assert (unfinished.verdict, bool(unfinished), len(unfinished.runs)) == (None, False, 1)
    with pytest.raises(AssertionError, match="did not finish"):
        unfinished.assert_passed()
    assert xiloop.run(proportional, set={"device.kp": 4}, out="out", resume=True).verdict == "FAIL"


def test_refusals(proportional):
    with pytest.raises(xiloop.PlanError, match="did you mean `kp`"):
        xiloop.run(proportional, set={"device.kpp": 1, "device.kd": 0}, device={"type": "pid", "params": {"kpp": 1}})
    with pytest.raises(xiloop.PlanError):
        xiloop.run({**proportional, "requirements": [{"id": "R", "metric": "final", "max": math.nan}]})
    with pytest.raises(xiloop.PlanError, match="cannot read"):
        xiloop.run("absent.yaml")
    with pytest.raises(ValueError, match="telemetry"):
        xiloop.run(proportional, telemetry="some")
    evidence = xiloop.run(proportional, out="out")
    with pytest.raises(ValueError, match="already holds"):
        xiloop.run(proportional, out="out")
    with pytest.raises(ValueError, match="inside the sealed evidence"):
        evidence.to_markdown("out/report.md")


def test_tables_pass_to_polars_pandas_and_pyarrow(proportional):
    gains = numpy.linspace(0.5, 2, 3000)
    evidence = xiloop.run({**proportional, "sweep": {"grid": {"device.kp": gains}}}, out="out")
    assert len(evidence.runs.files) > 1
    for table in evidence.runs, evidence.checks, xiloop.open("out").telemetry:
        expected = pyarrow.parquet.read_table(Path("out", table.name))
        assert pyarrow.table(table).equals(expected) and table.to_pyarrow().equals(expected)
        assert table.to_polars().equals(polars.from_arrow(expected))
        assert (len(table), table.columns) == (expected.num_rows, expected.column_names)
    runs = evidence.runs.to_pandas()
    if int(pandas.__version__.partition(".")[0]) >= 3:
        assert runs.equals(pandas.DataFrame.from_arrow(evidence.runs))
    assert runs["final"].to_numpy() == pytest.approx(2 * gains / (1 + 2 * gains))
    evidence.runs.files[-1].unlink()
    with pytest.raises(Exception, match="cannot read"):
        pyarrow.table(evidence.runs)


def test_any_trace_comes_back(proportional):
    kept, dropped = xiloop.run(proportional), xiloop.run(proportional, telemetry="none")
    assert len(dropped.telemetry) == 0 == dropped.telemetry.to_polars().height
    assert dropped.trace(0) == kept.telemetry.to_polars().drop("run").to_dict(as_series=False) == kept.trace(0)


def test_users_text_stays_text_in_a_notebook(proportional):
    text = '"><script>alert(1)</script><img src=x>'
    proportional["name"] = proportional["scenarios"][0]["name"] = text
    proportional["requirements"][0] |= {"id": text, "description": text, "max": 0.61}

    class Page(HTMLParser):
        def __init__(self, source):
            super().__init__()
            self.tags, self.text = {}, ""
            self.feed(source)

        def handle_starttag(self, tag, attributes):
            self.tags[tag] = dict(attributes)

        def handle_data(self, data):
            self.text += data

    page = Page(xiloop.run(proportional)._repr_html_())
    for each in page, Page(page.tags["iframe"]["srcdoc"]):
        assert text in each.text and "FAIL" in each.text
        assert not {"script", "img"} & each.tags.keys()


def test_margins(proportional):
    requirements = [{"id": name, "metric": name, "min": 6} for name in ("gain_margin_db", "phase_margin_deg")]
    plan = {
        **proportional,
        "requirements": requirements,
        "scenarios": [{"name": "s", "setpoint": 1, "duration": 5, "dt": 0.1}],
    }
    evidence = xiloop.run(plan, plant=FirstOrderPlant(K=1, tau=1), device=PIDDevice(PID(5, 0, 0)))
    # The sampled loop is 5 (1 - a) / (z - a), whose phase is -180 degrees at z = -1.
    a = math.exp(-0.1)
    assert evidence.requirements["gain_margin_db"].measured == pytest.approx(-20 * math.log10(5 * (1 - a) / (1 + a)))
    assert evidence.manifest["responses"][0]["open_at"] == "command"


def test_sensitivity(proportional):
    # Where the loop ends depends on the plant's gain, and not on its lag.
    sweep = {"tolerances": {"plant.tau": {"pct": 10}, "plant.K": {"pct": 5}}, "samples": 500}
    shares = xiloop.run({**proportional, "sweep": sweep}).requirements["END"].sensitivity
    assert shares == pytest.approx({"plant.K": 1, "plant.tau": 0}, abs=0.05)


@pytest.mark.parametrize("plant", [None, Derived()])
def test_tuning(proportional, plant):
    proportional["scenarios"][0] |= {"duration": 3, "dt": 0.05}
    tuned = xiloop.tune(
        {**proportional, "tune": {"device.kp": [0, 5]}}, plant=plant, write=None if plant else "new.yaml"
    )
    # 2 kp / (1 + 2 kp) is from 0.6 to 0.7 for kp from 3/4 to 7/6.
    assert tuned and 3 / 4 < tuned.values["device.kp"] < 7 / 6
    assert "device.kp" in tuned._repr_html_()
    assert plant or xiloop.run("new.yaml").requirements["END"] == tuned.evidence.requirements["END"]


def test_tuning_that_fails_writes_nothing(proportional):
    tuned = xiloop.tune({**proportional, "tune": {"device.kp": [3, 5]}}, write="new.yaml")
    assert (bool(tuned), tuned.conflicts, Path("new.yaml").exists()) == (False, ["END"], False)


def test_an_objects_fields_are_swept(proportional):
    plant = Derived(half=3)
    evidence = xiloop.run({**proportional, "sweep": {"grid": {"plant.half": [1, 2, 3]}}}, plant=plant)
    assert evidence.runs.to_polars()["final"].to_list() == pytest.approx([2 / 3, 4 / 5, 6 / 7])
    assert plant.half == 3
    assert (evidence.path / "inputs" / Path(__file__).name).read_bytes() == Path(__file__).read_bytes()
    with pytest.raises(xiloop.PlanError, match="object in a running program"):
        xiloop.run(evidence.path / "plan.yaml")


def test_an_object_cannot_meet_c(proportional, write):
    write("empty.c", "")
    with pytest.raises(ValueError, match="child process"):
        xiloop.run(proportional, plant=Derived(), device={"type": "c", "sources": ["empty.c"]})


@pytest.mark.parametrize("plant", [FirstOrderPlant(), Derived()])
def test_a_runner_gives_results_by_scenario(plant):
    device = PIDDevice(PID(kp=1, ki=0, kd=0))
    result = CampaignRunner(device, plant).run("""
        scenarios:
          - {name: up, setpoint: 1, duration: 8, dt: 0.01}
          - {name: down, setpoint: -3, duration: 8, dt: 0.01}
        requirements:
          - {id: A, description: near, metric: steady_state_error, max: 0.5}
          - {id: B, metric: rise_time_s, max: 1, scenarios: [down]}
    """)
    assert (result.passed, bool(result)) == (False, False)
    assert result.metrics["down"]["final"] == pytest.approx(-2)
    assert result.runs["down"] == LoopEngine(device, plant).run(-3, 8, 0.01)
    found = {
        name: [(each.req_id, each.passed, each.measured) for each in results]
        for name, results in result.scenario_results.items()
    }
    assert found == {
        "up": [("A", True, pytest.approx(1 / 3))],
        "down": [("A", False, pytest.approx(1)), ("B", False, math.inf)],
    }
    result.to_markdown("reports/report.md")
    for report in Path("reports/report.md").read_text(), result.markdown():
        assert report.startswith("# XiLoop Test Report") and "FAIL" in report
    assert "FAIL" in result.summary()


def test_a_runner_keeps_the_parts_of_its_own_plan(proportional, write, lag):
    write("first/lag.py", lag.read_text().replace("2.0", "4.0"))
    first = write("first/plan.yaml", json.dumps({**proportional, "plant": "lag:Lag"}))
    runner = CampaignRunner.from_plan(first)
    for plan in first, {**proportional, "device": "pid"}:
        assert runner.run(plan).metrics["step"]["final"] == pytest.approx(4 / 5)


def test_a_runner_raises_once_the_evidence_is_sealed(proportional):
    class Broken(Derived):
        def step(self, command, dt):
            raise LookupError("no such gear")

    with pytest.raises(LookupError, match="no such gear") as caught:
        CampaignRunner(PIDDevice(), Broken()).run(proportional, out="out")
    assert caught.traceback[-1].name == "step"
    assert xiloop.open("out").verdict == "ERROR"
