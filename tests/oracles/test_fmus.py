"""FMUs of both versions against FMPy."""

import re
import struct
import zipfile
from contextlib import contextmanager

import fmpy
import fmus
import numpy as np
import pytest
from fmpy.fmi2 import FMU2Slave
from fmpy.fmi3 import FMU3Slave
from harness import assert_trace, scenario, xiloop
from reference import Linear, Pid, realise

# The same library does the same arithmetic for both importers; only the other half of the loop rounds differently.
EXACT = 1e-12
FAULTS = {"fails": 1, "discards": 2, "crashes": 3, "warns": 4, "gives_nan": 5, "terminates": 6}
PRINTS_AND_FAILS = 7


@pytest.fixture(params=[2, 3], ids=["fmi2", "fmi3"])
def version(request):
    return request.param


@pytest.fixture
def files(version, tmp_path_factory):
    return lambda role="plant", *defines: fmus.contents(tmp_path_factory.getbasetemp(), version, role, *defines)


@pytest.fixture
def pack(tmp_path):
    return lambda files: fmus.pack(tmp_path / "my model.fmu", files)


@contextmanager
def fmpy_instance(path, parameters):
    """Gives functions that set, get and step. FMPy validates the description against the standard's schema."""
    description = fmpy.read_model_description(path, validate=True, validate_model_structure=True)
    folder, old = fmpy.extract(path, path.with_name("unpacked")), description.fmiVersion == "2.0"
    fmu = (FMU2Slave if old else FMU3Slave)(guid=description.guid, modelIdentifier="model", unzipDirectory=folder)
    variables = {variable.name: variable for variable in description.modelVariables}

    def put(**values):
        for name, value in values.items():
            value = value if variables[name].type in {"Real", "Float64"} else int(value)
            getattr(fmu, f"set{variables[name].type}")([variables[name].valueReference], [value])

    def get(name):
        return float(getattr(fmu, f"get{variables[name].type}")([variables[name].valueReference])[0])

    fmu.instantiate()
    put(**parameters)
    fmu.enterInitializationMode()
    fmu.exitInitializationMode()
    yield put, get, fmu.doStep
    fmu.terminate()
    fmu.freeInstance()


DEVICE = {"type": "pid", "reads": ["setpoint", "y"], "writes": ["u"], "params": {"kp": 0.4, "ki": 1, "kd": 0}}


def plant_plan(path, **params):
    return {
        "plant": {"type": "fmu", "file": path.name, "params": params},
        "device": DEVICE,
        "scenarios": [scenario(1, 0.01, setpoint=1, inputs={"mode": "-2 * (t >= 0.7)", "enable": "t >= 0.1"})],
    }


@pytest.mark.parametrize("defines", [["CHATTY"], ["ONCE_PER_PROCESS"]], ids=["chatty", "once_per_process"])
def test_swept_plant(run, files, pack, defines, tmp_path, monkeypatch):
    # FMI 2 passes the resources' folder as a URI, which has to escape these characters.
    for name in ["XDG_CACHE_HOME", "TMPDIR"]:
        monkeypatch.setenv(name, str(tmp_path / "50% of é"))
    (tmp_path / "50% of é").mkdir()
    path, grid = pack(files("plant", *defines)), {"tau": [0.1, 0.7], "gear": [1, -3], "invert": [0, 1]}
    campaign = run(plant_plan(path) | {"sweep": {"grid": {f"plant.{name}": grid[name] for name in grid}}})
    assert (campaign.exit, len(campaign.runs)) == (0, 8), campaign.output
    assert "may print" not in campaign.output
    for row in campaign.runs:
        pid, rows = Pid(DEVICE), []
        with fmpy_instance(path, {name: row[f"plant_{name}"] for name in grid}) as (put, get, step):
            for k in range(101):
                rows.append([get("y"), get("steps"), get("high")])
                put(u=pid.step(1, get("y"), 0.01), mode=-2 * (k >= 70), enable=k >= 10)
                step(k / 100, 0.01)
        for name, wanted in zip(["y", "steps", "high"], np.array(rows).T, strict=True):
            assert_trace(campaign.trace(row["run"])[name], wanted, EXACT, name)


