import os
import shutil
import signal
import tracemalloc
from functools import partial

import numpy as np
import pytest
from scipy import sparse

import kgemb
from kgemb import EntityStore, KgembError
from kgemb.entity_store import counts, mapping
from kgemb.entity_store.counts import Counts
from kgemb.pipeline import memory, sums
from kgemb.pipeline.executor import Executor
from kgemb.pipeline.memory import Memory, parse_size
from kgemb.pipeline.shards import Corpus
from kgemb.pipeline.spaces import basis
from kgemb.pipeline.sums import Cells, RunningSum


@pytest.fixture
def small_blocks(monkeypatch):
    for module in (counts, sums):
        monkeypatch.setattr(module, "BLOCK_CELLS", 500)
    monkeypatch.setattr(mapping, "_SPILL_BYTES", 1000)


@pytest.mark.parametrize(("text", "size"), [("8GB", 8e9), (" 1.5 GiB", 1.5 * 2**30), ("900m", 9e8), (77, 77)])
def test_sizes_are_read_as_people_write_them(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize(("limit", "cause"), [("8", 'like "8GB"'), ("100MB", "is 0.10 GB, but this job")])
def test_a_hopeless_limit_is_refused_before_any_work(tmp_path, limit, cause):
    with pytest.raises(KgembError, match=cause):
        kgemb.build(entities=[{"id": "a"}], out=tmp_path / "store", memory=limit)
    assert not any(tmp_path.iterdir())


def test_too_many_entities_are_refused_once_they_are_known(sharded, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_PER_ENTITY", 1e10)
    with pytest.raises(KgembError, match=r"limit is 64\.00 GB, but a job with \d\d entities"):
        sharded.build(tmp_path / "store", memory="64GB")


@pytest.mark.parametrize("space", ["relations", "graph"])
def test_a_model_that_cannot_fit_is_refused_before_it_is_learned(tmp_path, space):
    facts = [(f"e{number}", "follows", f"e{number + 1}") for number in range(100)]
    with pytest.raises(KgembError, match="needs at least about"):
        kgemb.build(relations=facts, out=tmp_path / "store", job={space: {"rank": 10**8}}, memory="64GB")


def test_updates_keep_to_a_limit_too(sharded, tmp_path):
    store = shutil.copytree(sharded.store, tmp_path / "store")
    first, second = EntityStore.open(store).ids[:2]
    for change in (
        partial(kgemb.add, store, entities=[{"id": "new"}]),
        partial(kgemb.merge, store, first, second),
        partial(kgemb.remove, store, "new"),
    ):
        with pytest.raises(KgembError, match=r"The memory limit is 0\.10 GB"):
            change(memory="100MB")
        changed = change(memory="64GB")
    assert first not in changed and "new" not in changed


def test_the_text_of_a_sample_is_bounded_where_links_are_sparse():
    dense, thin = (Corpus(characters=characters, links=10**6) for characters in (10**8, 10**11))
    assert dense.share_for(10**5) == 0.1
    assert thin.share_for(10**5) * thin.characters <= 10**8


def test_workers_are_as_many_as_fit():
    memory.give_back()
    used = Memory("64GB").used()  # With a limit, the processes that earlier tests left do not count.
    assert [Memory(int(used + more)).workers(8) for more in (0.7e9, 2.25e9, 64e9)] == [1, 3, 8]
    with Executor(8, memory=Memory(int(used + 0.7e9))) as executor:
        assert set(executor.map(os.getpid, [()] * 3)) == {os.getpid()}


def test_a_job_that_stays_over_its_limit_is_stopped():
    with Memory(Memory().used() + 10**9) as watched:
        watched.limit = 10**6
        with pytest.raises(KgembError, match=r'"ranker" took .* over the memory limit'):
            for _ in range(200):
                watched.check("ranker")
                watched._done.wait(0.05)


def test_a_killed_worker_is_explained():
    with Executor(2) as executor, pytest.raises(KgembError, match="A worker process died"):
        list(executor.map(signal.raise_signal, [(signal.SIGTERM,)] * 2))


def test_spilling_and_releasing_pages_change_nothing(sharded, tmp_path, small_blocks, monkeypatch):
    monkeypatch.setattr(memory, "_MAPPED_SHARE", 0)
    monkeypatch.setattr(memory, "_WATCH_SECONDS", 0.02)
    sharded.build(tmp_path / "store", memory="64GB")
    small, usual = EntityStore.open(tmp_path / "store"), EntityStore.open(sharded.store)
    everyone = np.arange(len(usual))
    for name in ("words", "pages", "graph", "patterns"):
        assert (small.counts(name).take(everyone) != usual.counts(name).take(everyone)).nnz == 0
    np.testing.assert_array_equal(small.vectors(), usual.vectors())


def test_a_sum_of_ten_times_the_shards_takes_no_more_memory(tmp_path, small_blocks):
    def peak(shards):
        rng, total, expected = np.random.default_rng(0), RunningSum(tmp_path), np.zeros(200)
        tracemalloc.start()
        for _ in range(shards):
            rows = rng.integers(200, size=2000)
            expected += np.bincount(rows, minlength=200)
            total.add_cells(Cells.counted(rows, rng.integers(10**6, size=2000)), 200)
        result, most = total.added_to(Counts.empty()), tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        np.testing.assert_array_equal(result.take(np.arange(200)).sum(axis=1), expected)
        return most, result.data.nbytes + result.indices.nbytes

    peak(1)
    (few, _), (many, held) = peak(3), peak(30)
    assert many < min(1.5 * few, held / 2)


def test_a_basis_learns_from_a_bounded_fair_sample():
    matrix = np.zeros((40, 2000), np.float32)
    matrix[:20], matrix[:20, 0], matrix[20:, :10] = 1, 500, 3
    store = EntityStore({}, {}).changed({"counts.words": Counts.of(sparse.csr_array(matrix))})
    sample = sparse.vstack(
        list(basis.sampled_blocks(store, ("words",), np.arange(40), 0, 5200)), format="csr"
    )
    assert 3500 < sample.nnz <= 5200
    np.testing.assert_array_equal(sample[20:, :10].toarray(), 3)
    assert sample[:20, :1].sum() / sample[:20].sum() == pytest.approx(0.2, abs=0.02)
