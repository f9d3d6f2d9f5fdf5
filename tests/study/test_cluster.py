import json
import os
import shlex
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from unittest.mock import Mock

import polars as pl
import pytest

import phonetrait
from phonetrait.ingest.intake import Intake
from phonetrait.ingest.sources import chunks
from phonetrait.study.config.compute import SlurmSettings
from tests.study.support import csv_files

distributed = pytest.importorskip("distributed", reason="needs the cluster extra")

from phonetrait.study.execution import cluster as clusters  # noqa: E402
from phonetrait.study.execution.cluster import cluster_pool, slurm_cluster  # noqa: E402


@contextmanager
def dask(*arguments):
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two one-thread workers on loopback."""
    file = tmp_path / "scheduler.json"
    meet = ("--scheduler-file", file, "--dashboard-address", "127.0.0.1:0")
    with ExitStack() as stack:
        stack.enter_context(dask("scheduler", "--port", "0", *meet))
        for _ in range(2):
            stack.enter_context(dask("worker", "--nthreads", "1", "--no-nanny", *meet))
        with distributed.Client(scheduler_file=str(file), timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
        yield json.loads(file.read_text())["address"]


def test_dask_gives_the_local_tables_though_a_worker_is_killed(
    study, cluster, tmp_path, monkeypatch
):
    from phonetrait.study.execution.cluster import DaskPool

    result, calls = DaskPool._result, []

    def killing_one_mid_run(pool, future):
        calls.append(future)
        if len(calls) == 3:
            pids = pool._client.run(os.getpid)
            os.kill(min(pids.values()), 9)
        return result(pool, future)

    monkeypatch.setattr(DaskPool, "_result", killing_one_mid_run)
    phonetrait.run(study, tmp_path / "dask", scheduler=cluster, quiet=True)
    assert len(calls) > 3
    assert csv_files(tmp_path / "dask") == csv_files(study.parent / "results")

    calls_made = pl.read_csv(study.parent / "logs" / "calls.csv", columns=["person", "time"])
    calls_made.sample(50, seed=0).write_csv(prompts := tmp_path / "prompts.csv")
    hours = {"periods": prompts, "before": "1h", "quiet": True}
    phonetrait.extract(study, tmp_path / "here", **hours)
    largest = max(file.stat().st_size for file in (study.parent / "logs").iterdir())
    with monkeypatch.context() as patch:
        patch.setattr(chunks, "CHUNK_BYTES", largest // 3)
        patch.setattr(Intake, "events", Mock(side_effect=AssertionError("not on a worker")))
        phonetrait.extract(study, tmp_path / "there", **hours, scheduler=cluster)
    assert csv_files(tmp_path / "there") == csv_files(tmp_path / "here")
    assert csv_files(tmp_path / "there")["period_features.csv"].count(b"\n") == 51

    def refuse(task):
        raise phonetrait.InputError(f"line {task} is wrong")

    def time_out(*_):
        raise TimeoutError("the file server does not answer")

    with cluster_pool(cluster, None, print) as pool:
        with pytest.raises(phonetrait.InputError, match="line 7 is wrong"):
            list(pool(refuse, [7], False))
        with pytest.raises(TimeoutError, match="the file server"):
            list(pool(time_out, [7], False))
        assert len(pool._client.nthreads()) == 1


def loopback():
    import psutil

    return next(
        name
        for name, addresses in psutil.net_if_addrs().items()
        if any(address.address == "127.0.0.1" for address in addresses)
    )


def test_slurm_jobs_use_tls_no_dashboard_and_one_thread_a_worker(tmp_path):
    settings = SlurmSettings(cores=3, queue="short", interface=loopback())
    with slurm_cluster(settings, "trial", tmp_path) as jobs:
        script = jobs.job_script()
        assert jobs.scheduler_address.startswith("tls://127.0.0.1")
        (socket,) = jobs.scheduler.http_server._sockets.values()
        host, port = socket.getsockname()
        assert host == "127.0.0.1"
        for page in ("/status", "/info/main/workers.html", "/json/identity.json"):
            with closing(HTTPConnection(host, port, timeout=30)) as connection:
                connection.request("GET", page)
                assert connection.getresponse().status == 404
    for part in ("-p short", "--nthreads 1", "--nworkers 3", "--no-dashboard", "--tls-key"):
        assert part in script
    assert "POLARS_MAX_THREADS=1" in script


def test_paths_with_spaces_reach_the_workers_whole(tmp_path, monkeypatch):
    home = tmp_path / "a home's folder"
    home.mkdir()
    monkeypatch.setattr(clusters.sys, "executable", str(home / "python"))
    with slurm_cluster(SlurmSettings(interface=loopback()), "trial", home) as jobs:
        words = shlex.split(jobs.job_script().strip().splitlines()[-1])
    assert words[0] == str(home / "python")
    assert words[words.index("--tls-key") + 1] == str(home / "key.pem")
    assert words[words.index("--tls-ca-file") + 1] == str(home / "certificate.pem")


@pytest.mark.parametrize(("wrong", "said"), [({"memory": "lots"}, "lots"), ({}, "no such queue")])
def test_jobs_that_cannot_start_are_explained(wrong, said, tmp_path, monkeypatch):
    refusal = subprocess.CompletedProcess([], 1, "", "no such queue")
    monkeypatch.setattr(clusters, "_slurm", lambda *_, **__: refusal)
    monkeypatch.setattr(clusters.shutil, "which", lambda name: name)
    monkeypatch.setattr(clusters.Path, "home", lambda: tmp_path)
    settings = SlurmSettings(interface=loopback(), **wrong)
    with (
        cluster_pool(None, settings, print) as pool,
        pytest.raises(phonetrait.InputError, match=said),
    ):
        list(pool(print, [1], False))
    assert list(tmp_path.iterdir()) == []


def test_the_wait_for_workers_ends_with_the_last_job(monkeypatch):
    future = Mock(**{"exception.side_effect": TimeoutError, "done.return_value": False})
    said, answers = [], iter([False, True])
    pool = clusters.DaskPool(Mock(), said.append, lambda: next(answers))
    monkeypatch.setattr(pool, "_threads", lambda: 0)
    with pytest.raises(phonetrait.PhonetraitError, match="All SLURM jobs have ended"):
        pool._result(future)
    assert (len(said), future.exception.call_count) == (1, 3)
