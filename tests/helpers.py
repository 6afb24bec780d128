"""Small tables and shortcuts that tests share."""

import numpy as np
import pandas as pd

import ensemble_core as ec
from ensemble_core.checks.preparing import prepare
from ensemble_core.cli import main
from ensemble_core.dataset.setup import Setup
from ensemble_core.ensemble.saving import to_bytes
from ensemble_core.tables.frames import read_frame


def noise(rows, columns=4, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("x")


def quick_fit(table, target="y", **options):
    return ec.fit(table, target, **{"models": [ec.Linear(), ec.RandomForest()]} | options)


def dataset_of(table, target="y", **choices):
    return prepare(read_frame(table, {}), Setup(target, **choices))


def via_csv(table, **options):
    return ec.read_table(table.to_csv(index=False).encode(), **options)


def outputs(model, rows):
    """Numbers or probabilities, shaped (rows, outputs)."""
    return (
        model.predict_proba(rows).to_numpy()
        if model.target.classes
        else model.predict(rows)[:, None]
    )


def row_counts(model):
    profile = model.parts.models.profile
    return profile.training_rows, profile.test_rows


def reopened(model, rows=False):
    return ec.load(to_bytes(model.parts, rows))


def run(*arguments):
    return main([str(one) for one in arguments])
