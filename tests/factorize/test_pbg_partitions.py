import numpy as np
import pytest

from kgemb.factorize import pbg

h5py = pytest.importorskip("h5py")


def test_partitions_that_drifted_apart_are_brought_to_one_mean(tmp_path):
    job, model = pbg.Job(tmp_path, 4000, 0, 2, seed=0), tmp_path / "model"
    vectors = np.random.default_rng(0).standard_normal((2000, 4), np.float32)
    model.mkdir()
    (model / "checkpoint_version.txt").write_text("1")
    for partition, drift in enumerate((1, 5)):
        with h5py.File(model / f"embeddings_all_{partition}.v1.h5", "w") as file:
            file["embeddings"] = vectors + drift
    expected = np.sort(np.vstack([vectors, vectors]) + 3, axis=0)
    np.testing.assert_allclose(np.sort(job.read_table(), axis=0), expected, atol=1e-5)
