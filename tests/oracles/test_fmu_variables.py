"""An FMU's aliases, arrays, Booleans and text, its step size, its discarded steps and its folders, against FMPy."""

import csv
import re
import zipfile
from pathlib import Path

import fmpy
import fmus
import numpy as np
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.fmi2 import FMU2Slave, fmi2Discard, fmi2Terminated
from fmpy.fmi3 import FMU3Slave
from fmpy.validation import validate_fmu
from harness import assert_trace, scenario, sound_trace, xiloop
from test_fmus import EXACT, FAULTS, assert_refused, edited, plant_plan

SOURCE = Path(__file__).with_name("fmu_variables.c")
DT = 0.01
PID = {"type": "pid", "params": {"kp": 0.2, "ki": 0.5, "kd": 0}}

# In FMI 2 an alias is a variable of its own, before or after the one that it stands for. An output's may be an output
# too; an input's or a parameter's may not be settable. `invert`, `label` and `count` are no aliases of `gain`, since
# their types differ.
LAGS_2 = """<ModelVariables>
<ScalarVariable name="amplification" valueReference="1" causality="calculatedParameter" variability="fixed">
  <Real/></ScalarVariable>
<ScalarVariable name="gain" valueReference="1" causality="parameter" variability="fixed">
  <Real start="2"/></ScalarVariable>
<ScalarVariable name="invert" valueReference="1" causality="parameter" variability="fixed">
  <Boolean start="false"/></ScalarVariable>
<ScalarVariable name="label" valueReference="1" causality="parameter" variability="fixed">
  <String start="plain"/></ScalarVariable>
<ScalarVariable name="count" valueReference="1" variability="discrete"><Integer/></ScalarVariable>
<ScalarVariable name="demand" valueReference="2"><Real/></ScalarVariable>
<ScalarVariable name="a" valueReference="2" causality="input"><Real start="0"/></ScalarVariable>
<ScalarVariable name="b" valueReference="3" causality="input"><Real start="0"/></ScalarVariable>
<ScalarVariable name="feedback" valueReference="3"><Real/></ScalarVariable>
<ScalarVariable name="p" valueReference="4" causality="output"><Real/></ScalarVariable>
<ScalarVariable name="fast" valueReference="4" causality="output"><Real/></ScalarVariable>
<ScalarVariable name="q" valueReference="5" causality="output"><Real/></ScalarVariable>
<ScalarVariable name="slow" valueReference="5"><Real/></ScalarVariable>
</ModelVariables>
<ModelStructure>
<Outputs><Unknown index="10"/><Unknown index="11"/><Unknown index="12"/></Outputs>
<InitialUnknowns><Unknown index="1"/><Unknown index="10"/><Unknown index="11"/><Unknown index="12"/></InitialUnknowns>
</ModelStructure>"""

LAGS_3 = """<ModelVariables>
<Float64 name="time" valueReference="0" causality="independent"/>
<Float64 name="gain" valueReference="1" causality="parameter" variability="fixed" start="2">
  <Alias name="boost"/><Alias name="amplification"/></Float64>
<Boolean name="invert" valueReference="20" causality="parameter" variability="fixed" start="false"/>
<String name="label" valueReference="21" causality="parameter" variability="fixed"><Start value="plain"/></String>
<Float64 name="a" valueReference="2" causality="input" start="0"><Alias name="demand"/></Float64>
<Float64 name="b" valueReference="3" causality="input" start="0"><Alias name="feedback"/></Float64>
<Float64 name="p" valueReference="4" causality="output"><Alias name="fast"/></Float64>
<Float64 name="q" valueReference="5" causality="output"><Alias name="slow"/></Float64>
</ModelVariables>
<ModelStructure>
<Output valueReference="4"/><Output valueReference="5"/>
<InitialUnknown valueReference="4"/><InitialUnknown valueReference="5"/>
</ModelStructure>"""

