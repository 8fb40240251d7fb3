import numpy as np

from kgemb.factorize.triples import random_part


def test_the_parts_of_an_epoch_hold_each_fact_once_and_differ_from_the_next():
    facts = np.arange(3000).reshape(-1, 3)
    first, second = ([random_part(facts, part, 3, (0, epoch)) for part in range(3)] for epoch in (0, 1))
    np.testing.assert_array_equal(np.sort(np.concatenate(first), axis=0), facts)
    assert not np.array_equal(first[0], second[0])
