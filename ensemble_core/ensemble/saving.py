"""Between an ensemble's parts and a model file."""

from typing import Any, cast

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.blends.out_of_fold import OutOfFold
from ensemble_core.dataset.columns import Rows
from ensemble_core.dataset.dataset import Dataset, directions
from ensemble_core.ensemble.trained_models import SAMPLE_ROWS, TrainedModels
from ensemble_core.evaluation.evaluation import Evaluation
from ensemble_core.explain.importance import Anchors
from ensemble_core.metrics.scores import usual_metric
from ensemble_core.metrics.targets import Targets
from ensemble_core.pipeline.ranges import Spreads
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.model_file import (
    ModelFile,
    Outcomes,
    Record,
    Sample,
    ScoredOutcomes,
    proof_of,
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


def file_content(
    models: TrainedModels,
    recipe: Recipe,
    evaluation: Evaluation,
    record: Record,
    importance: Anchors | None,
    test_blended: np.ndarray | None,
    *,
    rows: bool,
) -> ModelFile:
    out_of_fold, fitted = models.out_of_fold, evaluation.fitted
    # The usual order follows from the seed, and would lead back to the table's rows.
    secret = np.random.default_rng(int(models.key, 16))
    sample, order = None, secret.permutation(len(out_of_fold))
    if rows:
        dataset, count = models.rows, len(models.explain_sample.rows)
        order = np.append(models.order[:count], secret.permutation(models.order[count:]))
        ids = tuple(map(str, dataset.ids[dataset.scored[order[:count]]]))
        sample = Sample(
            models.explain_sample.rows.values, tuple(models.explain_sample.rows.texts), ids
        )
    shuffled, test = out_of_fold[order], None
    if test_blended is not None:
        held = models.test_predictions(models.run)
        targets = held.targets[turns := secret.permutation(len(held.targets))]
        test = Outcomes(
            held.predictions[:, turns],
            targets.y,
            targets.weights,
            held.typical,
            test_blended[turns],
        )
    spreads = None if models.target.classes else models.spreads(models.run)
    profile = models.profile.shareable()
    return ModelFile(
        recipe,
        structs.replace(profile, columns=models.profile.columns) if rows else profile,
        models.members,
        models.absent,
        cast(Any, fitted.blend),
        ScoredOutcomes(
            shuffled.predictions,
            shuffled.y,
            shuffled.targets.weights,
            shuffled.typical,
            fitted.blended[order],
            shuffled.fold,
            shuffled.blocks,
            fitted.cross_fitted[order],
            shuffled.is_timed,
        ),
        test,
        sample,
        record,
        importance,
        spreads and Spreads(spreads.spread, spreads.out_of_fold[order]),
        proof_of(models.members, profile),
    )


def opened_models(file: ModelFile) -> TrainedModels:
    profile, scored, setup, dataset = file.profile, file.scored, file.recipe.setup, None
    if sample := file.sample:
        first = np.arange(len(sample.ids))
        dataset = Dataset(
            setup,
            profile.split,
            profile.target,
            profile.columns,
            Rows(sample.values, np.array(sample.texts, object)),
            scored.y[first],
            scored.fold[first],
            first,
            pd.Index(sample.ids),
            first,
            first,
            left_out=profile.left_out,
        )
    out_of_fold = OutOfFold(
        tuple(one.name for one in file.members),
        scored.predictions,
        Targets(profile.target, scored.y, scored.weights),
        scored.fold,
        usual_metric(profile.target),
        scored.blocks,
        scored.typical,
        profile.columns,
        scored.is_timed,
        setup.seed,
        directions(setup, profile.target, profile.columns),
        {one.name: one.slot for one in file.members},
        dataset.training_set() if dataset and len(dataset.y) == len(scored.y) else None,
    )
    return TrainedModels(file.members, out_of_fold, dataset, file.absent, file)