# A size is a number, a structural parameter or a constant, which may be declared after the array. A single start value
# stands for every element. The matrices are not square, so that rows and columns cannot be mistaken for each other.
MIXER = """<ModelVariables>
<Float64 name="time" valueReference="0" causality="independent"/>
<UInt64 name="rows" valueReference="15" causality="structuralParameter" variability="fixed" start="2"/>
<Float64 name="k" valueReference="6" causality="parameter" variability="fixed" start="0.5 1.5 2.5">
  <Dimension start="3"/><Alias name="weights"/></Float64>
<Float64 name="m" valueReference="7" causality="parameter" variability="fixed" start="1.1 1.2 1.3  2.1 2.2 2.3">
  <Dimension valueReference="15"/><Dimension valueReference="16"/></Float64>
<Float64 name="bias" valueReference="8" causality="parameter" variability="fixed" start="0.25">
  <Dimension valueReference="15"/></Float64>
<Int32 name="gears" valueReference="13" causality="parameter" variability="fixed" start="1 2">
  <Dimension start="2"/></Int32>
<Boolean name="enabled" valueReference="14" causality="parameter" variability="fixed" start="true true">
  <Dimension start="2"/></Boolean>
<Float64 name="u" valueReference="9" causality="input" start="0.1 0.2 0.3"><Dimension valueReference="16"/></Float64>
<Float64 name="d" valueReference="10" causality="input" start="0"><Dimension start="2"/><Dimension start="3"/></Float64>
<Float64 name="y" valueReference="11" causality="output"><Dimension valueReference="15"/><Alias name="level"/></Float64>
<Float64 name="w" valueReference="12" causality="output"><Dimension start="2"/><Dimension valueReference="16"/>
  </Float64>
<UInt64 name="columns" valueReference="16" variability="constant" start="3"/>
</ModelVariables>
<ModelStructure>
<Output valueReference="11"/><Output valueReference="12"/>
<InitialUnknown valueReference="11"/><InitialUnknown valueReference="12"/>
</ModelStructure>"""


@pytest.fixture(params=[2, 3], ids=["fmi2", "fmi3"])
def version(request):
    return request.param


@pytest.fixture
def build(tmp_path, tmp_path_factory):
    """Packs fmu_variables.c with these variables."""

    def build(version, variables):
        token = "guid" if version == 2 else "instantiationToken"
        description = f"""<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="{version}.0" modelName="variables" {token}="{{oracle}}">
<CoSimulation modelIdentifier="model"/>{variables}</fmiModelDescription>"""
        library = fmus.compiled(SOURCE, tmp_path_factory.getbasetemp(), version)
        files = {"modelDescription.xml": description.encode(), fmus.binary_name(version): library}
        return fmus.pack(tmp_path / "model.fmu", files)

    return build


@pytest.fixture
def lags(build, version):
    return build(version, LAGS_2 if version == 2 else LAGS_3)


@pytest.fixture
def mixer(build):
    return build(3, MIXER)


@pytest.fixture
def files(tmp_path_factory):
    """Of an FMU of fmu.c."""
    return lambda version, role, *defines: fmus.contents(tmp_path_factory.getbasetemp(), version, role, *defines)


@pytest.fixture
def pack(tmp_path):
    return lambda files: fmus.pack(tmp_path / "model.fmu", files)


class Peer:
    """An FMU in FMPy, which says what an alias stands for and what shape an array has. NumPy places the elements."""

    def __init__(self, path, params):
        description = fmpy.read_model_description(path, validate=True)
        slave = FMU2Slave if description.fmiVersion == "2.0" else FMU3Slave
        folder = fmpy.extract(path, path.with_name("unpacked"))
        self.variables = {variable.name: variable for variable in description.modelVariables}
        self.fmu = slave(guid=description.guid, modelIdentifier="model", unzipDirectory=folder)
        self.fmu.instantiate()
        for name, value in params.items():
            self.set(name, value)
        self.fmu.enterInitializationMode()
        self.fmu.exitInitializationMode()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.fmu.terminate()
        self.fmu.freeInstance()

    def locate(self, name):
        stem, _, indices = name.removesuffix("]").partition("[")
        return self.variables[stem], tuple(int(index) - 1 for index in indices.split(",") if index)

    def whole(self, variable):
        shape = variable.shape or ()
        count = [int(np.prod(shape))] if shape else []
        return np.reshape(getattr(self.fmu, f"get{variable.type}")([variable.valueReference], *count), shape)

    def get(self, name):
        variable, index = self.locate(name)
        return self.whole(variable)[index]

    def set(self, name, value):
        variable, index = self.locate(name)
        values = np.array(value)
        if index:
            values = self.whole(variable)
            values[index] = value
        getattr(self.fmu, f"set{variable.type}")([variable.valueReference], values.ravel().tolist())


