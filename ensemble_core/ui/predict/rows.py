"""Which rows the Predict page scores, and what the user asks of the list."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np
import streamlit as st
from msgspec import structs

from ensemble_core.base.wording import counted, shortened
from ensemble_core.dataset.target import Target
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.ensemble.trained_models import TrainedModels
from ensemble_core.evaluation.campaign import Terms
from ensemble_core.export import scoring
from ensemble_core.export.worklist import Listing, Pool, levels_of, pool_of_sheet, pool_of_table
from ensemble_core.jobs.work import key_of
from ensemble_core.storage import archive
from ensemble_core.storage.projects import Preference, Project, Upload
from ensemble_core.tables.reading import Sheet
from ensemble_core.ui.data import reading_options, source
from ensemble_core.ui.session import projects, state
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

UPLOAD, BLANK, TABLE = "upload", "blank", "table"
ORDERS = {"highest": "Highest first", "lowest": "Lowest first", "file": "As in the file"}
VIEW = "predict view"


def prefer(name: str, value: Preference) -> None:
    state.change(
        lambda project: structs.replace(project, preferences=project.preferences | {name: value})
    )


def preference(
    project: Project,
    widget: Callable[..., Any],
    name: str,
    label: str,
    default: Any = None,
    **settings: Any,
) -> Any:
    """A control whose value is kept with the project."""
    value = project.preferences.get(name, default)
    if "options" in settings and value not in settings["options"]:
        value = default
    controls.bound(widget, f"preference {name}", label, value, partial(prefer, name), **settings)
    return value


def upload_box(models: TrainedModels) -> None:
    def receive(data: bytes, name: str) -> None:
        if archive.is_archive(data):
            return source.receive("model", data, name)
        state.mark(new_rows=Upload(state.visitor().hold(data), name))
        return prefer("rows", UPLOAD)

    controls.uploader(
        "Score new rows" if models.can_explain else "Matching test predictions",
        receive,
        help=f"{source.FORMATS} Columns may come in any order, with extras.",
    )


def open_upload(
    file: Upload, needed: list[str], save: Callable[[Upload], object], slot: Any
) -> Sheet:
    """Open a file to score. Its reading options go in `slot`, even if it cannot be read."""
    sheet = None
    try:
        with st.spinner("Reading the file…"):
            key = key_of("new rows", file.source, file.options, needed)
            sheet = state.remember(
                key,
                lambda: scoring.open_new_rows(
                    state.visitor().file(file.source), needed, file.options
                ),
            )
    finally:
        with slot, st.popover("How it is read", type="tertiary", key="new-rows-reading"):
            reading_options.overrides(
                file,
                sheet,
                lambda options: save(structs.replace(file, options=options)),
                "new rows",
                with_sheets=True,
            )
    return sheet


@dataclass(frozen=True)
class Chosen:
    pool: Pool
    name: str
    sheet: Sheet | None = None  # For an upload.
    guarded: str | None = None  # The target, if choosing by it would show test rows' outcomes.


def choose_rows(project: Project, ensemble: FittedEnsemble, slot: Any) -> Chosen | None:
    models, file = ensemble.models, project.new_rows
    dataset = models.dataset if models.can_train and models.rows.table is not None else None
    dataset = None if models.history else dataset  # Its own rows are history, not to be scored.
    ways = {UPLOAD: file.name} if file else {}
    if dataset is not None and dataset.table is not None:
        if blanks := len(dataset.blank_rows):
            ways[BLANK] = f"{counted(blanks, 'row')} with no {dataset.target.name}"
        ways[TABLE] = "This table"
    if not ways:
        return None
    way = next(iter(ways))
    if len(ways) > 1:
        with slot:
            way = preference(
                project,
                st.selectbox,
                "rows",
                "Rows to score",
                way,
                options=ways,
                format_func=ways.get,
                longest=30,
                width=230,
                label_visibility="collapsed",
            )
    predictor = ensemble.ranged_predictor
    if way == UPLOAD and file:
        sheet = open_upload(
            file,
            [one.name for one in predictor.own_inputs],
            lambda changed: state.mark(new_rows=changed),
            slot,
        )
        # Which columns of uploaded predictions are needed can depend on the weights.
        needed = None if models.can_explain else predictor.blend.used(len(models.names)).tolist()
        key = key_of("pool", models.key, file, needed)
        return Chosen(
            state.remember(
                key,
                lambda: pool_of_sheet(sheet, file.options, predictor, dataset, key),
            ),
            file.name,
            sheet,
        )
    assert dataset is not None
    guarded = dataset.target.name if way == TABLE and len(dataset.test) else None
    is_chosen_by = any(_is_counted(project, name, guarded) for name in ("where", "value"))
    hides_test = projects.test_is_locked(project) or not is_chosen_by
    key = key_of("pool", models.key, projects.reading_key(project), way, hides_test)
    make = partial(
        pool_of_table, dataset, predictor, key, only_blank=way == BLANK, hides_test=hides_test
    )
    return Chosen(state.remember(key, make), project.name, guarded=guarded)


def _pick_column(
    project: Project, chosen: Chosen, name: str, label: str, names: list[str], placeholder: str
) -> None:
    def save(column: str | None) -> None:
        def changed(latest: Project) -> Project:
            preferences = latest.preferences | {name: column}
            if name == "where":
                preferences["equals"] = None
            looks = column is not None and column == chosen.guarded
            preferences[f"{name} counted"] = column if looks else None
            return structs.replace(latest, preferences=preferences, reveals=latest.reveals + looks)

        state.change(changed)

    about = (
        f"Choosing {chosen.guarded} shows it for the test rows too, and counts as a look at them."
    )
    if projects.test_is_locked(project):
        about = f"You cannot choose {chosen.guarded} until the challenge ends."
    controls.bound(
        st.selectbox,
        f"preference {name}",
        label,
        _column(project, chosen, name, names),
        save,
        options=names,
        index=None,
        placeholder=placeholder,
        help=plain(about) if chosen.guarded else None,
        width=320,
    )


def _preferred(project: Project, name: str, options: list[str]) -> str | None:
    """A stored choice, if these rows still offer it."""
    return next((option for option in options if option == project.preferences.get(name)), None)


def _is_counted(project: Project, name: str, target: str | None) -> bool:
    """Whether the target was chosen here as a look at the test rows, and not for other rows."""
    stored = (project.preferences.get(key) for key in (name, f"{name} counted"))
    return target is not None and set(stored) == {target}


def _column(project: Project, chosen: Chosen, name: str, names: list[str]) -> str | None:
    column = _preferred(project, name, names)
    return None if column == chosen.guarded and not _is_counted(project, name, column) else column


def _offered(project: Project, chosen: Chosen, names: list[str]) -> list[str]:
    is_locked = projects.test_is_locked(project)
    return [name for name in names if not (is_locked and name == chosen.guarded)]


def _ask_filter(project: Project, chosen: Chosen) -> tuple[str | None, str | None]:
    pool = chosen.pool
    names = _offered(project, chosen, pool.cells.column_names)
    levels = []
    if where := _column(project, chosen, "where", names):
        groups, every = state.remember(
            key_of("levels", pool.key, where), lambda: levels_of(pool, where)
        )
        levels = [every[at] for at in np.unique(groups)]
    equals = _preferred(project, "equals", levels)
    label = "Filter" if equals is None else plain(shortened(f"{where} = {equals}", 28))
    with st.popover(label, icon=":material/filter_list:", key="filter"):
        _pick_column(project, chosen, "where", "Only rows where", names, "Choose a column")
        if where:
            preference(
                project,
                st.selectbox,
                "equals",
                "is",
                options=levels,
                index=None,
                placeholder="Anything",
                width=320,
            )
    return where, equals


def ask_listing(
    project: Project, chosen: Chosen, target: Target, *, with_top: bool = True
) -> Listing:
    """Draw the list's controls in the current row."""
    pool, ask = chosen.pool, partial(preference, project)
    where, equals = _ask_filter(project, chosen)
    order = "highest"
    with st.popover("Value and profit", icon=":material/payments:", key="profit"):
        numeric = state.remember(key_of("numeric", pool.key), pool.numeric_columns)
        numeric = _offered(project, chosen, numeric)
        _pick_column(project, chosen, "value", "What each row is worth", numeric, "All the same")
        value = _column(project, chosen, "value", numeric)
        terms = None
        if ask(st.toggle, "profit", "Work out the profit", False):
            number = partial(ask, st.number_input, min_value=0.0, format="%g", step=1.0, width=320)
            terms = Terms(
                number("cost", "Cost of acting on one row", 10.0),
                number(
                    "worth",
                    plain(f"A success is worth {value} times") if value else "Value of one success",
                    1.0 if value else 100.0,
                ),
                number("success", "How often acting works, in percent", 30.0, max_value=100.0)
                / 100,
            )
    kept = project.preferences.get("top")
    top = int(kept) if kept else None
    if with_top:
        controls.bound(
            st.number_input,
            "top",
            "Top",
            top,
            partial(prefer, "top"),
            min_value=1,
            step=50,
            value=None,
            placeholder="Top: all",
            width=140,
            label_visibility="collapsed",
        )
        usual = "file" if chosen.sheet and not (top or value or terms) else "highest"
        order = ask(
            st.selectbox,
            "order",
            "Order",
            usual,
            options=ORDERS,
            format_func=ORDERS.get,
            width=150,
            label_visibility="collapsed",
        )
    return Listing(where, equals, value, cast(Any, order), top, terms)
