"""Two models of age: one is good below 50, and the other above."""

import numpy as np
import pandas as pd

from ensemble_core.blends.averaging import Weighted
from ensemble_core.blends.conditional import Conditional
from ensemble_core.blends.methods import BlendMethod
from ensemble_core.dataset.setup import Setup
from ensemble_core.ensemble.outside import outside_models
from ensemble_core.ensemble.trained_models import TrainedModels
from ensemble_core.metrics.scores import METRICS
from ensemble_core.tables.frames import read_frame

PEOPLE = 1200
SOLO_R2 = 0.91
SWITCH = 50.0
USUAL_SHARED = 0.1
YOUNG, OLD, TRUE_AGE = "Good below 50", "Good above 50", "true age"
SIDES = {"below": {YOUNG: 1.0, OLD: 0.0}, "above": {YOUNG: 0.0, OLD: 1.0}}
BLENDS: dict[str, BlendMethod] = {
    "Average": Weighted({YOUNG: 0.5, OLD: 0.5}),
    "70/30": Weighted({YOUNG: 0.7, OLD: 0.3}),
    "Switch on predicted age": Conditional(None, YOUNG, SWITCH, **SIDES),
    "Switch on true age (a ceiling)": Conditional(TRUE_AGE, None, SWITCH, **SIDES),
}


def models(shared: float = USUAL_SHARED) -> TrainedModels:
    """`shared` is the part of each model's error that the other makes too."""
    random = np.random.default_rng(0)
    age, common = random.uniform(10, 90, PEOPLE), random.normal(size=PEOPLE)
    table = pd.DataFrame({"age": age, TRUE_AGE: age})
    for name, is_good in ((YOUNG, age <= SWITCH), (OLD, age > SWITCH)):
        own = random.normal(size=PEOPLE) * np.where(is_good, 1, 5)
        errors = np.sqrt(1 - shared) * own / own.std() + np.sqrt(shared) * common
        table[name] = age + errors * np.sqrt((1 - SOLO_R2) * age.var() / np.mean(errors**2))
    return outside_models(read_frame(table, {}), Setup("age"), gates=[TRUE_AGE])


def r2_scores(members: TrainedModels) -> pd.Series:
    out_of_fold = members.out_of_fold
    lines = dict(zip(members.names, out_of_fold.predictions, strict=True))
    lines |= {name: method.learn(out_of_fold).blended for name, method in BLENDS.items()}
    return pd.Series(
        {name: METRICS["r2"].score(out_of_fold.targets, one) for name, one in lines.items()}
    )