def assert_as_in_fmpy(trace, path, role, inputs, outputs, params=None, stands_for=None):
    """Given the trace's inputs, FMPy gets its outputs. A row has a plant's before the step, and a device's after."""
    variable = {name: name for name in [*inputs, *outputs]} | (stands_for or {})
    with Peer(path, params or {}) as peer:
        rows = [[peer.get(variable[name]) for name in outputs]]
        for k, t in enumerate(trace["t"]):
            for name in inputs:
                peer.set(variable[name], trace[name][k])
            peer.fmu.doStep(t, DT)
            rows.append([peer.get(variable[name]) for name in outputs])
    wanted = np.array(rows[:-1] if role == "plant" else rows[1:])
    for name, column in zip(outputs, wanted.T, strict=True):
        assert_trace(trace[name], column, EXACT, name)


def waves(names):
    """No two are alike, so that a swap shows."""
    return {name: f"{place} + sin({3 * place} * t)" for place, name in enumerate(names, start=1)}


def as_plant(path, inputs, outputs, params=None):
    """A PID closes the loop from the first output to the first input, and the scenario gives the other inputs."""
    return {
        "plant": {"type": "fmu", "file": path.name, "inputs": inputs, "outputs": outputs, "params": params or {}},
        "device": PID | {"reads": ["setpoint", outputs[0]], "writes": inputs[:1]},
        "scenarios": [scenario(0.5, DT, setpoint=1, inputs=waves(inputs[1:]))],
    }


def as_device(path, reads, writes, params=None):
    """The scenario gives what the FMU reads. A plan needs a driven plant, so a PID closes a loop beside it."""
    fmu = {"type": "fmu", "file": path.name, "reads": reads, "writes": writes, "params": params or {}}
    return {
        "plant": "first_order",
        "device": [fmu | {"name": "tested"}, PID | {"name": "loop"}],
        "scenarios": [scenario(0.5, DT, setpoint=1, inputs=waves(reads))],
    }


PLANS = {"plant": as_plant, "device": as_device}
in_both_roles = pytest.mark.parametrize("role", PLANS)


def run_as_in_fmpy(run, path, role, inputs, outputs, params=None, stands_for=None):
    campaign = run(PLANS[role](path, inputs, outputs, params))
    assert_as_in_fmpy(sound_trace(campaign), path, role, inputs, outputs, params, stands_for)
    return campaign


def assert_replays(campaign, outputs):
    done = xiloop("replay", campaign.folder, "--run", 0, "--allow-code")
    assert done.returncode == 0, done.stderr
    # The comma in a name such as `w[1,2]` must not start another column.
    rows = list(csv.DictReader(done.stdout.splitlines()))
    for name in outputs:
        assert [float(row[name]) for row in rows] == list(campaign.trace()[name]), name


def assert_valid(path):
    """FMPy wants each `Alias` of an output among the initial unknowns, where the standard forbids duplicates. So it
    judges the model's structure without them."""
    fmpy.read_model_description(path, validate=True)
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    files["modelDescription.xml"] = re.sub(rb"<Alias .*?/>", b"", files["modelDescription.xml"])
    assert validate_fmu(str(fmus.pack(path.with_name("without_aliases.fmu"), files))) == []


def test_the_lags_are_a_valid_fmu(lags):
    assert_valid(lags)
    starts = {"gain": 3, "invert": True, "label": "", "a": 2, "b": 1}
    last = fmpy.simulate_fmu(str(lags), stop_time=1, output_interval=DT, start_values=starts)[-1]
    assert [last["p"], last["q"]] == pytest.approx([-3 * (1 - np.exp(-1 / 0.1)), 2.5 * (1 - np.exp(-1 / 0.7))])


def test_the_mixer_is_a_valid_fmu(mixer):
    assert_valid(mixer)
    last = fmpy.simulate_fmu(str(mixer), stop_time=1, output_interval=DT)[-1]
    w = np.array([[1.1, 1.2, 1.3], [2.1, 2.2, 2.3]]) * [0.5, 1.5, 2.5] * [0.1, 0.2, 0.3]
    assert last["w"] == pytest.approx(w)
    assert last["y"] == pytest.approx((w.sum(axis=1) + 0.25) * [1, 2] * (1 - np.exp(-1 / 0.5)))
    with Peer(mixer, {"m[1,2]": 5, "weights": [1, 2, 3], "enabled[1]": False, "gears[2]": 3}) as peer:
        peer.set("d[2,1]", 7)
        peer.fmu.doStep(0, DT)
        assert [peer.get("w[1,2]"), peer.get("w[2,1]"), peer.get("level[1]")] == pytest.approx([2, 7.21, 0])


