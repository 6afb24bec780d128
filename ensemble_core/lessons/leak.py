"""Stack on predictions for rows that the models have seen, and on honest ones."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.blends.stacking import Stacking
from ensemble_core.dataset.building import build_dataset
from ensemble_core.dataset.setup import Setup
from ensemble_core.jobs import local
from ensemble_core.metrics.scores import usual_loss
from ensemble_core.metrics.targets import Targets
from ensemble_core.models.forest import DecisionTree
from ensemble_core.models.linear import Linear
from ensemble_core.models.training import training_work
from ensemble_core.tables.examples import EXAMPLES, example
from ensemble_core.tables.frames import read_frame

DEPTHS = (2, 4, 6, 8, 10, 12, 15, 20)
LEAKY, HONEST = "In-sample", "Out of fold"


def promises() -> pd.DataFrame:
    """For each depth of tree and each way to stack: the promised RMSE, and the test RMSE."""
    # Half are test rows, so that chance alone does not seem to break a promise.
    setup = Setup(EXAMPLES["abalone"].target, test_size=0.5)
    dataset = build_dataset(read_frame(example("abalone"), {}), setup)
    test_rows, test_truth, lines = (
        dataset.rows[dataset.test],
        Targets(dataset.target, dataset.y[dataset.test]),
        {},
    )
    for depth in DEPTHS:
        models = (DecisionTree(depth=depth, leaf_rows=1), Linear())
        honest = OutOfFold.of(
            dataset,
            {one.label: local.run(training_work(dataset, one)).out_of_fold for one in models},
        )
        whole = [one.fit(dataset.training_set(), 0) for one in models]
        leaky = replace(honest, predictions=np.array([one.predict(honest.rows) for one in whole]))
        on_test = np.array([one.predict(test_rows) for one in whole])
        for way, out_of_fold in ((LEAKY, leaky), (HONEST, honest)):
            fitted = Stacking().learn(out_of_fold)
            lines[depth, way] = {
                "promised": usual_loss(out_of_fold.targets, fitted.cross_fitted),
                "test": usual_loss(test_truth, fitted.blend(on_test, test_rows)),
            }
    return pd.DataFrame.from_dict(lines, orient="index")
