import bz2
import random
import warnings
from contextlib import suppress

import pytest

from kgemb.corpus import multistream, read_documents
from kgemb.corpus.multistream import decompressing_on
from kgemb.errors import KgembError, KgembWarning

RANDOM = random.Random(0)
TEXTS = [RANDOM.randbytes(200).hex() for _ in range(60)]
STREAMS = [
    bz2.compress(text.encode())
    for text in (
        "<mediawiki>",
        *(
            f"<page><title>P{n}</title><revision><text>{t}</text></revision></page>"
            for n, t in enumerate(TEXTS)
        ),
        "</mediawiki>",
    )
]
DUMP = b"".join(STREAMS)


@pytest.fixture
def unpacked(monkeypatch):
    """What the threads decompressed."""
    results, unpack = [], multistream._unpacked
    monkeypatch.setattr(multistream, "_READ_BYTES", 700)
    monkeypatch.setattr(multistream, "_unpacked", lambda run: results.append(done := unpack(run)) or done)
    return results


def texts(path, threads):
    with decompressing_on(threads):
        return [document.text for document in read_documents(path)]


def test_threads_read_the_pages_in_order(write, unpacked):
    assert texts(write("w.xml.bz2", DUMP), 3) == TEXTS
    assert b"".join(unpacked).count(b"<page>") >= 59


def test_streams_too_large_to_hold_are_streamed(write, unpacked, monkeypatch):
    monkeypatch.setattr(multistream, "_MOST_UNPACKED", 600)
    assert texts(write("w.xml.bz2", DUMP), 3) == TEXTS
    assert None in unpacked


def test_a_cut_off_dump_reads_as_on_one_thread(write, unpacked):
    path = write("w.xml.bz2", DUMP[: len(DUMP) // 2])
    with pytest.warns(KgembWarning, match="cut off"):
        assert texts(path, 3) == texts(path, 1) == TEXTS[:30]


@pytest.mark.parametrize("stream", [9, 10, 11])
def test_a_damaged_stream_is_never_skipped_in_silence(write, unpacked, recwarn, stream):
    damaged = bytearray(DUMP)
    damaged[len(b"".join(STREAMS[:stream])) + 100] ^= 0xFF
    try:
        assert texts(write("w.xml.bz2", bytes(damaged)), 3) == TEXTS[: stream - 1]
        assert "cut off" in str(recwarn.pop(KgembWarning).message)
    except KgembError as error:
        assert "w.xml.bz2" in str(error)


@pytest.mark.parametrize("seed", range(40))
def test_a_mangled_dump_never_gives_other_pages_than_were_written(write, unpacked, seed):
    rng, mangled = random.Random(seed), bytearray(DUMP)
    at = rng.randrange(len(DUMP))
    mangled[at : at + rng.choice([0, 1, 500])] = rng.choice([b"", b"\0", b"BZh91AY&SY", STREAMS[1][:99]])
    with suppress(KgembError), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        read = texts(write("w.xml.bz2", bytes(mangled)), 3)
        assert read == TEXTS or (caught and read == TEXTS[: len(read)])