@in_both_roles
@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [("a b", "p q"), ("demand feedback", "fast slow"), ("a b", "slow fast"), ("feedback demand", "q fast")],
    ids=["own_names", "aliases", "outputs_reversed", "inputs_reversed"],
)
def test_a_signal_is_found_by_its_alias(run, lags, role, inputs, outputs):
    campaign = run_as_in_fmpy(run, lags, role, inputs.split(), outputs.split())
    assert_replays(campaign, outputs.split())


@in_both_roles
def test_a_parameter_is_set_by_its_alias(run, lags, role):
    run_as_in_fmpy(run, lags, role, ["a", "b"], ["p", "q"], {"amplification": 3})


def test_a_parameter_is_swept_by_its_alias(run, lags):
    campaign = run(as_plant(lags, ["a", "b"], ["p", "q"]) | {"sweep": {"grid": {"plant.amplification": [1, 3]}}})
    for number, gain in enumerate([1, 3]):
        assert_as_in_fmpy(campaign.trace(number), lags, "plant", ["a", "b"], ["p", "q"], {"gain": gain})


def test_a_shared_reference_of_another_type_is_no_alias(run, build):
    assert_refused(run(as_plant(build(2, LAGS_2), ["a", "b"], ["p", "q"], {"count": 3})), "`count`")


@in_both_roles
@pytest.mark.parametrize(
    ("inputs", "outputs", "offered"),
    [("a b", "left right", "p q"), ("left right", "p q", "a b")],
    ids=["outputs", "inputs"],
)
def test_two_unknown_names_are_refused_with_the_fmus_own(run, lags, role, inputs, outputs, offered):
    campaign = run(PLANS[role](lags, inputs.split(), outputs.split()))
    for name in offered.split():
        assert_refused(campaign, f"`{name}`")


def test_an_unknown_name_is_refused_while_two_variables_remain(run, lags):
    assert_refused(run(as_device(lags, ["a", "b"], ["other"])), "`other`")


@pytest.mark.parametrize(
    ("reads", "writes", "remaining"),
    [("a b", "p other", "q"), ("a b", "slow other", "p"), ("feedback other", "p q", "a")],
    ids=["in_its_place", "output_out_of_place", "input_out_of_place"],
)
def test_one_unknown_name_stands_for_the_one_remaining_variable(run, lags, reads, writes, remaining):
    run_as_in_fmpy(run, lags, "device", reads.split(), writes.split(), stands_for={"other": remaining})


MATRIX = [f"[{row},{column}]" for row in [1, 2] for column in [1, 2, 3]]
MIXER_INPUTS = ["u[1]", "u[2]", "u[3]", *(f"d{element}" for element in MATRIX)]
MIXER_OUTPUTS = ["y[1]", "y[2]", *(f"w{element}" for element in MATRIX)]


def test_every_element_is_a_signal_by_default(run, mixer):
    plan = as_plant(mixer, MIXER_INPUTS, MIXER_OUTPUTS) | {"plant": {"type": "fmu", "file": mixer.name}}
    assert_as_in_fmpy(sound_trace(run(plan)), mixer, "plant", MIXER_INPUTS, MIXER_OUTPUTS)


@in_both_roles
def test_elements_are_found_in_any_order(run, mixer, role):
    campaign = run_as_in_fmpy(run, mixer, role, MIXER_INPUTS[::-1], MIXER_OUTPUTS[::-1])
    assert_replays(campaign, MIXER_OUTPUTS)


@in_both_roles
def test_elements_of_an_input_that_nothing_writes_keep_their_start_values(run, mixer, role):
    run_as_in_fmpy(run, mixer, role, ["u[2]", "d[2,1]"], ["y[2]", "w[1,3]", "w[2,1]"])


def test_an_arrays_alias_names_its_elements(run, mixer):
    run_as_in_fmpy(run, mixer, "plant", ["u[1]"], ["level[2]", "level[1]"], {"weights[3]": 4})


