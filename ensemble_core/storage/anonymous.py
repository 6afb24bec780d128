"""Take what points at a person out of a predictor and its summary, before they are shared."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct, structs

from ensemble_core.base.digests import digest
from ensemble_core.dataset.columns import Column, with_hidden_labels
from ensemble_core.dataset.rounding import rounded_ends
from ensemble_core.models.text_column import TextColumn
from ensemble_core.models.tree_model import TreeModel
from ensemble_core.pipeline.predictor import Predictor
from ensemble_core.storage.model_file import ModelFile
from ensemble_core.storage.sealed_formulas import Sealer

Value = TypeVar("Value")


def rewritten(value: Value, rules: Mapping[type, Callable[[Any], Any]]) -> Value:
    """Apply each rule to every part of its type, however deep in other models it lies."""
    found: Any = value
    if isinstance(found, tuple) and found and isinstance(found[0], Struct | tuple):
        found = tuple(rewritten(part, rules) for part in found)
    elif isinstance(found, dict) and any(isinstance(part, Struct) for part in found.values()):
        found = {name: rewritten(part, rules) for name, part in found.items()}
    elif isinstance(found, Struct):
        parts = {name: rewritten(part, rules) for name, part in structs.asdict(found).items()}
        changed = {name: part for name, part in parts.items() if part is not getattr(found, name)}
        found = structs.replace(found, **changed) if changed else found
    return rules[type(value)](found) if type(value) in rules else found


def without_labels(
    content: ModelFile, hidden: Mapping[str, Collection[int]], sealer: Sealer
) -> ModelFile:
    """`hidden` has, by column, the positions of the levels that must not be read."""
    before, summary = content.predictor, content.summary
    inputs = tuple(
        with_hidden_labels(column, positions, sealer.salt)
        if (positions := hidden.get(column.name))
        else column
        for column in before.inputs
    )
    formulas = sealer.formulas(before.feature_map.formulas, inputs)
    predictor = structs.replace(
        before, inputs=inputs, feature_map=structs.replace(before.feature_map, formulas=formulas)
    )
    if row_filter := before.row_filter:
        row_filter = structs.replace(
            row_filter, where=sealer.text(row_filter.where), side=sealer.side(row_filter.side)
        )
        predictor = structs.replace(predictor, row_filter=row_filter)
    old, new = (side.feature_map.columns(side.inputs) for side in (before, predictor))
    spots = summary.weak_spots and tuple(
        (columns, _reworded(words, columns, old, new), rows, score)
        for columns, words, rows, score in summary.weak_spots
    )
    roles = summary.profile.role_formulas
    quotes = {
        name: {label: False for label in labels if label not in sealer.personal[name]}
        for name, labels in summary.profile.quotes.items()
    }
    profile = structs.replace(
        summary.profile, role_formulas=roles and sealer.side(roles), quotes=quotes
    )
    return structs.replace(
        content,
        predictor=predictor,
        summary=structs.replace(summary, weak_spots=spots, profile=profile),
        recipe=structs.replace(content.recipe, setup=sealer.setup()),
    )


def _reworded(
    words: str, names: Collection[str], before: Sequence[Column], after: Sequence[Column]
) -> str:
    for old, new in zip(before, after, strict=True):
        for label, stand_in in (
            zip(old.levels, new.levels, strict=True) if old.name in names else ()
        ):
            if label != stand_in and label in words:
                phrase = re.escape(f"{old.name} is {label}") + "(?= and |$)"
                words = f"{old.name} is {stand_in}".join(re.split(phrase, words))
    return words


def without_cells(predictor: Predictor, salt: str) -> Predictor:
    """It predicts the same."""
    hide_word = cache(partial(digest, salt))

    def text_column(column: TextColumn) -> TextColumn:
        if column.salt:
            return column
        words = tuple(map(hide_word, column.phrases.words))
        return structs.replace(
            column, phrases=structs.replace(column.phrases, words=words), salt=salt
        )

    return rewritten(predictor, {Column: _column, TreeModel: _tree_model, TextColumn: text_column})


def _column(column: Column) -> Column:
    low, high = rounded_ends(column.low, column.high)
    return structs.replace(column, low=low, high=high, rare=())


def _tree_model(model: TreeModel) -> TreeModel:
    """A split's own value and rows are only for drawing, and would give its leaves' rows away."""
    trees = model.trees
    values = trees.values * trees.is_leaf[:, None] + np.float32(0)
    trees = structs.replace(trees, values=values, counts=np.zeros_like(trees.counts))
    return structs.replace(model, trees=trees)
