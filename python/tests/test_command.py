"""The wheel's command, and Ctrl-C."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import xiloop


def test_statuses_and_version(command):
    assert xiloop.__version__ in command("--version").stdout
    command("init", "actuator_pid", "--dir", ".")
    command("run", "testplan.yaml")
    command("run", "testplan.yaml", "--set", "device.kp=12", "--set", "device.kd=0", status=1)
    command("run", "absent.yaml", status=2)


def test_the_c_port_matches_its_prototype_until_it_is_changed(command):
    command("init", "python_prototype", "--dir", ".")
    command("run", "testplan.yaml", "--device", "controller:LevelController")
    command("run", "testplan.yaml", "--out", "ported")
    # The two differ by the rounding of single precision, and so are not one controller run twice.
    assert 0 < xiloop.open("ported").requirements["B2B-1"].measured < 1e-4
    command("verify", "ported", "--rerun", "--allow-code")
    port = Path("controller.c")
    port.write_text(port.read_text().replace(" + (duty - wanted) * ki / kp", ""))
    assert xiloop.run("testplan.yaml").requirements["B2B-1"].verdict == "FAIL"


def test_what_a_class_prints_stays_out_of_the_results(command, lag, write, proportional):
    lag.write_text(lag.read_text() + "\nprint('loaded')\n")
    write("plan.yaml", json.dumps({**proportional, "plant": "lag:Lag"}))
    done = command("run", "plan.yaml", "--json")
    assert json.loads(done.stdout)["passed"] is True
    assert "loaded" in done.stderr


SLOW = """
    import os

    import lag

    class Endless(lag.Lag):
        def reset(self):
            os.write(1, b"running\\n")

    class Stuck(lag.Lag):
        def step(self, command, dt):
            os.write(1, b"running\\n")
            while True:
                pass
"""

# Another thread can tell that the call has begun only if that lets go of the interpreter.
NATIVE = """
import sys, threading
sys.setswitchinterval(1e6)
begun = threading.Event()
threading.Thread(target=lambda: (begun.wait(), print("running", flush=True))).start()
def watch(frame, event, function):
    if event == "c_call" and function in (xiloop._xiloop.run, xiloop._xiloop.simulate):
        begun.set()
sys.setprofile(watch)
"""


@pytest.fixture
def endless(lag, write, proportional):
    write("slow.py", SLOW)
    proportional["scenarios"][0] |= {"duration": 1e6, "dt": 0.001}
    write("plan.yaml", json.dumps({**proportional, "sweep": {"grid": {"device.kp": list(range(1, 1001))}}}))


@pytest.mark.parametrize(
    "script",
    [
        "xiloop.run('plan.yaml', plant='slow:Endless')",
        "xiloop.run('plan.yaml', plant='slow:Stuck')",
        "xiloop.LoopEngine(xiloop.PIDDevice(), slow.Stuck()).run(1, 1)",
        NATIVE + "xiloop.run('plan.yaml')",
        NATIVE + "xiloop.LoopEngine(xiloop.PIDDevice(), xiloop.ActuatorPlant()).run(1, 9000, realtime=True)",
    ],
    ids=["class", "stuck class", "stuck object", "built in", "real time"],
)
def test_ctrl_c_in_a_script(endless, start, script):
    # A test runner in the background passes on its own deafness to the signal.
    prelude = "import signal, slow, xiloop; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    process = start(sys.executable, "-c", prelude + script, stderr=subprocess.PIPE)
    assert process.stdout.readline() == "running\n"
    process.send_signal(signal.SIGINT)
    assert process.communicate()[1].splitlines()[-1] == "KeyboardInterrupt"
    assert not list(Path().glob("artifacts/*/manifest.json"))


def test_ctrl_c_in_the_command(endless, write, start):
    write("plan.yaml", Path("plan.yaml").read_text().replace("first_order", "slow:Endless"))
    process = start("xiloop", "run", "plan.yaml", "--out", "out", stderr=subprocess.PIPE)
    assert process.stdout.readline() == "running\n"
    process.send_signal(signal.SIGINT)
    assert "--resume" in process.communicate()[1]
    assert (process.returncode, xiloop.open("out").verdict) == (130, None)
