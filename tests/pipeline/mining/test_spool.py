import tracemalloc

import numpy as np

from kgemb.entity_store import mapping
from kgemb.pipeline.mining.gibbs import Passages
from kgemb.pipeline.mining.occurrences import Occurrences
from kgemb.pipeline.mining.spool import SpoolWriter

SIZE = 3000


def spooled(shards, folder):
    """Every other occurrence is in doubt, and its one word is its own number."""
    writer, place = SpoolWriter(4, folder), np.arange(SIZE)
    for shard in range(shards):
        found = Occurrences(place, place, place + 1, place % 3, np.where(place % 2, -1, shard))
        writer.append(found, Passages(np.arange(SIZE + 1), shard * SIZE + place))
    return writer.finish()


def test_doubts_come_back_by_name_and_their_answers_by_shard(tmp_path, monkeypatch):
    monkeypatch.setattr(mapping, "_SPILL_BYTES", 1000)
    spool, every = spooled(3, tmp_path), np.arange(3 * SIZE)
    doubts = spool.doubts(slice(1, 4), np.array([1, 1, 7, 1]))
    assert doubts.tolist() == [*every[every % 6 == 1], *every[every % 6 == 5][::7]]
    assert spool.passages.selected(doubts).words.tolist() == doubts.tolist()
    spool.found.entity[SIZE + 1] = 9
    assert spool.of_shard(1).entity[:3].tolist() == [1, 9, 1]
    assert spool.of_shard(2).start.tolist() == list(range(0, SIZE, 2))


def test_ten_times_the_shards_take_no_more_memory(tmp_path, monkeypatch):
    def peak(shards):
        tracemalloc.start()
        spooled(shards, tmp_path)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    monkeypatch.setattr(mapping, "_SPILL_BYTES", 1000)
    assert peak(30) < 1.2 * peak(3)