@pytest.mark.parametrize(
    "params",
    [
        {"k": [1, 2, 3]},
        {"k[2]": 5},
        {"k[3]": 4, "k[1]": -1},
        {"m": [1, 2, 3, 4, 5, 6]},
        {"m[1,2]": 5, "m[2,1]": -1},
        {"bias[2]": 3},
        {"gears": [3, -2]},
        {"gears[1]": 4},
        {"enabled": [True, False]},
        {"enabled[1]": False},
    ],
    ids=str,
)
def test_an_array_parameter_is_set_whole_or_by_element(run, mixer, params):
    assert_replays(run_as_in_fmpy(run, mixer, "plant", ["u[1]"], MIXER_OUTPUTS, params), MIXER_OUTPUTS)


def test_a_device_takes_array_parameters(run, mixer):
    run_as_in_fmpy(run, mixer, "device", ["u[1]"], MIXER_OUTPUTS, {"k": [1, 2, 3], "m[2,1]": -1})


@pytest.mark.parametrize("params", [{}, {"k": [1, 2, 3]}], ids=["from_its_start", "from_a_list"])
def test_an_element_is_swept(run, mixer, params):
    values = [-1, 5]
    campaign = run(as_plant(mixer, ["u[1]"], MIXER_OUTPUTS, params) | {"sweep": {"grid": {"plant.k[2]": values}}})
    assert [row["plant_k[2]"] for row in campaign.runs] == values
    for number, value in enumerate(values):
        assert_as_in_fmpy(campaign.trace(number), mixer, "plant", ["u[1]"], MIXER_OUTPUTS, params | {"k[2]": value})


@pytest.mark.parametrize(
    ("name", "values", "length"),
    [("k", [1, 2], 3), ("k", [1, 2, 3, 4], 3), ("k", [], 3), ("m", [1, 2, 3], 6), ("bias", [1, 2, 3], 2)],
    ids=str,
)
def test_a_list_of_the_wrong_length_is_refused(run, mixer, name, values, length):
    campaign = run(as_plant(mixer, ["u[1]"], ["y[1]"], {name: values}))
    assert_refused(campaign, rf"`{name}`.*\b{length}\b")


@pytest.mark.parametrize("name", ["k[0]", "k[4]", "k[1,1]", "m[3,1]", "m[1,4]", "m[4]", "rows", "columns"])
def test_neither_a_missing_element_nor_a_size_can_be_set(run, mixer, name):
    assert_refused(run(as_plant(mixer, ["u[1]"], ["y[1]"], {name: 1})), re.escape(f"`{name}`"))


@in_both_roles
@pytest.mark.parametrize("value", [True, False, 1, 0], ids=repr)
def test_a_boolean_parameter(run, lags, role, value):
    assert_replays(run_as_in_fmpy(run, lags, role, ["a", "b"], ["p", "q"], {"invert": value}), ["p"])


# Text that looks like a number or a truth value must arrive as it was written.
@pytest.mark.parametrize("text", ["winter", "", ' é: "50%" #1\\\n', "007", "1.50", "true"], ids=ascii)
def test_a_string_parameter(run, lags, text):
    campaign = run_as_in_fmpy(run, lags, "plant", ["a", "b"], ["p", "q"], {"label": text})
    lags.unlink()
    assert_replays(campaign, ["q"])


def test_a_device_takes_parameters_of_each_type_at_once(run, lags):
    params = {"label": "winter", "invert": True, "gain": 3}
    assert_replays(run_as_in_fmpy(run, lags, "device", ["a", "b"], ["p", "q"], params), ["p", "q"])


def test_text_reaches_every_run_of_a_sweep(run, lags):
    gains, params = [1, 2, 3], {"label": "winter"}
    plan = as_plant(lags, ["a", "b"], ["p", "q"], params) | {"sweep": {"grid": {"plant.gain": gains}}}
    campaign = run(plan, "--jobs", 1)
    for number, gain in enumerate(gains):
        assert_as_in_fmpy(campaign.trace(number), lags, "plant", ["a", "b"], ["p", "q"], params | {"gain": gain})


@pytest.mark.parametrize(("name", "value"), [("gain", "winter"), ("invert", "winter"), ("gain", [1, 2])], ids=str)
def test_a_value_of_another_type_is_refused(run, lags, name, value):
    assert_refused(run(as_plant(lags, ["a", "b"], ["p", "q"], {name: value})), name)


def with_internal_step(files, size):
    return edited(files, "<CoSimulation", f'<CoSimulation fixedInternalStepSize="{size}"')


