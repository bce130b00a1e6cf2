import errno
import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from splicelib import InputError, datasets
from splicelib.experiments import agreement, jobs, plan, records, staleness
from splicelib.experiments.records import ClassicalRecord, Scored
from splicelib.experiments.settings import ClassicalSettings
from splicelib.experiments.store import Finished, Store, key, read_folder
from splicelib.runtime import devices

JOB = ClassicalSettings(dataset="columbia")


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "out", False, {"columbia": "one"})


def obtain(store, name, job=JOB):
    """Return the name in the record, which is this one only if it had to be computed."""
    return store.obtain(job, lambda: Finished(Scored(photos=[name], scores={}))).results.photos[0]


def test_a_record_is_found_by_settings_and_data_not_by_name(store):
    obtain(store, "first")
    store.path("records", JOB, ".json").rename(store.out / "records" / "renamed.json")
    assert obtain(store, "second") == "first"
    assert obtain(store, "third", JOB.but(split="grouped")) == "third"
    store.digests["columbia"] = "two"
    assert store.select(ClassicalRecord) == [] and obtain(store, "fourth") == "fourth"


def test_a_stale_record_is_recomputed_and_set_aside(store, monkeypatch):
    obtain(store, "before")
    assert plan.missing([JOB], store) == []
    today = staleness.today
    monkeypatch.setattr(staleness, "today", lambda m: [x + 0.01 * (m == "blk") for x in today(m)])
    assert plan.missing([JOB], store) == [JOB] and obtain(store, "after") == "after"
    [old] = store.out.glob("records/*.stale")
    assert records.read(old).results.photos == ["before"]


def test_a_full_disk_leaves_no_half_record(store, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", full)
        obtain(store, "lost")
    assert list((store.out / "records").iterdir()) == [] and obtain(store, "kept") == "kept"


def test_two_runs_at_once_compute_a_record_once(store):
    calls = []

    def compute():
        calls.append(1)
        time.sleep(0.2)
        return Finished(Scored(photos=[str(len(calls))], scores={}))

    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(lambda _: store.obtain(JOB, compute).results.photos, range(2)))
    assert found == [["1"]] * 2 and calls == [1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 1, "set', "not a whole record"),
        ('{"format": 2, "settings": {"experiment": "classical"}}', "not a whole record"),
        (json.dumps({"format": records.FORMAT + 1}), "newer"),
    ],
)
def test_a_damaged_or_newer_record_is_named(tmp_path, text, cause):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_folder(tmp_path)


@pytest.mark.parametrize(("shift", "agrees"), [(0.001, True), (0.01, False)])
def test_new_records_are_compared_with_the_committed_ones(store, shift, agrees):
    assert "Nothing was compared" in agreement.report(store.out)[0]
    [old] = [record for record in Store().select(ClassicalRecord) if record.settings == JOB]
    old.results.scores["blk"].f1 = np.add(old.results.scores["blk"].f1, shift).tolist()
    store.obtain(JOB, lambda: Finished(old.results))
    text, verdict = agreement.report(store.out)
    assert verdict == agrees and "scores/blk/f1" in text


def test_a_killed_worker_loses_nothing_and_the_cluster_equals_a_serial_run(
    little_columbia, tmp_path, monkeypatch
):
    from distributed import LocalCluster

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # only the CPU repeats to the last digit
    monkeypatch.delenv("SPLICELIB_REQUIRE_CUDA", raising=False)
    monkeypatch.setattr(devices, "_gpu_works", lambda: False)
    digests = {"columbia": datasets.digest(datasets.load("columbia", little_columbia))}
    serial, spread = (Store(tmp_path / name, False, digests) for name in ("serial", "spread"))
    jobs = [job for job in plan.wanted(serial, epochs=4, seeds=1) if job.split == "random"][:3]
    assert plan.run(jobs, little_columbia, serial, workers=1) == 3
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, **options, memory_limit=0) as cluster,
        ThreadPoolExecutor(1) as pool,
    ):
        running = pool.submit(
            plan.run, jobs, little_columbia, spread, None, cluster.scheduler_address
        )
        while not list(spread.out.glob("checkpoints/*.safetensors")) and not running.done():
            time.sleep(0.02)
        assert not running.done(), running.result()
        for nanny in cluster.workers.values():
            os.kill(nanny.pid, signal.SIGKILL)
        assert running.result(600) == 3

    def essence(store):
        found = store.everything()
        for record in found.values():
            for epoch in getattr(record.results, "history", []):
                del epoch["seconds"]
        return {name: (record.results, record.weights) for name, record in found.items()}

    assert essence(spread) == essence(serial)
    assert plan.run(jobs, little_columbia, spread) == 0


def test_a_job_has_the_same_key_after_its_record_is_read_back():
    for job in [*jobs.all_fused(), *jobs.networks("columbia"), *jobs.markov("grey")]:
        assert key(type(job).model_validate_json(json.dumps(job.stored())), "d") == key(job, "d")
