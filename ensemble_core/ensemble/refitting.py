"""Take a recipe to a new table, and say which of its choices no longer fit."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

import pandas as pd
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import listed
from ensemble_core.dataset.formula_columns import Calculator
from ensemble_core.dataset.setup import Setup
from ensemble_core.dataset.splits import Split
from ensemble_core.dataset.target import Target, code_target, guess_task, is_filled
from ensemble_core.formulas.syntax import all_of, clauses
from ensemble_core.formulas.words import without_digests
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.tables.kinds import kind_of
from ensemble_core.tables.options import ReadOptions


class Earlier(NamedTuple):
    """A recipe, and what came of it on its own table."""

    recipe: Recipe
    columns: Collection[str]  # The table's own.
    used: Collection[str]  # Those that the models read.
    target: Target
    split: Split


class Carried(NamedTuple):
    recipe: Recipe
    misfits: list[str]  # A sentence for each choice that was let go, or column that differs.


def fitting_options(
    options: ReadOptions, target: str, columns_under: Callable[[ReadOptions], Collection[str]]
) -> ReadOptions | None:
    """As much of an earlier file's reading as finds the target in a new one."""
    layout = structs.replace(options, kinds={}, unmerged=())
    guessed = structs.replace(layout, sheet=None, separator=None, encoding=None, header_row=None)
    for tried in (layout, structs.replace(layout, sheet=None), guessed):
        with suppress(InputError):
            if target in (names := columns_under(tried)):
                kinds = {name: kind for name, kind in options.kinds.items() if name in names}
                unmerged = tuple(name for name in options.unmerged if name in names)
                return structs.replace(tried, kinds=kinds, unmerged=unmerged)
    return None


def carried(earlier: Earlier, table: pd.DataFrame) -> Carried:
    before = earlier.recipe.setup
    if before.target not in table:
        raise InputError(f"The new table has no column '{before.target}' to predict. Add it.")
    setup = _fitting(before, table)
    misfits = list(_let_go(before, setup))
    if gone := [name for name in earlier.columns if name not in table and name not in before.drop]:
        misfits.insert(0, f"The new table has no column {listed(gone, 12)}.")
    if empty := [name for name in earlier.used if name in table and table[name].isna().all()]:
        misfits.append(f"{listed(empty, 12)} is blank in every row of the new table.")
    if extra := [name for name in table if name not in (*earlier.columns, *before.formulas)]:
        # Such a column is often the old model's own prediction.
        misfits.append(f"{listed(extra, 12)} was not in the old table, and is left out.")
        setup = structs.replace(setup, drop=tuple(dict.fromkeys([*setup.drop, *extra])))
    setup = _asking_the_same(setup, earlier, table)
    names = {*table.columns, *setup.formulas}
    recipe = structs.replace(earlier.recipe, setup=setup).keeping_columns(names.__contains__)
    if recipe.blend != earlier.recipe.blend:
        misfits.append("The blend no longer has its column, so it is learnt afresh.")
    return Carried(recipe, misfits)


def _fitting(setup: Setup, table: pd.DataFrame) -> Setup:
    setup = structs.replace(
        setup.within(table.columns),
        kinds={name: kind for name, kind in setup.kinds.items() if name in table},
        old_folds=None,
    )
    calculator = Calculator(table, setup)
    whole = calculator.working()
    conditions = []
    for clause in clauses(setup.where or ""):
        try:
            calculator.holds(clause)
        except InputError:
            continue
        conditions.append(clause)
    if conditions != clauses(setup.where or ""):
        setup = structs.replace(setup, where=all_of(conditions) or None)
    setup = setup.keeping_formulas(whole.columns)
    if setup.weight and kind_of(whole[setup.weight]) != "number":
        setup = structs.replace(setup, weight=None)
    if setup.split and setup.split.by == "custom":
        setup = structs.replace(setup, split=None)
    directed = setup.monotone | setup.idle_monotone
    return setup.with_usable_directions([n for n in directed if kind_of(whole[n]) != "number"])


def _let_go(before: Setup, after: Setup) -> Iterator[str]:
    for name in before.formulas:
        if name not in after.formulas:
            yield f"The formula '{name}' no longer fits, or its name is taken, so it is let go."
    kept = clauses(after.where or "")
    for clause in clauses(before.where or ""):
        if clause not in kept and f"({clause})" not in kept:
            yield f"The condition {without_digests(clause)} no longer fits, so it keeps every row."
    if before.weight and not after.weight:
        yield f"'{before.weight}' can no longer weigh the rows, so each counts the same."
    if lost := [name for name in before.monotone if name not in after.monotone]:
        yield f"The direction of {listed(lost)} no longer fits."
    if before.split and not after.split:
        yield f"The rows can no longer be split {before.split.describe()}, so a split is guessed."


def _asking_the_same(setup: Setup, earlier: Earlier, table: pd.DataFrame) -> Setup:
    """What was guessed for the old table must not be guessed otherwise for the new one."""
    old = earlier.target
    filled = table[is_filled(table[setup.target])]
    if setup.task is None and len(filled) and guess_task(filled, setup.target) != old.task:
        setup = structs.replace(setup, task=old.task)
    if old.is_binary and setup.positive is None:
        new = code_target(setup.target, filled[setup.target], old.task, None)[0]
        label = old.classes[old.positive]
        if label in new.classes and new.classes[new.positive] != label:
            setup = structs.replace(setup, positive=label)
    was_strict = earlier.recipe.setup.split is None and earlier.split.by in ("time", "group")
    if was_strict and set(earlier.split.columns) <= set(table.columns):
        setup = structs.replace(setup, split=earlier.split)
    return setup
