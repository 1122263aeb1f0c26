"""Builds FMUs from C. The benchmarks use it too."""

import platform
import subprocess
import sys
import zipfile
from pathlib import Path

from fmpy.fmi2 import FMU2Slave
from fmpy.fmi3 import FMU3Slave

SOURCE = Path(__file__).with_name("fmu.c")
# In the order of fmu.c.
NAMES = "tau kp ki gear invert fault fault_at u mode enable setpoint measurement y steps high command integral time"
INTEGERS, BOOLEANS = {"gear", "fault", "mode", "steps"}, {"invert", "enable", "high"}
STARTS = {"tau": "0.5", "kp": "1", "ki": "1", "gear": "1"} | dict.fromkeys(BOOLEANS, "false")
# Each role's parameters, inputs and outputs.
ROLES = {
    "plant": ("tau gear invert fault fault_at", "u mode enable", "y steps high"),
    "controller": ("kp ki fault fault_at", "setpoint measurement", "command"),
}


def kind(name: str) -> int:
    return 1 if name in INTEGERS else 2 if name in BOOLEANS else 0


def reference(name: str) -> int:
    return 100 * kind(name) + NAMES.split().index(name)


def variable(version: int, name: str, causality: str) -> str:
    variability = "fixed" if causality == "parameter" else "discrete" if kind(name) else "continuous"
    common = f'name="{name}" valueReference="{reference(name)}" causality="{causality}" variability="{variability}"'
    start = f'start="{STARTS.get(name, "0")}"' if causality in {"parameter", "input"} else ""
    if version == 2:
        return f"<ScalarVariable {common}><{['Real', 'Integer', 'Boolean'][kind(name)]} {start}/></ScalarVariable>"
    return f"<{['Float64', 'Int32', 'Boolean'][kind(name)]} {common} {start}/>"


def description(version: int, role: str, once_per_process: bool) -> str:
    parameters, inputs, outputs = (names.split() for names in ROLES[role])
    groups = {
        "parameter": parameters,
        "input": inputs,
        "output": outputs,
        "local": ["integral"],
        "independent": ["time"],
    }
    variables = [variable(version, name, causality) for causality, names in groups.items() for name in names]
    if version == 2:
        unknowns = "".join(f'<Unknown index="{len(parameters + inputs) + n + 1}"/>' for n in range(len(outputs)))
        structure = f"<Outputs>{unknowns}</Outputs><InitialUnknowns>{unknowns}</InitialUnknowns>"
    else:
        tags = ["Output", "InitialUnknown"]
        structure = "".join(f'<{tag} valueReference="{reference(name)}"/>' for tag in tags for name in outputs)
    token = "guid" if version == 2 else "instantiationToken"
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="{version}.0" modelName="{role}" {token}="{{oracle}}">
<CoSimulation modelIdentifier="model" canBeInstantiatedOnlyOncePerProcess="{str(once_per_process).lower()}"/>
<ModelVariables>{"".join(variables)}</ModelVariables>
<ModelStructure>{structure}</ModelStructure>
</fmiModelDescription>"""


def binary_name(version: int) -> str:
    system, suffix = ("darwin", "dylib") if sys.platform == "darwin" else ("linux", "so")
    machine = platform.machine().replace("arm64", "aarch64")
    return f"binaries/{f'{system}64' if version == 2 else f'{machine}-{system}'}/model.{suffix}"


def compiled(source: Path, folder: Path, version: int, *defines: str) -> bytes:
    """The library of an FMU. It is compiled in `folder`, once."""
    library = folder / "-".join([source.stem, f"fmi{version}", *defines])
    if not library.exists():
        flags = ["-O2", "-shared", "-fPIC", "-Wall", "-Werror", f"-DFMI={version}", *(f"-D{name}" for name in defines)]
        # The standards have an FMU export every function. Those that the source lacks answer Error.
        names = [name for name in dir(FMU2Slave if version == 2 else FMU3Slave) if name.startswith(f"fmi{version}")]
        stubs = "".join(f"__attribute__((weak)) int {name}(void) {{ return 3; }}\n" for name in names).encode()
        subprocess.run(["cc", *flags, str(source), "-xc", "-", "-lm", "-o", str(library)], input=stubs, check=True)
    return library.read_bytes()


def contents(folder: Path, version: int, role: str, *defines: str) -> dict[str, bytes]:
    """The files of an FMU of fmu.c, by name."""
    return {
        "modelDescription.xml": description(version, role, "ONCE_PER_PROCESS" in defines).encode(),
        binary_name(version): compiled(SOURCE, folder, version, *defines),
        "resources/data/gain.txt": b"2.5\n",
    }


def pack(path: Path, files: dict[str, bytes]) -> Path:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path
