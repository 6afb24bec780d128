"""Models from format versions 1 and 2 hold real cells where newer ones hold rounded numbers.

They open unchanged, and are rounded when they are shared again. That moves predictions a little.
"""

import re

import numpy as np
from msgspec import structs

from ensemble_core.base.wording import format_number
from ensemble_core.blends.conditional import Conditional, Gated
from ensemble_core.dataset.profile import rounded_rows
from ensemble_core.dataset.rounding import rounded, rounded_ends
from ensemble_core.models.encoding import LOG, NUMBER, Input
from ensemble_core.models.family import Link, rounded_cap
from ensemble_core.models.net_model import NetModel
from ensemble_core.models.tree_model import TreeModel
from ensemble_core.pipeline.ranges import Ratios
from ensemble_core.storage.anonymous import rewritten
from ensemble_core.storage.model_file import ModelFile

SOURCE, OPERATION, ARGUMENT, CENTRE, SCALE, LOW, HIGH, IF_BLANK = map(
    Input._fields.index,
    ("source", "operation", "argument", "centre", "scale", "low", "high", "if_blank"),
)
LONG_CUT = re.compile(r"(?:(?<=[≤>] )|(?<=from )|(?<=to ))\d[\d,]{2,}[\d.]{2,}\d(?= |$)")


def with_rounded_cells(file: ModelFile) -> ModelFile:
    inputs = file.predictor.inputs
    rules = {NetModel: _net, TreeModel: _trees, Link: _link, Ratios: Ratios.rounded}
    predictor = rewritten(file.predictor, rules)  # type: ignore[arg-type]
    recipe = file.recipe
    if isinstance(blend := predictor.blend, Gated) and blend.reads_rows and not blend.gate.order:
        column = inputs[blend.gate.position]
        cut = float(rounded(blend.cut, np.ceil, (column.high - column.low) / 100))
        predictor = structs.replace(predictor, blend=structs.replace(blend, cut=cut))
        if isinstance(recipe.blend, Conditional) and recipe.blend.cut is not None:
            recipe = structs.replace(recipe, blend=structs.replace(recipe.blend, cut=cut))
    profile = file.summary.profile
    histograms = tuple(
        histogram
        if column.kind == "category"
        else structs.replace(histogram, edges=np.sort(rounded(histogram.edges, np.ceil)))
        for column, histogram in zip(inputs, profile.histograms, strict=True)
    )
    typical = rounded_rows(inputs, profile.typical)
    spots = file.summary.weak_spots and tuple(
        (columns, LONG_CUT.sub(_shorter, words), rows, score)
        for columns, words, rows, score in file.summary.weak_spots
    )
    profile = structs.replace(profile, typical=typical, histograms=histograms)
    summary = structs.replace(file.summary, profile=profile, weak_spots=spots)
    return structs.replace(
        file, predictor=predictor, summary=summary, recipe=recipe, holds_cells=False
    )


def _shorter(number: re.Match[str]) -> str:
    return format_number(float(rounded(float(number[0].replace(",", "")))))


def _net(model: NetModel) -> NetModel:
    inputs = model.encoder.inputs.copy()
    is_ramp = (inputs[:, OPERATION] == NUMBER) & (inputs[:, LOW] == 0) & (inputs[:, HIGH] == 1)
    for source in np.unique(inputs[is_ramp, SOURCE]):
        own = is_ramp & (inputs[:, SOURCE] == source)
        starts, widths = inputs[own, CENTRE], 1 / inputs[own, SCALE]
        # Finer than a new net's knots, since its weights were learnt for these.
        gap = float(np.median(widths)) / 10
        ends = rounded(np.array([starts, starts + widths]), gap=gap)
        inputs[own, CENTRE] = ends[0]
        inputs[own, SCALE] = 1 / np.maximum(ends[1] - ends[0], gap / 100)
    is_log = inputs[:, OPERATION] == LOG
    inputs[is_log, ARGUMENT] = rounded(inputs[is_log, ARGUMENT], gap=0)
    return structs.replace(model, encoder=structs.replace(model.encoder, inputs=inputs))


def _trees(model: TreeModel) -> TreeModel:
    """A centre was its column's lowest value. The thresholds move with it."""
    inputs = model.encoder.inputs.copy()
    trees = model.trees if model.kind == "boosted" else model.trees.without_lone_leaves()
    shifts = np.zeros(len(inputs))
    for at in np.flatnonzero((inputs[:, OPERATION] == NUMBER) & (inputs[:, CENTRE] != 0)):
        thresholds = trees.threshold[(trees.test // 2 == at) & (abs(trees.threshold) < 1e37)]
        centre, scale = inputs[at, [CENTRE, SCALE]]
        reach = float(thresholds.max(initial=0)) / scale
        inputs[at, CENTRE] = rounded_ends(centre, centre + reach)[0]
        shifts[at] = (centre - inputs[at, CENTRE]) * scale
    is_number = inputs[:, OPERATION] == NUMBER
    inputs[is_number, IF_BLANK] = rounded((inputs[:, IF_BLANK] + shifts)[is_number], gap=0)
    threshold = (trees.threshold + shifts[trees.test // 2]).astype(np.float32)
    return structs.replace(
        model,
        encoder=structs.replace(model.encoder, inputs=inputs),
        trees=structs.replace(trees, threshold=threshold),
    )


def _link(link: Link) -> Link:
    return structs.replace(link, cap=rounded_cap(link.cap))
