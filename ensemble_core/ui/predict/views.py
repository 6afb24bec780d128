"""The Predict page's views: the list, what it gains, and how its rows differ from training."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import streamlit as st

from ensemble_core import figures
from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, shortened, showing
from ensemble_core.dataset.new_rows import matching_name
from ensemble_core.dataset.target import Target
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.evaluation.campaign import campaign_sentence
from ensemble_core.evaluation.drift import amount
from ensemble_core.explain.perturbation import UnchangedRows
from ensemble_core.export import scoring, spreadsheets
from ensemble_core.export.scoring import Scored
from ensemble_core.export.worklist import Listing, Pool, eligible, rank
from ensemble_core.figures import decisions
from ensemble_core.jobs.work import key_of
from ensemble_core.models.families import BLEND
from ensemble_core.pipeline.predictor import WARNING, prediction_work
from ensemble_core.storage.projects import Project
from ensemble_core.ui.predict import rows
from ensemble_core.ui.predict.rows import Chosen
from ensemble_core.ui.session import projects, state, waiting
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import components, controls
from ensemble_core.ui.widgets.board import Board

SHOWN_ROWS, SHOWN_COLUMNS = 2000, 100
SHOWN_NOTES = 3
LISTED_COLUMNS = 5
GAINS_ROWS = 50_000
OPENED = Kept[int | None]("opened row", None)
LISTS = Kept("lists drawn", 0)


def _values(pool: Pool, listing: Listing, positions: np.ndarray) -> np.ndarray | None:
    name = listing.value
    return (
        None
        if name is None
        else state.remember(key_of("values", pool.key, name), lambda: pool.numbers(name))[positions]
    )


def _eligible(pool: Pool, listing: Listing) -> np.ndarray:
    return state.remember(
        key_of("eligible", pool.key, listing.where, listing.equals), lambda: eligible(pool, listing)
    )


def _label(target: Target, output: int) -> str:
    return f"{target.name} = {target.classes[output]}" if target.classes else target.name


def the_list(project: Project, ensemble: FittedEnsemble, chosen: Chosen) -> None:
    pool, target = chosen.pool, ensemble.target
    with st.container(horizontal=True, vertical_alignment="center"):
        listing = rows.ask_listing(project, chosen, target)
        is_ranked = listing.order != "file" or listing.value or listing.terms
        ranked_by = controls.pick_class(target) if is_ranked else None
        output = target.positive if ranked_by is None else ranked_by
        wants_reasons = ensemble.models.can_explain and rows.preference(
            project,
            st.toggle,
            "reasons",
            "Reasons",
            False,
            help="Add the three columns that move each prediction most.",
        )
    with st.container():
        key = key_of("predictions", ensemble.key, pool.key)
        work = partial(prediction_work, ensemble.ranged_predictor, key, pool.new, pool.fold)
        predicted = waiting.result(key, work, "Scoring")
        positions = _eligible(pool, listing)
        scores = predicted.iloc[positions, 1 + output if target.classes else 0].to_numpy(float)
        ranked = rank(scores, positions, _values(pool, listing, positions), listing)
        listed_ = ranked.top(listing.top)
        parts = [listed_.extra]
        if wants_reasons:
            which = key_of(
                pool.key, hashlib.sha256(listed_.positions.tobytes()).hexdigest(), ranked_by
            )
            work = partial(
                scoring.reasons_work,
                ensemble,
                pool.new[listed_.positions],
                pool.fold[listed_.positions],
                which,
                ranked_by,
            )
            with state.messages():
                parts.append(
                    waiting.result(
                        key_of("reasons", ensemble.key, which), work, "Finding the reasons"
                    )
                )
    scored = scoring.with_predictions(
        pool.cells.take(listed_.positions),
        predicted.iloc[listed_.positions].reset_index(drop=True),
        parts,
        pool.notes,
    )
    if listing.top and listing.order == "highest" and (target.classes or target.sign > 0):
        says = campaign_sentence(
            ranked.curve(), len(listed_.positions), _label(target, output), bool(target.classes)
        )
        st.markdown(f"**{plain(says)}**")
    known = [name for name, why in ensemble.models.profile.left_out.items() if why == "id"]
    hidden = [
        name
        for at, name in enumerate(scored.added[1:3])
        if target.is_binary and at != target.positive
    ]
    show_scored(
        scored,
        scoring.likeliest_id(
            scoring.beside(pool.cells, predicted.drop(columns=WARNING), []), known
        ),
        hidden,
        (lambda at: OPENED.set(int(listed_.positions[at])))
        if ensemble.models.can_explain
        else None,
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        download_buttons(scored, chosen.name)
        if chosen.sheet:
            _submission(
                project,
                scoring.beside(pool.cells, predicted.drop(columns=WARNING), []),
                known,
                chosen.name,
                target.name,
            )
        notes = [*scored.notes, ensemble.evaluation.threshold_notice()]
        hint = " Click one to see why." * ensemble.models.can_explain
        st.caption(
            plain(" ".join([describe_shown(scored) + hint, *notes[:SHOWN_NOTES]])),
            help=plain(" ".join(notes[SHOWN_NOTES:])).strip() or None,
        )
    if (opened := OPENED.get()) is not None and opened < len(pool.rows):
        _why(ensemble, pool, opened, ranked_by)


def describe_shown(scored: Scored) -> str:
    rows = showing(SHOWN_ROWS, len(scored.table), "row", "first")
    cut = rows + showing(SHOWN_COLUMNS, len(scored.own), "column", "first")
    whole = f"{counted(len(scored.table), 'row')}." * (not rows)
    return (whole + cut + " The download has all." * bool(cut)).strip()


def show_scored(
    scored: Scored,
    first: str,
    hidden: Sequence[str] = (),
    on_click: Callable[[int], object] | None = None,
) -> None:
    config, key = st.column_config, f"list-{LISTS.get()}"

    def clicked() -> None:
        chosen = state.widget(key)["selection"]
        if on_click and (cells := chosen["cells"]) and not chosen["columns"]:
            on_click(cells[0][0])
            LISTS.set(LISTS.get() + 1)

    head = scored.table[:SHOWN_ROWS]
    head = pa.table(
        {
            name: _sortable(head[name]) if name in scored.own[:SHOWN_COLUMNS] else head[name]
            for name in head.column_names
        }
    )
    formats = {"warning": config.TextColumn(width="large")}
    for name in scored.added:
        if name.startswith("probability_"):
            head = head.set_column(
                head.column_names.index(name), name, pc.multiply(head[name], 100)
            )
            formats[name] = config.NumberColumn(format="%.0f%%")
        elif pa.types.is_floating(head[name].type):
            is_large = (pc.max(pc.abs(head[name])).as_py() or 0) >= 1000
            formats[name] = config.NumberColumn(format="%,.0f" if is_large else "%.4g")
    order = [
        first,
        *(name for name in scored.added if name not in hidden),
        *(name for name in scored.own[:SHOWN_COLUMNS] if name != first),
    ]
    # Unless a header selects its column, a click on it counts as one on the first cell.
    modes = ["single-cell", "single-column"]
    selection: dict[str, Any] = {"on_select": clicked, "selection_mode": modes} if on_click else {}
    with st.container(key="tall-list"):
        st.dataframe(
            head,
            key=key,
            height="stretch",
            column_order=order,
            column_config=formats,
            placeholder="",
            hide_index=True,
            **selection,
        )


def download_buttons(scored: Scored, name: str) -> None:
    stem = file_stem(name)
    controls.download(
        "Download CSV",
        lambda file: spreadsheets.write_csv(file, scored.table),
        f"{stem}_scored.csv",
        type="primary",
    )
    controls.download(
        "Excel",
        lambda file: spreadsheets.write_excel(file, scored.table),
        f"{stem}_scored.xlsx",
        disabled=len(scored.table) > spreadsheets.EXCEL_ROWS,
    )


def file_stem(name: str) -> str:
    return PurePath(name).name.split(".")[0].replace(" ", "_")


def _submission(project: Project, scored: Scored, known: list[str], name: str, target: str) -> None:
    with st.popover("Submission", key="submission"):
        id_ = rows.preference(
            project,
            st.selectbox,
            "submission id",
            "Every row's id, from",
            scoring.likeliest_id(scored, known),
            options=scored.own,
            width=300,
        )
        for at, (label, brief) in enumerate(scoring.submissions(scored, id_, target).items()):
            controls.download(
                plain(label),
                partial(spreadsheets.write_csv, table=brief),
                f"{file_stem(name)}_submission.csv",
                key=f"submission-{at}",
            )


@st.dialog("Why this prediction", width="medium", on_dismiss=lambda: OPENED.set(None))
def _why(ensemble: FittedEnsemble, pool: Pool, position: int, output: int | None) -> None:
    explanation = ensemble.explain(
        pool.rows[[position]].compact(ensemble.predictor.inputs), int(pool.fold[position]), output
    )
    controls.chart(figures.waterfall(explanation), "why", 380, explanation.table, grows=0.3)


def gains(project: Project, board: Board, chosen: Chosen) -> None:
    pool, ensemble = chosen.pool, board.require_blend()
    target = ensemble.target
    with st.container(horizontal=True, vertical_alignment="center"):
        listing, output = (
            rows.ask_listing(project, chosen, target, with_top=False),
            controls.pick_class(target) or 0,
        )
    positions = _eligible(pool, listing)
    if len(positions) > GAINS_ROWS:
        raise InputError(
            f"This chart is limited to {GAINS_ROWS:,} rows, and the list has {len(positions):,}. "
            "Filter it first."
        )
    perturbation = UnchangedRows(
        key_of("rows", pool.key, listing.where, listing.equals),
        ensemble.predictor.inputs,
        pool.rows[positions],
        pool.fold[positions],
    )
    values = _values(pool, listing, positions)

    def curve(latest: FittedEnsemble) -> pd.DataFrame:
        return rank(latest.on_rows(perturbation)[:, output], positions, values, listing).curve()

    left, right = st.columns([2, 5], gap="medium")
    with left:
        board.show("predict", picture=False)

    @state.fragment
    def picture() -> None:
        latest = state.visitor().workspace.find(project.id) or project
        count = min(
            int(latest.preferences.get("top") or max(1, len(positions) // 10)), len(positions)
        )
        draw = partial(
            decisions.campaign,
            count=count,
            label=_label(target, output),
            is_chance=bool(target.classes),
        )
        board.followers.chart(
            "gains", curve, lambda found, _: draw(found), 330, on_click=partial(rows.prefer, "top")
        )
        step = max(1, 10 ** int(np.log10(len(positions)) - 2))
        stops = sorted({*range(step, len(positions), step), len(positions), count})
        components.slider(
            "top", "Rows to act on", stops, count, partial(rows.prefer, "top"), form="{:,}"
        )

    with right:
        picture()


def differences(project: Project, ensemble: FittedEnsemble, chosen: Chosen) -> None:
    sheet, file = chosen.sheet, project.new_rows
    assert sheet is not None and file is not None
    cells = sheet.columns()
    if projects.test_is_locked(project):
        cells.pop(matching_name(ensemble.target.name, cells) or "", None)
    with st.spinner("Comparing…"):
        found = state.remember(
            key_of("check", ensemble.key, file, list(cells)),
            lambda: ensemble.check(cells, sheet.decimal_hint, file.options, chosen.pool.fold),
        )
    {"passed": st.success, "failed": st.warning, "cannot tell": st.info}[found.status](
        plain(" ".join(found.sentences))
    )
    left, right = st.columns([2, 3], gap="medium")
    drift = found.drift
    with left:
        if found.scores is not None:
            names = list(
                dict.fromkeys(
                    [found.scores.columns[0], found.scores.columns[1], found.scores.columns[-1]]
                )
            )
            controls.scores_table(found.scores[names].rename(index={BLEND: "These rows"}))
        shown = drift[drift["drifted"]] if drift["drifted"].any() else drift
        target = ensemble.target
        picker: Any = st.radio if len(shown) <= LISTED_COLUMNS else st.selectbox
        label = plain if picker is st.radio else str  # Only a radio's options are Markdown.
        name = controls.remembered(
            picker,
            "shifted column",
            "Shifted columns, and their effect"
            if drift["drifted"].any()
            else "Columns, the least alike first",
            list(shown.index),
            format_func=lambda name: label(_with_effect(name, drift.loc[name, "effect"], target)),
        )
        if len(found.surprises):
            controls.download_table(
                "Groups that are not as predicted",
                lambda: found.surprises,
                "surprises.csv",
                type="tertiary",
            )
    with right:
        controls.chart(
            figures.distribution(found.distributions[name]), "distribution", 350, lambda: drift
        )


def _with_effect(name: str, effect: float, target: Target) -> str:
    size = "" if np.isnan(effect) else f": {'+' if effect > 0 else '−'}{amount(effect, target)}"
    return shortened(name, 30) + size


def _sortable(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers that were kept as written are shown as numbers, so that a header sorts them."""
    with suppress(pa.ArrowException):
        if not pc.any(pc.match_substring_regex(cells, r"^0\d|\d{16}")).as_py():
            return pc.cast(cells, pa.float64())
    return cells
