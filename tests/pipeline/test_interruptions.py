import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
import time

import pytest

import kgemb
from kgemb import EntityStore, KgembError, KgembWarning
from kgemb.corpus.problems import warn
from kgemb.disk import CACHE_SUFFIX
from kgemb.entity_store import files
from kgemb.pipeline import counting, workfiles
from kgemb.pipeline.parsing import cached_parse
from kgemb.pipeline.settings import Settings
from kgemb.pipeline.workspace import workspace

resource = pytest.importorskip("resource")

NAMING = ["os.rename", "os.link"]
NEWCOMER = {"text": "Quill sang in Seattle.", "mentions": [{"start": 0, "end": 5, "entity": "Quill"}]}
UPDATES = {
    "add": lambda store: kgemb.add(store, [NEWCOMER], threads=1),
    "remove": lambda store: kgemb.remove(store, "Seattle", threads=1),
}


def cache_of(store):
    return store.with_name(store.name + CACHE_SUFFIX)


def listing(folder):
    return {path.name for path in folder.iterdir()} - {files.LOCK}


def killed(job, events, folder, after):
    """Run the job in a child that is killed just before it names or removes that many files there."""

    def child():
        left = [after]

        def count(name, arguments):
            if name in events and str(folder) in f"{arguments[0]} {arguments[1]}":
                left[0] -= 1
                if not left[0]:
                    os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(count)
        job()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL


def stages_run(capsys):
    return [line.split()[0] for line in capsys.readouterr().err.splitlines() if "cached" not in line]


def test_a_build_killed_again_and_again_ends_in_the_same_store(sharded, own_store):
    old, cache = sharded.content(own_store), cache_of(own_store)
    for folder, after in ((cache, 4), (cache, 60), (cache, 90), (f"{own_store}{os.sep}", 20)):
        killed(lambda: sharded.build(own_store), NAMING, folder, after)
        assert sharded.content(own_store) == old
    sharded.build(own_store)
    assert sharded.content(own_store) == sharded.content(sharded.store)
    for folder, unbroken in ((own_store, sharded.store), (cache, cache_of(sharded.store))):
        assert listing(folder) == listing(unbroken)


def test_a_resumed_pass_repeats_only_unfinished_and_damaged_shards(sharded, tmp_path, monkeypatch):
    store, counted, gather = tmp_path / "store", [], counting.gather_evidence

    def spy(*arguments):
        counted.append(1)
        if len(counted) == 4:
            raise KeyboardInterrupt
        return gather(*arguments)

    monkeypatch.setattr(counting, "gather_evidence", spy)
    with pytest.raises(KeyboardInterrupt):
        sharded.build(store)
    damaged = max(cache_of(store).glob("count-*.progress/*"))
    damaged.write_bytes(damaged.read_bytes()[:-1])
    sharded.build(store)
    assert len(counted) == 4 + 2 + 1  # The last is the held-out shard.
    assert sharded.content(store) == sharded.content(sharded.store)


@pytest.mark.parametrize("update", UPDATES.values(), ids=UPDATES)
def test_a_killed_update_leaves_the_old_store_or_the_new(sharded, own_store, tmp_path, monkeypatch, update):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    old, inside = sharded.content(own_store), f"{own_store}{os.sep}"
    new = sharded.content(update(shutil.copytree(own_store, tmp_path / "unbroken")).path)
    killed(lambda: update(own_store), NAMING, inside, 10)
    assert sharded.content(own_store) == old
    doomed = min({part.file for part in old.parts.values()} - {part.file for part in new.parts.values()})
    killed(lambda: update(own_store), ["os.remove"], own_store / doomed, 1)
    assert sharded.content(own_store) == new


def test_a_killed_jobs_temporary_folder_goes_and_a_running_one_stays(own_store, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with workfiles.temporary_folder() as running:
        killed(lambda: UPDATES["add"](own_store), NAMING, "kgemb-work-", 2)
        assert len(list(tmp_path.glob("kgemb-work-*"))) == 2
        with workfiles.temporary_folder() as third:
            assert set(tmp_path.glob("kgemb-work-*")) == {running, third}


@pytest.mark.parametrize("job", ["build", *UPDATES])
def test_a_full_disk_is_named_and_changes_nothing(sharded, own_store, job):
    old, names = sharded.content(own_store), listing(own_store)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(KgembError, match="no room to write in"):
            UPDATES.get(job, sharded.build)(own_store)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert sharded.content(own_store) == old
    assert listing(own_store) == names


@pytest.fixture
def built(sharded, tmp_path):
    shutil.copytree(cache_of(sharded.store), cache_of(tmp_path / "store"))
    return tmp_path / "store"


def test_a_new_fact_leaves_the_text_spaces_alone(sharded, built, tmp_path, capsys):
    more = tmp_path / "more.tsv"
    more.write_text(sharded.relations.read_text("utf-8") + "Seattle\trivals\tPortland, Oregon\n", "utf-8")
    before = listing(cache_of(built))
    sharded.build(built, relations=more, progress=True)
    assert stages_run(capsys)[:4] == ["count", "graph", "relations", "ranker"]
    assert len(list(cache_of(built).glob("graph-*"))) == 1
    assert before - listing(cache_of(built))


def test_the_machines_settings_rerun_nothing_and_a_damaged_shard_is_read_again(sharded, built, capsys):
    for shard in cache_of(built).glob("?" * 24 + ".shard"):
        shard.write_bytes(b"")
    sharded.build(built, memory="64GB", progress=True)
    assert stages_run(capsys) == ["read"]
    assert sharded.content(built) == sharded.content(sharded.store)


def test_a_cached_stage_repeats_its_warnings(tmp_path):
    for _ in range(2):
        with (
            workspace(Settings(), False, tmp_path / "store") as work,
            pytest.warns(KgembWarning, match="odd"),
        ):
            store = work.stage("one", 0, EntityStore({}, {}), lambda same: warn("odd") or same)
    assert (work.reused, store.facts) == ({"one"}, {})


@pytest.mark.parametrize("kept", [0, 300])
def test_a_damaged_parse_is_made_again(tmp_path, kept):
    lemmas = cached_parse("slim", ["Seattle beat Portland."], tmp_path).lemmas
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:kept])
    assert cached_parse("slim", ["Seattle beat Portland."], tmp_path).lemmas == lemmas


def test_a_second_build_says_that_it_waits(tmp_path, capsys):
    began, ended = threading.Event(), threading.Event()

    def first():
        with workspace(Settings(), False, tmp_path / "store"):
            began.set()
            time.sleep(1)
            ended.set()

    threading.Thread(target=first).start()
    assert began.wait(60)
    with workspace(Settings(), True, tmp_path / "store"):
        assert ended.is_set()
    assert "Waiting for another build" in capsys.readouterr().err