@pytest.mark.parametrize("ticks", [1, 4])
def test_controller(run, files, pack, ticks):
    path = pack(files("controller"))
    device = {"type": "fmu", "file": path.name, "params": {"kp": 2, "ki": 3}, "period": ticks / 100}
    step = scenario(1, 0.01, setpoint={"steps": [[0, 1], [0.5, -1]]})
    got = run({"plant": "first_order", "device": device, "scenarios": [step]}).trace()
    plant, commands = Linear(realise([2], [0.5, 1]), 0.01), []
    with fmpy_instance(path, device["params"]) as (put, get, step):
        for k in range(101):
            if k % ticks == 0:
                put(setpoint=1 if k < 50 else -1, measurement=plant.outputs()[0])
                step(k / 100, ticks / 100)
            commands.append(get("command"))
            plant.advance(commands[-1])
    assert_trace(got["command"], np.array(commands), EXACT)


def test_an_fmu_that_allows_one_instance_is_compared_with_itself(run, files, pack):
    device = {"type": "fmu", "file": pack(files("controller", "ONCE_PER_PROCESS")).name}
    plan = {"plant": "first_order", "device": device, "scenarios": [scenario(1, 0.01, setpoint=1)]}
    campaign = run(plan | {"requirements": [{"id": "R", "matches": {"device": device}}]})
    assert campaign.exit == 0, campaign.output


def test_a_fault_costs_its_own_run(run, files, pack):
    faults = [0, *FAULTS.values(), 0]
    campaign = run(plant_plan(pack(files()), fault_at=0.495) | {"sweep": {"grid": {"plant.fault": faults}}})
    assert campaign.exit == 3
    assert [row["status"] for row in campaign.runs] == [
        "ok",
        "error",
        "error",
        "error",
        "ok",
        "diverged",
        "error",
        "ok",
    ]
    assert [row["verdict"] == "PASS" for row in campaign.runs] == [fault in {0, FAULTS["warns"]} for fault in faults]
    assert "the valve jammed (code 42, value 0.500, 100%)" in campaign.runs[FAULTS["fails"]]["note"]
    assert re.search("SIGABRT|signal 6", campaign.runs[FAULTS["crashes"]]["note"])
    assert list(campaign.trace(7)["y"]) == list(campaign.trace(0)["y"])
    assert list(campaign.trace(FAULTS["fails"])["y"]) == list(campaign.trace(0)["y"][:51])


def test_what_a_failing_fmu_printed_is_in_the_error(run, files, pack):
    """OpenModelica's FMUs print a failed assertion, and never log it."""
    campaign = run(plant_plan(pack(files()), fault=PRINTS_AND_FAILS, fault_at=0.5))
    assert campaign.exit == 3
    assert "the shaft ran away" in campaign.runs[0]["note"]


def test_evidence_replays_without_the_original_and_only_when_allowed(run, files, pack):
    path = pack(files())
    campaign = run(plant_plan(path))
    path.unlink()
    assert xiloop("replay", campaign.folder, "--run", 0).returncode == 2
    replayed = xiloop("replay", campaign.folder, "--run", 0, "--allow-code").stdout.splitlines()
    assert list(np.genfromtxt(replayed, delimiter=",", names=True)["y"]) == list(campaign.trace()["y"])


def assert_refused(campaign, reason):
    assert campaign.exit == 2, campaign.output
    # A diagnostic quotes the plan on indented lines, which are no part of the reason.
    assert re.search(rf"^\S.*({reason})", campaign.output, re.MULTILINE), campaign.output
    assert not campaign.folder.exists()


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"integral": 1}, "cannot be set"),
        ({"y": 1}, "cannot be set"),
        ({"taw": 1}, "`tau`"),
    ],
    ids=str,
)
def test_a_variable_that_cannot_be_set_is_refused(run, files, pack, params, reason):
    assert_refused(run(plant_plan(pack(files()), **params)), reason)


@pytest.mark.parametrize("gear", [1.5, 3e9])
def test_an_integer_is_never_rounded_or_wrapped(run, files, pack, gear):
    campaign = run(plant_plan(pack(files()), gear=gear))
    assert campaign.exit in {2, 3} and "`gear`" in campaign.output, campaign.output


