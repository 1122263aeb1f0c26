import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

XILOOP = Path(sys.executable).with_name("xiloop")

LAG = '''
    import math
    from dataclasses import dataclass

    import xiloop


    @dataclass
    class Lag(xiloop.Plant):
        """tau y' + y = gain u, advanced exactly."""

        gain: float = 2.0
        tau: float = 0.5
        y: float = 0.0

        STATE = ("y",)

        def reset(self):
            self.y = 0.0

        def step(self, command, dt):
            self.y += (self.gain * command - self.y) * -math.expm1(-dt / self.tau)
            return self.y
'''


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    return write


@pytest.fixture
def lag(write):
    """`lag:Lag` in the working folder."""
    return write("lag.py", LAG)


@pytest.fixture
def proportional():
    """A plan whose loop ends at gain kp / (1 + gain kp), which is 2/3 for a gain of 2."""
    return {
        "plant": "first_order",
        "device": {"type": "pid", "params": {"kp": 1, "ki": 0, "kd": 0}},
        "scenarios": [{"name": "step", "setpoint": 1, "duration": 8, "dt": 0.01}],
        "requirements": [{"id": "END", "metric": "final", "min": 0.6, "max": 0.7}],
    }


@pytest.fixture
def command():
    def command(*arguments, status=0):
        done = subprocess.run([XILOOP, *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return command


@pytest.fixture
def start():
    """Starts processes that do not outlive the test. The word `xiloop` stands for the installed command."""
    started = []

    def start(program, *arguments, **options):
        words = [XILOOP if program == "xiloop" else program, *map(str, arguments)]
        started.append(subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def board(start):
    """The port of a virtual board."""
    return int(start("xiloop", "firmware", "--port", 0).stdout.readline().split(":")[-1].split()[0])
