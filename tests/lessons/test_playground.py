import math

import numpy as np
import pytest
from msgspec import structs

import ensemble_core as ec
from ensemble_core.lessons import playground, points
from ensemble_core.lessons.playground import Sample, Scene
from ensemble_core.ui.lessons import tour


def predictions(scene, members=(0, 1, 2, 3)):
    sample = Sample.of(scene)
    return sample, np.array([sample.predictions(scene.models[at]) for at in members])


@pytest.mark.parametrize("shape", ["moons", "circles", "xor", "spiral", "blobs", "surface"])
def test_every_shape_can_be_learnt(shape):
    sample, each = predictions(Scene(shape, noise=0.1, size=500, hidden=24, epochs=300, rounds=150))
    for one in each:
        fresh = sample.scores(one)[1]
        assert fresh < 0.1 if shape == "surface" else fresh > 0.85


def test_strokes_add_and_erase_in_order():
    drawn = points.made_up("blank", 0, 0, 0).with_strokes(
        bytes([10, 10, 0, 200, 200, 1, 12, 12, points.ERASE, 11, 11, 1])
    )
    assert (drawn.places * 255).round().tolist() == [[200, 200], [11, 11]]
    assert drawn.values.tolist() == [1, 1]


def test_the_tour_a_deep_tree_overfits():
    scores = [
        sample.scores(each[0])
        for sample, each in (
            predictions(structs.replace(tour.ONE_TREE, depth=depth), [0])
            for depth in (tour.ONE_TREE.depth, 2, 3, 4, 5)
        )
    ]
    assert scores[0][0] == 1
    assert scores[0][1] < min(0.9, max(fresh for _, fresh in scores) - 0.02)


def test_the_tour_a_forest_jumps_less_and_the_two_parts_add_up():
    draws = [
        predictions(structs.replace(tour.MANY_TREES, seed=seed), [0, 1]) for seed in range(1, 9)
    ]
    fresh = draws[0][0].fresh
    tree, forest = np.array([each[:, -len(fresh) :, 1] for _, each in draws]).swapaxes(0, 1)
    assert (
        playground.bias_and_variance(forest, fresh)[1]
        < 0.4 * playground.bias_and_variance(tree, fresh)[1]
    )
    assert sum(playground.bias_and_variance(tree, fresh)) == pytest.approx(
        np.mean((tree - fresh.values) ** 2)
    )


def test_the_tour_a_mix_beats_each_model():
    sample, each = predictions(tour.MIXED, (0, 2, 3))
    assert sample.scores(each.mean(axis=0))[1] < 0.96 * min(sample.scores(one)[1] for one in each)


def test_the_tour_a_stacker_trusts_the_good_model():
    sample, each = predictions(tour.UNEVEN, members := (0, 2, 3))
    stacker = (
        ec.Stacking().learn(sample.out_of_fold([tour.UNEVEN.models[at] for at in members])).blend
    )
    assert playground.trust(stacker, each, sample.everywhere).argmax() == np.argmax(
        [sample.scores(one)[1] for one in each]
    )
    assert sample.scores(stacker(each, sample.everywhere))[1] > sample.scores(each.mean(axis=0))[1]


@pytest.mark.parametrize("shape", ["blank", "moons"])
def test_a_drawing_is_the_same_without_its_idle_strokes(shape):
    random = np.random.default_rng(0)
    strokes = random.integers([256, 256, 3], size=(1500, 3)).astype(np.uint8).tobytes()
    start = Scene(shape).points
    fewer = start.without_idle(strokes)
    kept = start.places.tolist()
    for *spot, tool in np.frombuffer(strokes, np.uint8).reshape(-1, 3):
        place = np.array(spot) / 255
        kept = (
            [old for old in kept if math.dist(old, place) > 0.05] if tool == 2 else [*kept, place]
        )
    assert len(fewer) < len(strokes) / 2
    for version in (strokes, fewer):
        np.testing.assert_array_equal(start.with_strokes(version).places, kept)


def test_a_resample_still_shows_every_drawn_point():
    strokes = np.random.default_rng(0).integers([256, 256, 2], size=(60, 3)).astype(np.uint8)
    sample = Sample.of(Scene("blank", seed=3, strokes=strokes.tobytes()))
    shown = np.vstack([part.places for part in (sample.training, sample.fresh, sample.undrawn)])
    assert len(sample.undrawn) and len(np.unique(shown, axis=0)) == 60
