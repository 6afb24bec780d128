import socket
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import psutil
import pytest
from sklearn.linear_model import Ridge

import ensemble_core as ec
from ensemble_core.jobs import backends
from ensemble_core.jobs.scheduler import Scheduler
from ensemble_core.jobs.work import Step, Work
from ensemble_core.models.training import training_work


def test_processes_give_the_same_numbers_even_if_one_is_killed(fitted):
    model = fitted["multiclass"]
    with closing(Scheduler(backend := backends.Processes())) as scheduler:
        jobs = [
            scheduler.submit(training_work(model.parts.models.rows, spec))
            for spec in model.recipe.models
        ]
        while not any(job.progress for job in jobs):
            time.sleep(0.005)
        worker = psutil.Process(
            next(
                pid
                for pool, last in backend.pools.items()
                if not last.done()
                for pid in pool._processes
            )
        )
        while worker.nice() <= psutil.Process().nice():  # It lowers its own priority as it starts.
            time.sleep(0.005)
        worker.kill()
        for job, expected in zip(jobs, model.parts.models.out_of_fold.predictions, strict=True):
            np.testing.assert_array_equal(job.outcome.result(120).out_of_fold, expected)
        assert any(job.losses for job in jobs)
    assert not backend.folder.exists()


def test_a_full_disk_gives_a_clear_message(fitted, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(backends.cloudpickle, "dump", full)
    with (
        closing(Scheduler(backends.Processes())) as scheduler,
        pytest.raises(ec.InputError, match=r"No space left.*Free some"),
    ):
        scheduler.submit(
            training_work(fitted["binary"].parts.models.rows, ec.Linear())
        ).outcome.result(30)


@pytest.fixture
def cluster(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    commands = [["scheduler", "--port", str(port), "--dashboard-address", "127.0.0.1:0", *local]]
    commands += [
        [
            "worker",
            address,
            "--nthreads",
            "1",
            "--no-nanny",
            "--dashboard-address",
            "127.0.0.1:0",
            *local,
        ]
    ] * 2
    started = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *one], cwd=tmp_path, stderr=subprocess.DEVNULL
        )
        for one in commands
    ]
    try:
        from distributed import Client

        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, 60)
        yield address, started[1]
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_numbers_even_if_a_worker_is_killed(
    cluster, fitted, make_table, monkeypatch
):
    (address, worker), shipped, share = cluster, [], backends.Cluster.share
    monkeypatch.setattr(
        backends.Cluster, "share", lambda self, one: shipped.append(one.key) or share(self, one)
    )
    model = ec.fit(
        make_table("binary"),
        "y",
        cluster=address,
        progress=lambda done: 0.2 < done < 1 and worker.kill(),
    )
    assert worker.wait(5) != 0
    assert model.leaderboard.equals(fitted["binary"].leaderboard)
    assert len(shipped) == 1


def test_an_unreachable_cluster_is_named(make_table):
    with socket.socket() as silent, pytest.raises(ec.InputError, match="No Dask scheduler answers"):
        silent.bind(("127.0.0.1", 0))
        ec.fit(make_table(), "y", cluster=f"127.0.0.1:{silent.getsockname()[1]}")


def test_cancelling_ends_the_worker_and_spares_the_others():
    with closing(Scheduler(backend := backends.Processes())) as scheduler:
        endless = scheduler.submit(Work("endless", [Step(time.sleep, (600,))], list))
        while not (pids := [pid for pool in list(backend.pools) for pid in list(pool._processes)]):
            time.sleep(0.01)
        worker, other = psutil.Process(pids[0]), scheduler.submit(Work.single("other", abs, -3))
        scheduler.cancel(endless)
        assert psutil.wait_procs([worker], 60)[1] == []
        assert other.outcome.result(60) == 3


def test_a_search_and_an_estimator_run_on_a_cluster(cluster, make_table, monkeypatch):
    monkeypatch.setattr(
        "ensemble_core.ensemble.searching.portfolio", lambda: iter([ec.ExtraTrees()])
    )
    there, here = (
        ec.fit(make_table(), "y", models=[Ridge(), ec.DecisionTree()], seconds=600, cluster=one)
        for one in (cluster[0], None)
    )
    assert there.leaderboard.equals(here.leaderboard)
