from kgemb.corpus import Document
from kgemb.linker.threads import size_of
from kgemb.pipeline.sampling import Sample


def sampled(documents, chars, seed=0, by_thread=False):
    sample = Sample(chars, seed, by_thread)
    sample.extend(documents)
    return sample.documents()


def test_a_sample_is_bounded_even_and_in_order():
    documents = [Document(f"{n:09}") for n in range(5000)]
    numbers = [int(d.text) for d in sampled(documents, 200 * size_of(documents[0]))]
    assert len(numbers) == 200 and numbers == sorted(numbers)
    assert 70 < sum(number < 2500 for number in numbers) < 130
    assert sampled(documents, 99) == sampled(documents, 99) != sampled(documents, 99, seed=1)
    assert sampled(documents, 10**6) == documents
    assert len(sampled(documents, 1)) == 1


def test_replies_go_first_and_by_whole_threads():
    documents = [Document("text", parent=f"p{n % 50}" if n < 500 else None) for n in range(1000)]
    parents = [d.parent for d in sampled(documents, 30 * size_of(documents[0]), by_thread=True)]
    assert None not in parents and [parents.count(parent) for parent in set(parents)] == [10] * 3
