"""Stack on predictions for rows that the models have seen, and on honest ones."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ensemble_core import scoring
from ensemble_core.blends.stacking import Stacking
from ensemble_core.dataset.dataset import Setup, prepare
from ensemble_core.ensemble.ensemble import Library
from ensemble_core.jobs import local
from ensemble_core.models.forest import DecisionTree
from ensemble_core.models.linear import Linear
from ensemble_core.models.training import training_work
from ensemble_core.tables.examples import EXAMPLES, example

DEPTHS = (2, 4, 6, 8, 10, 12, 15, 20)
LEAKY, HONEST = "In-sample", "Out of fold"


def promises() -> pd.DataFrame:
    """For each depth of tree and each way to stack: the promised RMSE, and the test RMSE."""
    dataset = prepare(example("abalone"), Setup(EXAMPLES["abalone"].target))
    test_rows, test_y, lines = dataset.rows[dataset.test], dataset.y[dataset.test], {}
    for depth in DEPTHS:
        models = (DecisionTree(depth=depth, leaf_rows=1), Linear())
        honest = Library(
            dataset, tuple(local.run(training_work(dataset, one)) for one in models)
        ).evidence
        whole = [one.fit(dataset.examples(), 0) for one in models]
        leaky = replace(honest, predictions=np.array([one.predict(honest.rows) for one in whole]))
        on_test = np.array([one.predict(test_rows) for one in whole])
        for way, evidence in ((LEAKY, leaky), (HONEST, honest)):
            learnt = Stacking().learn(evidence)
            lines[depth, way] = {
                "promised": scoring.loss(evidence.y, learnt.cross_fitted),
                "test": scoring.loss(test_y, learnt.blend(on_test, test_rows)),
            }
    return pd.DataFrame.from_dict(lines, orient="index")
