import pytest

from kgemb import EntityStore, KgembError
from kgemb.corpus import Document, Mention
from kgemb.serve.batching import Batcher, Options


def test_a_faulty_request_does_not_fail_those_batched_with_it(example_store):
    batcher, options = Batcher(), Options(EntityStore.open(example_store))
    good, bad = (Document("Jakarta", mentions=[Mention(0, end)]) for end in (7, 99))
    results = [batcher.submit(options, [document]) for document in [good, good, bad] * 5]
    for first, second, faulty in zip(*[iter(results)] * 3, strict=True):
        assert first.result()[0][0].entity == second.result()[0][0].entity == "Jakarta"
        with pytest.raises(KgembError, match="ends at 99"):
            faulty.result()
