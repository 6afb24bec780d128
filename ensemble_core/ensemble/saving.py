"""What a model file holds of single rows."""

import numpy as np

from ensemble_core.blends.method import FittedBlend
from ensemble_core.ensemble.trained_models import SAMPLE_ROWS, Run, TrainedModels
from ensemble_core.storage.model_file import (
    Outcomes,
    RowData,
    Sample,
    ScoredOutcomes,
)


def with_rows_notice(models: TrainedModels) -> str:
    kept, rows = min(SAMPLE_ROWS, len(models.rows.scored)), models.profile.training_rows
    which = (
        f"all {rows:,} training rows"
        if kept == rows
        else f"a random {kept:,} of the {rows:,} training rows"
    )
    return f"The file contains {which}, with their ids and targets."


WITHOUT_ROWS_NOTICE = "The file holds no training row, id or free text."


def row_data(
    models: TrainedModels,
    fitted: FittedBlend,
    test_blended: np.ndarray | None,
    run: Run,
    *,
    with_sample: bool,
) -> RowData:
    # The usual order follows from the seed, and would lead back to the table's rows.
    secret = np.random.default_rng(int(models.key, 16))
    order = secret.permutation(len(models.out_of_fold))
    sample = None
    if with_sample:
        dataset = models.rows
        rows = models.explain_sample.rows
        order = np.append(models.order[: len(rows)], secret.permutation(models.order[len(rows) :]))
        ids = dataset.ids[dataset.scored[order[: len(rows)]]]
        sample = Sample(rows.values, tuple(rows.texts), tuple(map(str, ids)))
    shuffled = models.out_of_fold[order]
    scored = ScoredOutcomes(
        shuffled.predictions,
        shuffled.y,
        shuffled.targets.weights,
        shuffled.typical,
        fitted.blended[order],
        shuffled.fold,
        shuffled.blocks,
        fitted.cross_fitted[order],
        shuffled.is_timed,
    )
    test = None
    if test_blended is not None:
        held = models.test_predictions(run)
        test_order = secret.permutation(len(held.targets))
        targets = held.targets[test_order]
        predictions = held.predictions[:, test_order]
        blended = test_blended[test_order]
        test = Outcomes(predictions, targets.y, targets.weights, held.typical, blended)
    spreads = None if models.target.classes else models.spreads(run).out_of_fold[order]
    return RowData(scored, test, spreads, sample)