def test_a_missing_binary_is_refused(run, files, pack):
    renamed = {re.sub("binaries/.*", "binaries/win64/model.dll", name): data for name, data in files().items()}
    assert_refused(run(plant_plan(pack(renamed))), "binary.*win64|win64.*binary")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (b"<CoSimulation", b"<ModelExchange", "co-simulation"),
        (b'fmiVersion="', b'fmiVersion="1.', "version"),
        (b'modelIdentifier="', b'modelIdentifier="../', "modelIdentifier"),
        (b"</fmiModelDescription>", b"", "XML"),
    ],
    ids=["model_exchange", "fmi1", "identifier_is_a_path", "cut_short"],
)
def test_a_description_that_cannot_be_used_is_refused(run, files, pack, old, new, reason):
    changed = files() | {"modelDescription.xml": files()["modelDescription.xml"].replace(old, new)}
    assert_refused(run(plant_plan(pack(changed))), reason)


@pytest.mark.parametrize("how", ["parent", "absolute", "link"])
def test_an_archive_that_escapes_is_refused(run, files, pack, tmp_path, monkeypatch, how):
    # Wherever the archive is unpacked, whatever escapes lands in the test's own folder.
    for name in ["XDG_CACHE_HOME", "TMPDIR"]:
        monkeypatch.setenv(name, str(tmp_path))
    path = pack(files())
    with zipfile.ZipFile(path, "a") as archive:
        if how == "link":
            link = zipfile.ZipInfo("resources/out")
            link.external_attr = 0o120777 << 16
            archive.writestr(link, str(tmp_path))
        names = {
            "parent": "resources/../../escaped",
            "absolute": f"{tmp_path}/escaped",
            "link": "resources/out/escaped",
        }
        archive.writestr(zipfile.ZipInfo(names[how]), "out")
    campaign = run(plant_plan(path))
    if how == "link":
        assert campaign.exit in {2, 3}, campaign.output
    else:
        assert_refused(campaign, "outside|escapes")
    assert not list(tmp_path.rglob("escaped"))


def test_an_archive_that_unpacks_past_the_limit_is_refused(run, files, pack):
    path = pack(files() | {"resources/large": b"0" * 1000})
    data = bytearray(path.read_bytes())
    # The last entry of the central directory declares its unpacked size 24 bytes in.
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, 3 << 30)
    path.write_bytes(data)
    assert_refused(run(plant_plan(path)), r"\d+ [MG]iB")


def test_a_library_that_does_not_load_never_passes(run, files, pack, version):
    campaign = run(plant_plan(pack(files() | {fmus.binary_name(version): b"not a library"})))
    assert campaign.exit in {2, 3} and re.search("load", campaign.output), campaign.output


def edited(files, old, new):
    return files | {"modelDescription.xml": files["modelDescription.xml"].replace(old.encode(), new.encode(), 1)}


def test_an_input_keeps_its_start_through_initialisation(run, files, pack):
    path = pack(files("plant", "AT_REST_ON_U=20"))
    with fmpy_instance(path, {}) as (_, get, _):
        assert run(plant_plan(path)).trace()["y"][0] == get("y") == 20


def test_a_value_outside_its_range_is_an_error(run, files, pack):
    path = pack(edited(files(), 'start="0.5"', 'start="0.5" min="0.4" max="0.6"'))
    campaign = run(plant_plan(path) | {"sweep": {"grid": {"plant.tau": [0.3, 0.4, 0.7]}}})
    assert [row["status"] for row in campaign.runs] == ["error", "ok", "error"]
    assert "from 0.4 to 0.6, not 0.3" in campaign.output


def test_a_solvers_guess_is_no_parameter(run, files, pack):
    campaign = run(plant_plan(pack(edited(files(), 'name="tau"', 'name="tau" initial="approx"')), tau=1))
    assert (campaign.exit, "solver's guess" in campaign.output) == (2, True)


def test_an_input_clock_is_refused(run, files, pack):
    clock = '<Clock name="tick" valueReference="900" causality="input" intervalVariability="triggered"/>'
    campaign = run(plant_plan(pack(edited(files(), "</ModelVariables>", f"{clock}</ModelVariables>"))))
    assert (campaign.exit, "event mode" in campaign.output) == (2, True)
