import numpy as np
import pytest
from scipy import sparse

from kgemb.factorize import ComplEx, LogisticMF, checkpoints_in, embed_graph
from kgemb.factorize.descent import Adagrad

MATRIX = sparse.random_array((120, 120), density=0.1, rng=0, format="csr")
FACTS = np.insert(np.transpose(MATRIX.nonzero()), 1, MATRIX.indices % 3, axis=1)
MODELS = {
    "logistic": lambda seed: LogisticMF(8, seed, epochs=5).fit(MATRIX).predict_proba([0, 1]),
    "complex": lambda seed: ComplEx(8, seed, epochs=5).fit(FACTS, 120, 3).entity_vectors,
    "node2vec": lambda seed: embed_graph(MATRIX, 8, "node2vec", seed, walks=5, length=10),
}


@pytest.mark.parametrize("fit", MODELS.values(), ids=MODELS)
def test_training_goes_on_from_its_last_epoch_to_the_same_bits(fit, tmp_path, monkeypatch):
    monkeypatch.setattr("kgemb.factorize.checkpoints._PIECE_BYTES", 3000)
    monkeypatch.setattr("kgemb.factorize.complex_training._PART_FACTS", 500)
    epochs, run, stop_at = [], Adagrad.run, []

    def counted(*arguments):
        if [len(epochs)] == stop_at:
            raise KeyboardInterrupt(stop_at.pop())
        epochs.append(run(*arguments))

    monkeypatch.setattr(Adagrad, "run", counted)
    other, _, unbroken, needed = fit(1), epochs.clear(), fit(0), len(epochs)
    stop_at.append(needed + 2)
    with checkpoints_in(tmp_path, seconds=0):
        with pytest.raises(KeyboardInterrupt):
            fit(0)
        np.testing.assert_array_equal(fit(0), unbroken)
        assert len(epochs) == 2 * needed
        (saved,) = tmp_path.iterdir()
        whole = saved.read_bytes()
        for damaged in (whole[:-100], whole[:1000] + bytes(8) + whole[1008:]):
            saved.write_bytes(damaged)
            np.testing.assert_array_equal(fit(0), unbroken)
        np.testing.assert_array_equal(fit(1), other)
