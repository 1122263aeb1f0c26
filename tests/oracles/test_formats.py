"""Other people's tools read what XiLoop writes."""

import hashlib
import json

import duckdb
import jsonschema
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import yaml
from harness import ROOT, Campaign, scenario, xiloop


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    """Several parts, with every verdict, runs that diverge, and a signal that one scenario lacks."""
    plan = {
        "plant": "first_order",
        "device": {"type": "pid", "params": {"out_max": 1e308, "kd": 0}},
        "scenarios": [
            scenario(2, 0.1, "step", setpoint=1),
            scenario(2, 0.002, "still", setpoint=0),
            scenario(2, 0.1, "pushed", setpoint=1, disturbance="t > 1", sensors={"measurement": {"noise": 0.01}}),
        ],
        "requirements": [
            {"id": "rise", "metric": "rise_time_s", "max": 1},
            {"id": "root", "always": "sqrt(measurement - 0.5) < 9"},
        ],
        "metrics": {"ratio": "sum(measurement) / sum(command)"},
        "sweep": {
            "grid": {"device.kp": [0, 1, 1e200]},
            "tolerances": {"plant.tau": {"normal": {"mean": 0.5, "sd": 0.25}}},
            "samples": 500,
        },
    }
    return Campaign(tmp_path_factory.mktemp("formats"), 0, "run", plan, [])


@pytest.mark.parametrize("name", ["runs", "checks", "telemetry"])
def test_every_reader_gets_the_same_table(campaign, name):
    folder, table = campaign.folder / name, campaign.table(name)
    parts = sorted(folder.iterdir())
    assert len(parts) > 1
    assert all(pq.read_schema(part).equals(table.schema) for part in parts)
    assert not any(pa.types.is_unsigned_integer(field.type) for field in table.schema)
    assert not any(pc.any(pc.is_nan(column)).as_py() for column in table.columns if column.type == pa.float64())

    assert pl.read_parquet(folder).to_arrow().cast(table.schema).equals(table)
    assert pa.table(duckdb.read_parquet(f"{folder}/*.parquet")).cast(table.schema).equals(table)
    assert pa.table(pd.read_parquet(folder)).cast(table.schema).equals(table)


def test_the_campaign_has_what_the_readers_are_tried_on(campaign):
    assert {row["status"] for row in campaign.runs} == {"ok", "diverged", "error"}
    assert {row["verdict"] for row in campaign.checks.values()} == {"PASS", "FAIL", "INCONCLUSIVE", "ERROR"}
    assert [row["run"] for row in campaign.runs] == list(range(3 * 3 * 501))
    assert all((row["status"] == "error") == (row["plant_tau"] <= 0) for row in campaign.runs)
    assert campaign.exit == 3


def test_query_agrees_with_duckdb(campaign):
    sql = "select requirement, verdict, count(*) as n, count(measured) as known from checks group by 1, 2 order by 1, 2"
    wanted = duckdb.read_parquet(f"{campaign.folder}/checks/*.parquet").query("checks", sql).fetchall()
    got = json.loads(xiloop("query", campaign.folder, sql, "--format", "json").stdout)
    assert [tuple(row.values()) for row in got] == wanted


def test_the_manifest_has_the_sha_256_of_every_other_file(campaign):
    files = [path for path in campaign.folder.rglob("*") if path.is_file() and path.name != "manifest.json"]
    wanted = {path.relative_to(campaign.folder).as_posix(): hashlib.sha256(path.read_bytes()) for path in files}
    assert campaign.manifest["files"] == {name: digest.hexdigest() for name, digest in wanted.items()}


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(xiloop("schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def test_the_schema_takes_every_sound_plan(validator, campaign):
    paths = [
        path for folder in ["examples", "tests/cases", "benches/plans"] for path in (ROOT / folder).rglob("*.yaml")
    ]
    assert paths
    for path in [*paths, campaign.folder / "plan.yaml"]:
        text = path.read_text("utf-8-sig")
        if "# exit: 2" not in text:
            assert [error.message for error in validator.iter_errors(yaml.safe_load(text))] == [], path


@pytest.mark.parametrize(
    "slip",
    [{"requirements": []}, {"requirements": [{"id": "R", "metric": "iae", "maximum": 1}]}, {"sweeps": {}}],
    ids=str,
)
def test_the_schema_refuses_slips(validator, slip):
    plan = yaml.safe_load((ROOT / "examples/actuator_pid/testplan.yaml").read_text())
    assert not validator.is_valid(plan | slip)


@pytest.mark.parametrize("start", [pd.Timestamp("2025-01-31 23:59:59.5"), pd.Timedelta(0)], ids=["clock", "duration"])
def test_a_log_from_pandas_is_timed_in_seconds(start, tmp_path):
    times = start + pd.to_timedelta([0, 250, 1500], unit="ms")
    pd.DataFrame({"time": times, "y": [0.0, 1.0, 2.0]}).to_parquet(tmp_path / "log.parquet")
    (tmp_path / "plan.yaml").write_text("requirements: [{id: R, always: y < 3}]")
    assert xiloop("judge", "plan.yaml", "--log", "log.parquet", "--out", "out", cwd=tmp_path).returncode == 0
    assert pq.read_table(tmp_path / "out/telemetry")["t"].to_pylist() == [0, 0.25, 1.5]
