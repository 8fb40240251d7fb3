import numpy as np
import pytest
from scipy import sparse

from kgemb.errors import KgembError
from kgemb.factorize import LogisticMF
from kgemb.factorize.logistic_training import Cells, gradients


@pytest.fixture(scope="module", params=["logistic", "als"])
def fitted(request, planted):
    if request.param == "als":
        pytest.importorskip("implicit")
    chances, matrix = planted(900, 200)
    return chances, matrix, LogisticMF(rank=8, solver=request.param).fit(matrix[:800])


def test_probabilities_of_empty_cells_match_the_planted_chances(fitted):
    chances, matrix, model = fitted
    predicted, empty = model.predict_proba(range(800)), matrix[:800].toarray() == 0
    assert predicted[empty & (chances[:800] == 0.3)].mean() == pytest.approx(0.3, abs=0.05)
    assert predicted[empty & (chances[:800] == 0.01)].mean() == pytest.approx(0.01, abs=0.007)


def test_defaults_beat_popularity_on_hidden_cells(planted):
    full = planted(100, 60, groups=2)[1].toarray() > 0
    hidden = full & (np.random.default_rng(1).random(full.shape) < 0.2)
    train = full & ~hidden
    columns, _ = LogisticMF().fit(train).top_k(range(100), 10, exclude=train)
    popular = np.argsort(np.where(train, 1, -train.sum(axis=0)))[:, :10]
    assert np.take_along_axis(hidden, columns, 1).sum() > 1.5 * np.take_along_axis(hidden, popular, 1).sum()


def test_top_k_agrees_with_the_dense_ranking(fitted):
    _, matrix, model = fitted
    columns, probabilities = model.top_k([5, 0], k=500, exclude=matrix[:800])
    dense = np.where(matrix[[5, 0]].toarray() > 0, 0, model.predict_proba([5, 0]))
    np.testing.assert_allclose(probabilities, -np.sort(-dense), rtol=1e-5)
    np.testing.assert_array_equal(columns[:, :5], np.argsort(-dense)[:, :5])
    assert (columns == -1).sum() == matrix[[5, 0]].nnz


def test_fold_in_repeats_fit_and_places_new_rows(fitted):
    _, matrix, model = fitted
    vectors, biases = LogisticMF.from_column_state(model.column_state()).fold_in(matrix)
    np.testing.assert_array_equal(vectors[:800], model.row_vectors)
    np.testing.assert_array_equal(biases[:800], model.row_bias)
    np.testing.assert_array_equal(model.fold_in(matrix[[850]])[0], vectors[[850]])
    best = (vectors[800:] @ model.column_vectors.T + model.column_bias).argmax(axis=1)
    np.testing.assert_array_equal(best % 4, np.arange(800, 900) % 4)
    assert not model.fold_in(sparse.csr_array((2, 200)))[0].any()
    assert model.fold_in(sparse.csr_array((0, 200)))[0].shape == (0, 8)


def test_side_columns_place_a_row_with_no_cells_and_are_predicted(planted):
    matrix, types = planted(200, 80)[1], np.eye(4)[np.arange(200) % 4]
    model = LogisticMF(rank=8).fit(matrix, side=types)
    from_type = model.fold_in(np.zeros((4, 80)), np.eye(4))[0] @ model.column_vectors[:80].T
    assert (from_type.argmax(axis=1) % 4).tolist() == [0, 1, 2, 3]
    from_cells = model.fold_in(matrix)[0] @ model.column_vectors[80:].T
    assert np.mean(from_cells.argmax(axis=1) == types.argmax(axis=1)) > 0.95


def test_the_larger_count_decides(fitted):
    model = fitted[2]
    counts = np.zeros((2, 200))
    counts[:, :2] = [[50, 1], [1, 50]]
    assert ((model.fold_in(counts)[0] @ model.column_vectors.T).argmax(axis=1) % 4).tolist() == [0, 1]


def test_training_stops_once_held_out_cells_get_worse(planted):
    noise = planted(100, 100, groups=1, inside=0.2)[1]
    predicted = LogisticMF(epochs=200, regularization=0).fit(noise).predict_proba(range(100))
    assert predicted[noise.toarray() == 0].mean() == pytest.approx(0.2, abs=0.05)


def test_save_and_load(fitted, tmp_path):
    _, matrix, model = fitted
    model.save(tmp_path / "model")
    loaded = LogisticMF.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba([1, 2]), model.predict_proba([1, 2]))
    np.testing.assert_array_equal(loaded.fold_in(matrix)[0], model.fold_in(matrix)[0])
    (tmp_path / "cut").write_bytes((tmp_path / "model").read_bytes()[:500])
    with pytest.raises(KgembError, match="not a model"):
        LogisticMF.load(tmp_path / "cut")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: LogisticMF().fit(sparse.csr_array((3, 3))), "no filled cell"),
        (lambda _: LogisticMF().fit(np.eye(3), side=np.eye(2)), "side has 2 rows"),
        (lambda _: LogisticMF().fit("text"), "sparse matrix"),
        (lambda _: LogisticMF().predict_proba([0]), "Call fit"),
        (lambda _: LogisticMF(solver="sgd"), "logistic, als"),
        (lambda model: model.predict_proba([800]), "between 0 and 799"),
        (lambda model: model.fold_in(np.eye(3)), "has 200 columns"),
        (lambda model: model.top_k([0], exclude=np.eye(3)), "exclude has shape"),
    ],
)
def test_misuse_is_explained(fitted, call, message):
    with pytest.raises(KgembError, match=message):
        call(fitted[2])


def test_gradient(check_gradient):
    rng = np.random.default_rng(0)
    dense = np.float32([[1, 2, 0, 0, 1], [0, 0, 3, 0, 0], [0, 1, 1, 1, 0]])
    table, penalties = rng.normal(0, 0.5, (10, 4)).astype(np.float32), rng.random((5, 2), np.float32)
    negatives, log_chances = np.int32([4, 0, 2]), -rng.random(5, np.float32)

    def loss(table):
        encoder, columns, bias = table[:5, :3], table[5:, :3], table[5:, 3]
        total = 0
        for i, j in np.ndindex(dense.shape):
            rest = np.where(np.arange(5) == j, 0, dense[i])
            vector = rest @ encoder / (np.linalg.norm(rest) or 1)
            logit = vector @ columns[j] + bias[j] + np.log1p(np.count_nonzero(rest)) - log_chances[j]
            if dense[i, j]:
                squares = [
                    encoder[j] @ encoder[j] + columns[j] @ columns[j],
                    np.sum((encoder - columns)[j] ** 2),
                ]
                total += np.logaddexp(0, -logit) + penalties[j] @ squares / 2
            elif j in negatives:
                total += np.logaddexp(0, logit)
        return total

    matrix = sparse.csr_array(dense)
    slots = np.empty(17, np.int32), np.empty((17, 4), np.float32)
    cells = Cells(matrix.indptr, matrix.indices, matrix.data)
    gradients(table, cells, negatives, log_chances, penalties, np.full(5, -1, np.int32), *slots)
    check_gradient(loss, table, *slots)
