import numpy as np
import pytest

from kgemb.factorize.descent import Adagrad, claim_chunk, next_chunk, slots_of
from kgemb.factorize.sampling import draw, sampler_for
from kgemb.factorize.workers import Workers


def test_an_error_in_one_thread_stops_the_others():
    def failing(epoch):
        chunk = claim_chunk(epoch)
        while chunk >= 0:
            if chunk == 5:
                raise MemoryError
            slots_of(epoch, chunk)[0][:] = -1
            chunk = next_chunk(epoch)

    with Workers(3) as workers, pytest.raises(MemoryError):
        Adagrad(np.zeros((4, 2), np.float32), 4, 1.0, workers).run(failing, np.ones(40, int), (0.1, 0.1))


def test_negatives_are_distinct_and_drawn_at_their_stated_chances():
    sampler = sampler_for(np.array([100.0, 0, 1, 2, 3, 4, 5]), 3, np.random.default_rng(0))
    drawn = np.array([draw(sampler, number) for number in range(5000)])
    assert np.diff(np.sort(drawn)).all()
    np.testing.assert_allclose(np.bincount(drawn.ravel()) / 5000, np.exp(sampler.log_chances), atol=0.025)