def assert_runs_only_if(whole, campaign):
    if whole:
        assert campaign.exit == 0, campaign.output
    else:
        assert_refused(campaign, "fixedInternalStepSize")


@pytest.mark.parametrize(
    ("size", "dts", "whole"),
    [
        ("0.01", [0.01], True),
        ("1e-3", [0.01, 0.002], True),
        # As doubles, 0.3 / 0.1 is just under 3, and 0.07 / 0.01 just over 7.
        ("0.1", [0.3], True),
        ("0.01", [0.07], True),
        ("0.004", [0.01], False),
        ("0.02", [0.01], False),
        ("0.01", [0.01001], False),
        ("0.01", [0.01, 0.015], False),
    ],
    ids=str,
)
def test_a_plants_dt_is_a_multiple_of_its_internal_step(run, files, pack, size, dts, whole):
    path = pack(with_internal_step(files(3, "plant"), size))
    assert float(fmpy.read_model_description(path).coSimulation.fixedInternalStepSize) == float(size)
    inputs = {"mode": 0, "enable": 1}
    scenarios = [scenario(10 * dt, dt, f"at_{place}", setpoint=1, inputs=inputs) for place, dt in enumerate(dts)]
    assert_runs_only_if(whole, run(plant_plan(path) | {"scenarios": scenarios}))


@pytest.mark.parametrize(
    ("timing", "whole"),
    [({"period": 0.02}, True), ({"period": 0.06}, True), ({"period": 0.03}, False), ({}, False)],
    ids=str,
)
def test_a_devices_period_is_a_multiple_of_its_internal_step(run, files, pack, timing, whole):
    device = {"type": "fmu", "file": pack(with_internal_step(files(3, "controller"), 0.02)).name, **timing}
    plan = {"plant": "first_order", "device": device, "scenarios": [scenario(0.5, DT, setpoint=1)]}
    assert_runs_only_if(whole, run(plan))


@pytest.mark.parametrize("fault", ["discards", "terminates"])
def test_fmpy_tells_a_discarded_step_from_the_end(files, pack, fault):
    with Peer(pack(files(2, "plant")), {"fault": FAULTS[fault]}) as peer:
        with pytest.raises(FMICallException) as failure:
            peer.fmu.doStep(0, DT)
        assert failure.value.status == fmi2Discard
        assert peer.fmu.getBooleanStatus(fmi2Terminated) == (fault == "terminates")


@pytest.mark.parametrize("role", ["plant", "controller"])
@pytest.mark.parametrize(
    ("fault", "defines", "ends"),
    [("terminates", [], True), ("discards", [], False), ("discards", ["STATUS_UNAVAILABLE"], False)],
    ids=["terminates", "discards", "will_not_say"],
)
def test_a_discarded_step_is_an_error_that_says_why(run, files, pack, role, fault, defines, ends):
    path, params = pack(files(2, role, *defines)), {"fault": FAULTS[fault], "fault_at": 0.495}
    device = {"type": "fmu", "file": path.name, "params": params}
    device_plan = {"plant": "first_order", "device": device, "scenarios": [scenario(1, DT, setpoint=1)]}
    campaign = run(plant_plan(path, **params) if role == "plant" else device_plan)
    (row,) = campaign.runs
    assert (campaign.exit, row["status"], row["verdict"]) == (3, "error", "ERROR"), campaign.output
    assert ("asked to end" if ends else "discarded") in row["note"]
    assert ends or "asked to end" not in row["note"]


def test_an_fmi2_binary_is_found_in_an_fmi3_folder(run, files, pack):
    usual = files(2, "plant")
    wanted = sound_trace(run(plant_plan(pack(usual))))
    moved = {name.replace(fmus.binary_name(2), fmus.binary_name(3)): data for name, data in usual.items()}
    assert list(sound_trace(run(plant_plan(pack(moved))))["y"]) == list(wanted["y"])


def test_an_fmi2_binary_for_another_processor_is_refused(run, files, pack):
    here = fmus.binary_name(3)
    other = here.replace("x86_64", "aarch64") if "x86_64" in here else here.replace("aarch64", "x86_64")
    moved = {name.replace(fmus.binary_name(2), other): data for name, data in files(2, "plant").items()}
    assert_refused(run(plant_plan(pack(moved))), f"binary.*{other.split('/')[1]}")
