import numpy as np
import pytest
from scipy.optimize import approx_fprime

from ensemble_core.lessons import ages, curves, leak, smile

WORKSHOP = np.array(smile.WORKSHOP_WEIGHTS)
FACES = smile.Faces(smile.WORKSHOP_FACES, sigmoid=True)


@pytest.mark.parametrize(
    ("face", "total", "percent"), [(smile.FLAT, -2.3, 9), (smile.VALIDATION_FACE[0], -2.6, 7)]
)
def test_the_workshops_sums(face, total, percent):
    assert smile.pixels(face) @ WORKSHOP == pytest.approx(total)
    assert round(100 * smile.Faces(((face, False),), True).outputs(WORKSHOP)[0]) == percent


def test_training_from_zero_reaches_the_workshops_weights():
    weights = FACES.train()[-1]
    assert FACES.error(weights) == pytest.approx(0.071, abs=0.002)
    assert abs(weights - WORKSHOP).max() < 0.12


def test_nudged_gradients_match_analytic_ones():
    weights = np.random.default_rng(0).normal(size=12)
    analytic = FACES.inputs.T @ (FACES.outputs(weights) - FACES.targets) / 4
    np.testing.assert_allclose(-FACES.moves(weights) / smile.RATE, analytic, atol=1e-5)


def test_without_a_sigmoid_steps_are_whole_and_the_frown_spoils_the_fit():
    faces = smile.Faces((*smile.WORKSHOP_FACES, smile.FROWN), sigmoid=False)
    assert smile.Faces(smile.WORKSHOP_FACES, False).can_fit_exactly()
    assert not faces.can_fit_exactly()
    assert set(np.diff(faces.train(), axis=0).ravel()) == {-1, 0, 1}


def test_only_a_hidden_layer_learns_a_wink():
    faces, random = smile.Faces(smile.WINKS, True), np.random.default_rng(0)
    assert abs(smile.learn_winks(0)[-1] - faces.targets).mean() > 0.45
    assert abs(smile.learn_winks(4)[-1] - faces.targets).max() < 0.1

    def loss(flat):
        outputs = smile.hidden_gradients(faces, flat[:36].reshape(12, 3), flat[36:])[0]
        return -np.log(1 - abs(outputs - faces.targets)).mean()

    flat = random.normal(size=39)
    _, first, second = smile.hidden_gradients(faces, flat[:36].reshape(12, 3), flat[36:])
    np.testing.assert_allclose([*first.ravel(), *second], approx_fprime(flat, loss), atol=1e-5)


def test_two_models_of_age():
    young, old, average, uneven, honest, ceiling = ages.r2_scores(ages.models())
    assert [round(one, 2) for one in (young, old, average)] == [0.91, 0.91, 0.95]
    assert uneven <= average < honest < ceiling
    assert ages.r2_scores(ages.models(1.0)).tolist() == pytest.approx([0.91] * 6)


def test_a_forest_is_smoother_than_its_trees_and_out_of_bag_follows_test():
    forest = curves.grow_forest()
    assert (
        abs(np.diff(forest.trees.mean(axis=0))).max() < abs(np.diff(forest.trees)).max(axis=1).min()
    )
    assert forest.errors["test"].iloc[-1] < forest.errors["test"].iloc[0]
    assert forest.errors["out-of-bag"].iloc[-1] == pytest.approx(
        forest.errors["test"].iloc[-1], rel=0.1
    )


def test_fitting_the_sign_resists_outliers():
    clean, dirty = curves.boost(), curves.boost(curves.OUTLIERS)
    assert clean["squared"].test_errors[-1] < 0.6 * clean["squared"].test_errors[0]
    assert dirty["absolute"].test_errors[-1] < 0.8 * dirty["squared"].test_errors[-1]


def test_the_leak_promises_more_and_delivers_less():
    deep = leak.promises().loc[leak.DEPTHS[-1]]
    leaky, honest = deep.loc[leak.LEAKY], deep.loc[leak.HONEST]
    assert leaky["promised"] < honest["promised"] / 2
    assert leaky["test"] > 1.1 * honest["test"]
    assert honest["promised"] == pytest.approx(honest["test"], rel=0.05)
