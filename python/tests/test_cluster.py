"""A real scheduler and real workers, each a process in a folder of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client

import xiloop

DASK = Path(sys.executable).with_name("dask")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

# On a worker that is given a port, a run reports there and then waits for ever.
GATED = """
    import os
    import socket
    import threading

    from lag import Lag

    class Gated(Lag):
        def reset(self):
            super().reset()
            if "REPORT_TO" in os.environ and self.tau > float(os.environ["REPORT_PAST_TAU"]):
                socket.create_connection(("127.0.0.1", int(os.environ["REPORT_TO"])))
                threading.Event().wait()
"""


class Cluster:
    def __init__(self, start, folder):
        self.start, self.folder, self.workers = start, folder, 0
        self.scheduler = self.spawn("scheduler", ["scheduler", "--port", 0], {}, subprocess.STDOUT)
        self.address = next(line for line in self.scheduler.stdout if "Scheduler at:" in line).split()[-1]
        self.client = Client(self.address, set_as_default=False, timeout=300)

    def spawn(self, name, arguments, environment, stderr=None):
        folder = self.folder / name
        folder.mkdir()
        environment = {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(folder), **environment}
        return self.start(DASK, *arguments, *LOOPBACK, cwd=folder, env=environment, stderr=stderr)

    def add_worker(self, **environment):
        self.workers += 1
        arguments = ["worker", self.address, "--nthreads", 1, "--no-nanny"]
        worker = self.spawn(f"worker-{self.workers}", arguments, environment)
        self.client.wait_for_workers(self.workers)
        return worker


@pytest.fixture
def cluster(start, tmp_path_factory):
    cluster = Cluster(start, tmp_path_factory.mktemp("cluster"))
    with cluster.client:
        yield cluster


@pytest.fixture
def gated(lag, write, proportional):
    """A plan of 60 runs, a socket that hears of a held run, and what makes a worker hold one."""
    write("gated.py", GATED)
    sweep = {"grid": {"plant.tau": [0.2, 0.3, 0.4]}, "tolerances": {"plant.gain": {"pct": 30}}, "samples": 19}
    plan = write("plan.yaml", json.dumps({**proportional, "plant": "gated:Gated", "sweep": sweep}))
    with socket.create_server(("127.0.0.1", 0)) as reports:
        reports.settimeout(300)
        yield plan, reports, {"REPORT_TO": str(reports.getsockname()[1]), "REPORT_PAST_TAU": "0"}


def assert_same(ours, local):
    assert (ours.verdict, ours.campaign["hash"], ours.verify()) == (local.verdict, local.campaign["hash"], [])
    for table in "runs", "checks", "telemetry":
        assert getattr(ours, table).to_pyarrow().equals(getattr(local, table).to_pyarrow())
    assert ours.manifest["requirements"] == local.manifest["requirements"]
    assert not list(ours.path.parent.glob("shards-*"))


def test_a_worker_is_killed_in_mid_sweep(cluster, gated, start):
    plan, reports, holding = gated
    local = xiloop.run(plan)
    victim = cluster.add_worker(**holding)
    cluster.add_worker()
    campaign = start("xiloop", "run", plan, "--cluster", cluster.address, "--out", "out")
    reports.accept()[0].close()
    # The files have left with the job, and no worker can lean on this folder.
    Path("lag.py").unlink()
    victim.kill()
    assert (campaign.wait(), local.verdict) == (1, "FAIL")
    assert_same(xiloop.open("out"), local)


def test_sweeps_from_python(cluster, command, proportional, write):
    cluster.add_worker()
    cluster.add_worker()
    # A sweep too large to keep every trace, with a yield and searches, and an input too large to go with each task.
    write("profile.csv", "t,level\n" + "".join(f"{k / 5000},{1 + k % 7 / 1000}\n" for k in range(40001)))
    proportional["scenarios"][0]["setpoint"] = {"file": "profile.csv", "column": "level"}
    proportional["requirements"][0]["min_yield"] = 0.9
    proportional["sweep"] = {"tolerances": {"plant.K": {"normal": {"sd": 0.1}}}, "samples": 7000, "search": True}
    assert_same(xiloop.run(proportional, client=cluster.client, shards=5), xiloop.run(proportional))
    command("init", "python_prototype", "--dir", "example")
    assert_same(
        xiloop.run("example/testplan.yaml", client=cluster.address, shards=2), xiloop.run("example/testplan.yaml")
    )


def test_a_worker_of_another_version_is_refused(cluster, command, proportional, write):
    other = write("other/xiloop.py", "__version__ = '1.0.0'").parent
    cluster.add_worker(PYTHONPATH=str(other))
    write("plan.yaml", json.dumps(proportional))
    refusal = command("run", "plan.yaml", "--cluster", cluster.address, status=2).stderr
    assert f"has XiLoop 1.0.0; install xiloop=={xiloop.__version__}" in refusal
    assert not list(Path().glob("artifacts/*"))


def test_no_bytecode_travels(cluster, proportional, write, monkeypatch):
    # A worker with another version of Python would crash on it. This one notes each function that arrives so.
    watch = """
        from pathlib import Path

        from cloudpickle import cloudpickle

        def dask_setup(worker):
            make = cloudpickle._make_function
            cloudpickle._make_function = lambda *parts: Path("arrived").touch() or make(*parts)
    """
    cluster.add_worker(DASK_DISTRIBUTED__WORKER__PRELOAD=repr([str(write("watch.py", watch))]))
    xiloop.run(proportional, client=cluster.client).assert_passed()
    # Inputs that are large are a task of their own.
    monkeypatch.setattr("xiloop._cluster._SMALL_BYTES", 0)
    xiloop.run(proportional, client=cluster.client).assert_passed()
    assert not (cluster.folder / "worker-1/arrived").exists()
    cluster.client.submit(lambda: 0).result()
    assert (cluster.folder / "worker-1/arrived").exists()


def test_many_shards_share_one_copy_of_the_inputs(cluster, proportional, monkeypatch):
    cluster.add_worker()
    monkeypatch.setattr("xiloop._cluster._COPIED_BYTES", 1000)
    proportional["sweep"] = {"tolerances": {"plant.K": {"pct": 1}}, "samples": 20}
    assert_same(xiloop.run(proportional, client=cluster.client), xiloop.run(proportional))
    prefixes = cluster.client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.task_prefixes))
    assert "xiloop-inputs" in prefixes


def test_a_client_that_cannot_serve_is_refused(cluster, proportional):
    with pytest.raises(ValueError, match=r"must be a distributed\.Client or an address, not a Cluster"):
        xiloop.run(proportional, client=cluster)
    cluster.client.close()
    with pytest.raises(ValueError, match="client is closed"):
        xiloop.run(proportional, client=cluster.client)


def test_an_interrupted_campaign_can_be_finished_by_hand(cluster, command, gated, start):
    plan, reports, holding = gated
    cluster.add_worker(**{**holding, "REPORT_PAST_TAU": "0.35"})
    campaign = start("xiloop", "run", plan, "--cluster", cluster.address, "--out", "out", stderr=subprocess.PIPE)
    reports.accept()[0].close()
    campaign.send_signal(signal.SIGINT)
    advice = campaign.communicate()[1]
    assert (campaign.returncode, Path("out").exists(), "--resume" in advice) == (130, False, False)
    # How many had arrived by then is a matter of timing, and any number must do.
    shards = {int(folder.name): folder for folder in Path().glob("shards-*/*")}
    assert ("--shard I/8" in advice) == bool(shards)
    folders = [shards.get(index) or xiloop.run(plan, shard=f"{index}/8").path for index in range(1, 9)]
    command("merge", *folders, "--out", "merged/out", status=1)
    assert_same(xiloop.open("merged/out"), xiloop.run(plan))


def test_a_lost_scheduler_is_an_error(cluster, gated, start):
    plan, reports, holding = gated
    cluster.add_worker(**holding)
    cluster.client.close()
    # This is also how long a client tries to come back.
    patience = {**os.environ, "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "10s"}
    campaign = start("xiloop", "run", plan, "--cluster", cluster.address, env=patience, stderr=subprocess.PIPE)
    reports.accept()[0].close()
    cluster.scheduler.kill()
    assert "the cluster could not run shard" in campaign.communicate()[1]
    assert (campaign.returncode, list(Path().glob("artifacts/*"))) == (3, [])


def test_what_stays_local(board, proportional, lag):
    # This client fails on any use.
    client = object()
    assert xiloop.run(
        proportional,
        device=xiloop.SocketDevice(port=board, params={"kp": 1, "ki": 0, "kd": 0}, timeout=60),
        client=client,
    )
    with pytest.raises(ValueError, match="already holds"):
        xiloop.run(proportional, client=client, out=".")
    patched = xiloop.ActuatorPlant()
    patched.reset = lambda: None
    with pytest.raises(ValueError, match="cannot go to a cluster"):
        xiloop.run(proportional, plant=patched, client=client)
