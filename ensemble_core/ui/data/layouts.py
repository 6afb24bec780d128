"""Read a project's file another way. Each sheet or layout keeps the choices made for it."""

from contextlib import suppress

import pandas as pd
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.dataset.target import guess_target
from ensemble_core.jobs.work import key_of
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.projects import MOST_SET_ASIDE, Layout, Project
from ensemble_core.tables.kinds import kind_of
from ensemble_core.tables.options import ReadOptions
from ensemble_core.ui.session import projects

CHANGE = "how the file is read"


def reread(project: Project, options: ReadOptions, *, must_work: bool = False) -> Project:
    left = None
    with suppress(InputError):
        left = _layout(project)
        others = (other for other in project.other_layouts if _place(other) != _place(left))
        project = structs.replace(project, other_layouts=(*others, left)[-MOST_SET_ASIDE:])
    if options.sheet != project.options.sheet:
        options = _options_of_sheet(project, options)
    try:
        arrived = _layout(structs.replace(project, options=options))
    except InputError:
        if must_work:
            raise
        return project.changed(CHANGE, options=options)  # The page shows the error by its cause.
    known = {_place(layout): layout for layout in project.other_layouts}.get(_place(arrived))
    has_moved = options.shape != project.options.shape
    source = known or (left if left and left.columns == arrived.columns else None)
    recipe = source.recipe if source else project.recipe
    if source and has_moved:  # `with_choices` let these go, not knowing the columns.
        earlier = source.options
        options = structs.replace(options, kinds=earlier.kinds, unmerged=earlier.unmerged)
    table = projects.reading(structs.replace(project, options=options)).table
    recipe = recipe and _fitted_to(recipe, table, options)
    is_back = bool(known and has_moved and recipe == known.recipe and known.train)
    return project.changed(CHANGE, options=options, recipe=recipe, train=is_back)


def _layout(project: Project) -> Layout:
    reading = projects.reading(project)
    sheet = (reading.sheet and reading.sheet.name) or ""
    columns = key_of(list(reading.table.columns))
    return Layout(sheet, columns, project.options, project.recipe, project.train)


def _place(layout: Layout) -> tuple[str, str]:
    return layout.sheet, layout.columns


def _options_of_sheet(project: Project, options: ReadOptions) -> ReadOptions:
    """A sheet has its own header row, and so on."""
    name = options.sheet
    with suppress(InputError):
        name = name or _layout(structs.replace(project, options=options)).sheet
    for layout in reversed(project.other_layouts):
        if layout.sheet == name:
            return structs.replace(layout.options, sheet=options.sheet)
    return options


def _fitted_to(recipe: Recipe, table: pd.DataFrame, options: ReadOptions) -> Recipe:
    """Choices about columns that the table lacks are let go."""
    setup = recipe.setup
    if setup.target not in table:
        setup = setup.with_role(guess_target(table), "target")
    setup = structs.replace(setup.within(table.columns), kinds=options.kinds)
    directed = (setup.monotone | setup.idle_monotone).keys() - setup.formulas.keys()
    setup = setup.with_usable_directions(
        [name for name in directed if kind_of(table[name]) != "number"]
    )
    return recipe.with_setup(setup).keeping_columns(lambda name: name in (*table, *setup.formulas))
