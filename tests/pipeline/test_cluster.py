import os
import socket
from pathlib import Path

import psutil
import pytest

import kgemb
from kgemb import KgembError
from kgemb.pipeline import cluster, counting
from kgemb.pipeline.executor import Executor
from kgemb.pipeline.linking import link_sources

distributed = pytest.importorskip("distributed")

EXAMPLE = Path(kgemb.__file__).parent / "example"


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    # With other settings Dask looks up an outside address, or listens on every interface.
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        processes=True,
        dashboard_address=None,
        memory_limit=0,
        local_directory=str(tmp_path_factory.mktemp("dask")),
    ) as local:
        yield local.scheduler_address


def test_two_workers_build_the_same_store_though_one_is_killed(sharded, scheduler, tmp_path, monkeypatch):
    died = tmp_path / "died"

    def deadly(*arguments):
        try:
            died.touch(exist_ok=False)
        except FileExistsError:
            (tmp_path / f"{os.getpid()}.worker").touch()
            return counting._count(*arguments)  # In a worker, the real one.
        psutil.Process().kill()

    deadly.__annotations__ = counting._count.__annotations__
    monkeypatch.setattr(counting, "_count", deadly)
    sharded.build(tmp_path / "store", scheduler=scheduler)
    assert died.exists()
    assert os.getpid() not in [int(path.stem) for path in tmp_path.glob("*.worker")]
    assert sharded.content(tmp_path / "store") == sharded.content(sharded.store)


def test_workers_link_as_this_process_does_and_follow_an_update(own_store, scheduler):
    def links(linker=None, **options):
        linked = link_sources(linker or kgemb.Linker(own_store), [EXAMPLE / "corpus.jsonl"], **options)
        return [(link.start, link.entity, link.confidence) for _, found in linked for link in found]

    before, opened_before = links(scheduler=scheduler), kgemb.Linker(own_store)
    assert before == links()
    kgemb.remove(own_store, "Seattle")
    assert before != links(scheduler=scheduler) == links()
    assert links(opened_before, scheduler=scheduler) == before


def test_a_workers_error_names_the_line(scheduler, tmp_path):
    (tmp_path / "broken.jsonl").write_text('{"text": "a"}\n{oops\n')
    with pytest.raises(KgembError, match=r"broken\.jsonl, line 2"):
        kgemb.build(tmp_path / "broken.jsonl", tmp_path / "store", scheduler=scheduler)


def test_workers_must_see_the_folder_and_have_the_same_code(scheduler, tmp_path, monkeypatch):
    with pytest.raises(KgembError, match=r"cannot see .*unmounted"):
        Executor(1, scheduler, tmp_path / "unmounted")
    monkeypatch.setattr(cluster, "code_digest", lambda: "another")
    with pytest.raises(KgembError, match="another version of kgemb"):
        Executor(1, scheduler, tmp_path)


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(KgembError, match=r"scheduler at tcp://127\.0\.0\.1:\d+ cannot be reached"):
            Executor(1, f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_two_ranks_of_pbg_train_the_relations_of_a_build(scheduler, tmp_path):
    pytest.importorskip("h5py")
    facts = [(f"p{n}", "lives in", f"city{n % 20}") for n in range(400)]
    facts += [(f"p{n}", "knows", f"p{(n + 20 * step) % 400}") for n in range(400) for step in range(1, 9)]
    settings = {"backend": "pbg", "machines": 2, "rank": 16, "epochs": 3, "negatives": 50, "batch_size": 50}
    store = kgemb.build(
        relations=facts[20:],
        out=tmp_path / "store",
        job={"relations": settings},
        scheduler=scheduler,
        threads=1,
    )
    cities = store.entities.rows([f"city{n}" for n in range(20)])
    scores = store.score_tails([f"p{n}" for n in range(20)], ["lives in"] * 20)[:, cities]
    assert (scores.argmax(axis=1) == range(20)).mean() > 0.5
