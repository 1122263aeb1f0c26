"""Carries a campaign's shards to Dask workers and back. They share no disk with this process."""

from __future__ import annotations

import contextlib
import inspect
import json
import queue
import sys
import tempfile
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Callable

from . import _classes, _xiloop
from ._plans import Request, Text

# Files by their paths in a folder. A path that ends in a slash is a folder.
Files = dict[str, bytes]

# Inputs up to this size go inside each task. Larger ones are a task of their own, which each worker fetches once.
_SMALL_BYTES = 1 << 18
# The scheduler holds every task, so the copies together have a limit too.
_COPIED_BYTES = 1 << 26
_MOST_SHARDS = 10_000


def _pack(folder: Path) -> Files:
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def _unpack(files: Files, folder: Path) -> None:
    for name, content in files.items():
        path = folder / name
        if not path.resolve().is_relative_to(folder.resolve()):
            raise _xiloop.BenchError(f"a shard names the file {name}, which is outside its folder")
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if not name.endswith("/"):
            path.write_bytes(content)


def run_shard(inputs: Files, shard: str, scratch: str) -> Files:
    """On a worker: runs one shard on one thread, and returns its sealed folder."""
    with tempfile.TemporaryDirectory(prefix="xiloop-", dir=scratch) as name:
        folder = Path(name).resolve()
        _unpack(inputs, folder)
        plan = Text("plan.yaml", inputs["plan.yaml"].decode(), folder)
        _xiloop.run(_classes.host(), Request(plan, out=folder / "shard", jobs=1, shard=shard), None)
        return _pack(folder / "shard")


def _checked_shard(version: str, inputs: Files, shard: str) -> Files:
    """On a worker, which gets this function's source and nothing else of this module."""
    import distributed

    worker = distributed.get_worker()
    try:
        import xiloop

        found = f"XiLoop {getattr(xiloop, '__version__', 'of an unknown version')}"
    except ImportError:
        found = "no XiLoop"
    if found != f"XiLoop {version}":
        raise ValueError(f"the worker {worker.address} has {found}; install xiloop=={version} on every worker")
    import xiloop._cluster

    return xiloop._cluster.run_shard(inputs, shard, worker.local_directory)


def _submit(client: Any, source: str, inputs: Any, shard: str, key: tuple[str, int]) -> Any:
    # A function sent by name would need this XiLoop on the scheduler, and on a worker before it could check for that.
    # One sent by value travels as bytecode, which crashes a worker that has another version of Python.
    names = {"source": source, "version": _xiloop.VERSION, "inputs": inputs, "shard": shard}
    return client.submit(eval, "exec(source) or _checked_shard(version, inputs, shard)", names, key=key)


def _count(job: _xiloop.Job, threads: int) -> int:
    """Enough shards to keep every thread busy to the end, and each small enough to hold in memory and to lose."""
    most_rows = 1 << 23 if job.keeps_every_trace or job.has_code else 1 << 31
    return min(max(8, 4 * threads, job.rows // most_rows + 1, job.runs // (1 << 19) + 1), _MOST_SHARDS)


@contextlib.contextmanager
def _connected(client: Any) -> Iterator[Any]:
    try:
        import distributed
    except ImportError:
        raise ImportError("a cluster needs Dask: pip install distributed") from None
    if not isinstance(client, str):
        if not isinstance(client, distributed.Client):
            raise ValueError(f"`client` must be a distributed.Client or an address, not a {type(client).__name__}")
        if client.status in ("closing", "closed"):
            raise ValueError("the Dask client is closed; run the campaign before it closes, or connect another")
        yield client
        return
    try:
        own = distributed.Client(client, set_as_default=False)
    except OSError as error:
        raise _xiloop.BenchError(f"no Dask scheduler answers at {client}: {error}") from None
    with own:
        yield own


def _fetch(client: Any, job: _xiloop.Job, count: int, holder: Path) -> list[Path] | None:
    """Runs every shard, and stores each as it ends. Returns their folders, unless the job was stopped."""
    files = {"plan.yaml": job.plan.encode(), **{f"{name}/": b"" for name in job.folders}}
    files |= {name: path.read_bytes() for name, path in job.files}
    source = f"from __future__ import annotations\n{inspect.getsource(_checked_shard)}"
    name, size = uuid.uuid4().hex, sum(map(len, files.values()))
    # Unlike scattered data, a task's result can be made again when the worker that holds it is lost.
    is_small = size <= _SMALL_BYTES and size * count <= _COPIED_BYTES
    inputs = files if is_small else client.submit(dict, files, key=f"xiloop-inputs-{name}")
    ended: queue.SimpleQueue[int] = queue.SimpleQueue()
    pending: dict[int, Any] = {}
    fetcher, folders = ThreadPoolExecutor(1), []

    def take() -> tuple[int, Files]:
        index = ended.get()
        return index, _result(pending[index], f"{index}/{count}")

    try:
        for index in range(1, count + 1):
            pending[index] = _submit(client, source, inputs, f"{index}/{count}", (f"xiloop-{name}", index))
            pending[index].add_done_callback(lambda future: ended.put(future.key[1]))
        while pending and not job.stopped():
            # A result whose worker is lost takes as long as its shard to come, so this thread does not wait for it.
            arrival = fetcher.submit(take)
            while not wait([arrival], timeout=0.05).done:
                if job.stopped():
                    return None
            index, shard = arrival.result()
            folders.append(holder / str(index))
            _unpack(shard, folders[-1])
            pending.pop(index).release()
            if json.loads((folders[-1] / "campaign.json").read_bytes())["hash"] != job.hash:
                raise _xiloop.BenchError(f"shard {index}/{count} ran with other inputs than this campaign's")
            runs, rows = (total * index // count - total * (index - 1) // count for total in (job.runs, job.rows))
            job.progress(runs, rows)
        return None if pending else folders
    finally:
        with contextlib.suppress(Exception):
            client.cancel(list(pending.values()))
        # There is no such shard, so this ends a wait for the next.
        ended.put(0)
        fetcher.shutdown(wait=False)


def _result(future: Any, shard: str) -> Files:
    try:
        return dict(future.result())
    except ValueError as error:
        raise ValueError(f"shard {shard} was refused: {error}") from error
    except Exception as error:
        raise _xiloop.BenchError(f"the cluster could not run shard {shard}: {type(error).__name__}: {error}") from error


def dispatcher(client: Any, shards: int | None = None) -> Callable[[_xiloop.Job], tuple[Path, list[Path]] | None]:
    """What runs a job on a client or at an address. It returns a folder and the shards in it, or None if stopped."""
    if shards is not None and not 1 <= shards <= _MOST_SHARDS:
        raise ValueError(f"`shards` must be from 1 to {_MOST_SHARDS}, not {shards}")

    def dispatch(job: _xiloop.Job) -> tuple[Path, list[Path]] | None:
        with _connected(client) as connected:
            threads = sum(connected.nthreads().values())
            if threads == 0:
                print("The cluster has no workers yet; waiting for one.", file=sys.stderr)
            count, folders = min(shards or _count(job, threads), job.runs), None
            job.beside.mkdir(parents=True, exist_ok=True)
            holder = Path(tempfile.mkdtemp(prefix="shards-", dir=job.beside))
            try:
                folders = _fetch(connected, job, count, holder)
            finally:
                if folders is None and any(holder.iterdir()):
                    advice = f"Run the others with --shard I/{count}, and join them with `xiloop merge`."
                    print(f"The finished shards are kept in {holder}. {advice}", file=sys.stderr)
                elif folders is None:
                    holder.rmdir()
        return None if folders is None else (holder, folders)

    return dispatch
