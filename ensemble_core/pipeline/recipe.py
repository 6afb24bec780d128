"""Everything that the user chose, as one small value that can be stored, linked and compared."""

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, cast

import numpy as np
from msgspec import Struct, structs

from ensemble_core.base.errors import InputError
from ensemble_core.blends.averaging import Optimised
from ensemble_core.blends.conditional import Conditional
from ensemble_core.blends.methods import BlendMethod
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.target import Target
from ensemble_core.metrics.metric import Metric
from ensemble_core.metrics.scores import metric_for
from ensemble_core.metrics.threshold import Threshold
from ensemble_core.models.estimator import Estimator
from ensemble_core.models.families import MOST_MODELS, Model, checked_models, default_models

# A user's own metric lives only in Python, as their own estimators do. What is stored is a name.
if TYPE_CHECKING:
    MetricChoice = str | Metric
else:
    MetricChoice = str


class Recipe(Struct, frozen=True, omit_defaults=True):
    setup: Setup
    models: tuple[Model, ...] | None = None  # None means the defaults for the table.
    blend: BlendMethod = Optimised()
    threshold: Threshold | None = None  # None means whatever suits the metric.
    metric: MetricChoice | None = None  # To judge by, if not what the members trained for.
    # A model's id outlasts its name and its settings. Left empty, they count from zero.
    model_ids: tuple[int, ...] = ()
    # What a search tried and left off the board. An honest score must repeat that choice.
    also_tried: tuple[Model, ...] = ()

    def lineup(self, dataset: Dataset) -> dict[int, Model]:
        """The models by id."""
        models = self.models or default_models(dataset)
        is_known = len(set(self.model_ids)) == len(models)
        return dict(zip(self.model_ids if is_known else range(len(models)), models, strict=True))

    def with_lineup(self, before: Mapping[int, Model], after: Mapping[int, Model]) -> "Recipe":
        """Change the models. The blend follows those that are renamed, and lets go of the
        removed."""
        labels = [model.label for model in after.values()]
        for id_ in before.keys() & after.keys():
            if after[id_].label != before[id_].label and labels.count(after[id_].label) > 1:
                raise InputError(f"The name '{after[id_].label}' is taken. Choose another.")
        after = dict(zip(after, checked_models(list(after.values())), strict=True))
        blend = cast(BlendMethod, self.blend.with_names(new_names(before, after)))
        fits = ({id_: model.fingerprint for id_, model in side.items()} for side in (before, after))
        # Once the list is the user's own, the search that made it has no more say.
        also_tried = self.also_tried if next(fits) == next(fits) else ()
        return structs.replace(
            self,
            models=tuple(after.values()),
            model_ids=tuple(after),
            blend=blend,
            also_tried=also_tried,
        )

    def with_setup(self, setup: Setup) -> "Recipe":
        """A new question starts the blend afresh. Any other change keeps what still applies."""
        if (setup.target, setup.task) != (self.setup.target, self.setup.task):
            return Recipe(
                structs.replace(setup, metric=None), self.models, model_ids=self.model_ids
            )
        gone = {*setup.drop, *setup.ids, *setup.monotone, setup.weight}
        gone |= self.setup.formulas.keys() - setup.formulas.keys()
        has_same_fits = structs.replace(setup, positive=self.setup.positive) == self.setup
        recipe = structs.replace(self, setup=setup, also_tried=self.also_tried * has_same_fits)
        if isinstance(self.blend, Conditional) and len(setup.formulas) == len(self.setup.formulas):
            # A formula that is renamed keeps its place.
            names = dict(zip(self.setup.formulas, setup.formulas, strict=True))
            column = names.get(self.blend.column or "", self.blend.column)
            recipe = structs.replace(recipe, blend=structs.replace(self.blend, column=column))
        return recipe.keeping_columns(lambda name: name not in gone)

    def asking_as(self, earlier: "Recipe", tried: str) -> "Recipe":
        """With the choices that belong to an earlier recipe's target and task.

        `tried` is the target in between, which goes back to any other job that it had.
        """
        names = ("task", "positive", "metric", "blanks", "monotone", "idle_monotone", "old_folds")
        setup = structs.replace(
            self.setup, **{name: getattr(earlier.setup, name) for name in names}
        )
        if (split := earlier.setup.split) and tried in split.columns and setup.split is None:
            setup = structs.replace(setup, split=split)
        if earlier.setup.weight == tried and setup.weight is None:
            setup = structs.replace(setup, weight=tried)
        setup = setup.without_target_in_features()
        if (earlier.models, earlier.model_ids) == (self.models, self.model_ids):
            return earlier.with_setup(setup)
        return structs.replace(
            self, setup=setup, threshold=earlier.threshold, metric=earlier.metric
        )

    def for_members(self, names: Collection[str]) -> "Recipe":
        """The default models follow the setup, so one that had a weight may be gone."""
        if self.models is not None or self.blend.model_names <= set(names):
            return self
        return structs.replace(self, blend=self.blend.with_names({name: name for name in names}))

    def keeping_columns(self, is_kept: Callable[[str], bool]) -> "Recipe":
        return structs.replace(self, blend=self.blend.keeping_columns(is_kept))

    def judge(self, target: Target, y: np.ndarray) -> Metric:
        """The one metric that the blend and every score go by."""
        return metric_for(self.metric or self.setup.metric, target, y)

    def without_estimators(self) -> "Recipe":
        """As it can be stored: a user's own estimators live only in Python."""
        models, others = (
            tuple(one for one in group if not isinstance(one, Estimator))
            for group in (self.models or (), self.also_tried)
        )
        ids = self.model_ids if models == self.models else ()
        return structs.replace(self, models=models or None, model_ids=ids, also_tried=others)


def new_names(before: Mapping[int, Model], after: Mapping[int, Model]) -> dict[str, str]:
    return {before[id_].label: after[id_].label for id_ in before.keys() & after.keys()}


def fresh_id(lineup: Collection[int]) -> int:
    """One above all in use, whose colour no model has."""
    taken = {id_ % MOST_MODELS for id_ in lineup}
    start = max(lineup, default=-1) + 1
    return next(
        (one for one in range(start, start + MOST_MODELS) if one % MOST_MODELS not in taken), start
    )
