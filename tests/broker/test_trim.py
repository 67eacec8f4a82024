import io
import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import docker
import pytest

from broker.backends import owner_of
from broker.backends.docker_box import JOB_LABEL, OWNER_LABEL
from tests.broker.harness import Sandbox, eventually, hand_on, layer, marker, repository, sleepers

MB = 1 << 20
on_docker = pytest.mark.parametrize("fresh", ["docker-user"], indirect=True)


def data(sandbox):
    return {"inputs": [{"path": "data", "sha256": sandbox.put(os.urandom(MB))}]}


def at_rest(sandbox):
    eventually(lambda: not os.listdir(sandbox.folder / "work"))
    eventually(lambda: sandbox.client.trim(0, dry_run=True)["kept_bytes"] == 0)


def test_the_least_recently_used_goes_first_and_is_fetched_again(fresh, tmp_path):
    for spare in (fresh.folder / "images").iterdir():
        hand_on(spare)
    old, recent = data(fresh), data(fresh)
    source = {"source": fresh.source(repository(tmp_path, {"file": "text"}))}
    image = fresh.derived_image(layer(("file", b"text")), on_base=False)

    def use(**fields):
        assert fresh.run(["absent"], image_digest=image, **fields).run["exit_code"] == 127
        at_rest(fresh)

    for fields in (recent, old, source, recent):
        use(**fields)
    total = fresh.client.trim(1 << 50, dry_run=False)["kept_bytes"]
    expected = {"freed_bytes": MB, "kept_bytes": total - MB}
    assert fresh.client.trim(total - 1, dry_run=True) == expected
    assert fresh.client.trim(total - 1, dry_run=False) == expected
    fresh.asked.clear()
    use(**recent, **source)
    use(**old)
    assert fresh.asked == [old["inputs"][0]["sha256"]]
    assert fresh.client.trim(0, dry_run=False) == {"freed_bytes": total, "kept_bytes": 0}
    caches = ("images", "configs", "sources", "inputs", "scratch/layers", "scratch/packs")
    assert [name for cache in caches for name in fresh.folder.glob(f"{cache}/*")] == []


@on_docker
def test_what_a_job_uses_or_is_being_handed_stays(fresh, tmp_path):
    first, last = data(fresh)["inputs"][0], data(fresh)["inputs"][0] | {"path": "last"}
    source = fresh.source(repository(tmp_path, {"file": "text"}))
    mark, reached, go_on = marker(), Event(), Event()
    setup = f"sleep {mark}; true"
    job = fresh.job("git show HEAD:file; wc -c <data", setup, source=source, inputs=[first, last])

    def open_blob(sha256):
        if sha256 == last["sha256"]:
            reached.set()
            go_on.wait()
            return io.BytesIO(fresh.blobs[sha256])
        return fresh.open_blob(sha256)

    with ThreadPoolExecutor(1) as pool:
        started = pool.submit(fresh.client.start, job, open_blob)
        reached.wait()
        while_handed = fresh.client.trim(0, dry_run=False)
        go_on.set()
        started.result()
    (sleeper,) = eventually(lambda: sleepers(mark))
    assert (while_handed["freed_bytes"], fresh.client.trim(0, False)["freed_bytes"]) == (0, 0)
    sleeper.kill()
    assert fresh.finish(job["key"]).stdout == f"text{MB}\n"


@on_docker
def test_a_docker_image_goes_when_the_last_broker_has_evicted_it(fresh):
    engine, neighbour = docker.APIClient(), Sandbox("docker", "user")
    image = fresh.derived_image(layer(("file", uuid.uuid4().bytes)), on_base=False)
    neighbour.blobs, name = fresh.blobs, f"research-forge-sandbox:{image[7:]}-*"
    try:
        for sandbox in (fresh, neighbour):
            assert sandbox.run(["absent"], image_digest=image).run["exit_code"] == 127
            at_rest(sandbox)
        assert fresh.client.trim(0, dry_run=False)["freed_bytes"] > 0
        assert neighbour.run(["absent"], image_digest=image).run["exit_code"] == 127
        assert neighbour.asked == [image[7:]]
        at_rest(neighbour)
        neighbour.client.trim(0, dry_run=False)
        assert engine.images(name) == []
    finally:
        neighbour.destroy()


@on_docker
def test_a_living_daemon_reaps_orphans_and_spares_its_jobs(fresh):
    engine, mark, owner = docker.APIClient(), marker(), owner_of(fresh.folder)
    fresh.start(["sleep", mark])
    eventually(lambda: sleepers(mark))
    ours = {"label": f"{OWNER_LABEL}={owner}"}
    (live,) = engine.containers(filters=ours)
    labels = {OWNER_LABEL: owner, JOB_LABEL: "docker-orphan"}
    engine.create_container(live["Image"], ["true"], labels=labels)
    (fresh.folder / "work/docker-orphan").mkdir()
    fresh.client.trim(1 << 50, dry_run=False)
    assert [found["Id"] for found in engine.containers(all=True, filters=ours)] == [live["Id"]]
    assert os.listdir(fresh.folder / "work") == [live["Labels"][JOB_LABEL]]
    assert sleepers(mark)
