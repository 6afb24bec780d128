"""A forecast's dataset. Each row is seen from an earlier origin, and each fold is one origin's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import counted, listed
from ensemble_core.dataset.building import build_dataset
from ensemble_core.dataset.calendar_parts import CalendarDate
from ensemble_core.dataset.columns import UNSEEN, Column, Rows, as_numbers, code_rows
from ensemble_core.dataset.dataset import Dataset
from ensemble_core.dataset.history import FIRST_NAMES, History, lately, seen_from, window_steps
from ensemble_core.dataset.panel import Panel
from ensemble_core.dataset.plans import plan_of
from ensemble_core.dataset.splits import TEST, UNSCORED, Split
from ensemble_core.series.calendar import Season, season_in
from ensemble_core.series.projection import offset_names, plain_names
from ensemble_core.tables.kinds import kind_of
from ensemble_core.tables.layout import unique_names
from ensemble_core.tables.options import Note
from ensemble_core.tables.reading import Reading

AS_HISTORY = "not known ahead"
FEWEST_VALUES = 3  # That a series must have by an origin.
FEWEST_SCORED, MOST_USUAL_FOLDS = 150, 12
TRAINING_ROWS, MOST_ORIGINS, MOST_CELLS = 200_000, 300, 60_000_000
MOST_LATELY = 8
MOST_PANEL_CELLS = 50_000_000


def backtest_dataset(reading: Reading, ordinary: Dataset, asked: Split, panel: Panel) -> Dataset:
    """`ordinary` is the same table under a plain time split."""
    setup = ordinary.setup
    assert asked.ahead is not None
    if formulas := [name for name in (*asked.time_columns, *panel.names) if name in setup.formulas]:
        raise InputError(
            f"A forecast's time and series cannot be formulas, as {listed(formulas)} is."
        )
    panel.require_no_late_strays(str(asked.column))
    known, others = _known_and_others(ordinary, asked, panel)
    names = tuple(name for name in panel.names if panel.table[name].nunique(dropna=False) > 1)
    split = structs.replace(
        ordinary.split, series=names, ahead=asked.ahead, known=tuple(known), folds=asked.folds
    )
    narrowed = structs.replace(
        setup,
        drop=tuple(name for name in (*setup.drop, *others) if name not in split.columns),
        ids=tuple(name for name in setup.ids if name not in split.columns),
        keep=(*setup.keep, *names),
        # Numbers that name a series stay numbers to the filter and to formulas.
        kinds={
            name: kind for name, kind in setup.kinds.items() if kind != "text" or name not in names
        },
    ).with_usable_directions()
    base = build_dataset(reading, narrowed, split, folds_of=ordinary)
    folds, has_test = _backtests(panel, split, bool(setup.test_size))
    changing = (name for name in (*known, *others) if not panel.is_fixed(name))
    measures = [name for name in changing if panel.table[name].dtype.kind in "iuf"][:MOST_LATELY]
    dataset = _seen_from_origins(base, panel, measures, folds, has_test)
    return replace(
        dataset,
        setup=structs.replace(setup, split=asked, monotone=narrowed.monotone),
        left_out=base.left_out | dict.fromkeys(others, AS_HISTORY),
        notes=(*base.notes, *_notes(dataset, panel, known, others, asked)),
    )


def _known_and_others(ordinary: Dataset, asked: Split, panel: Panel) -> tuple[list[str], list[str]]:
    """Of the columns in use. A formula is known ahead if its columns are."""
    setup = ordinary.setup
    given = {*ordinary.split.time_columns, *panel.names}
    used = [name for name in panel.table if name not in (setup.target, *given, *ordinary.left_out)]
    own = [name for name in setup.sources(used) if name not in given]
    if asked.known is None:
        known = [name for name in own if panel.seems_known_ahead(name)]
    else:
        chosen = setup.sources(asked.known)
        if texts := [
            one.name for one in ordinary.inputs if one.kind == "text" and one.name in chosen
        ]:
            raise InputError(f"Free text, such as {listed(texts)}, cannot be known ahead.")
        known = [name for name in own if name in chosen or panel.is_fixed(name)]
    known = [name for name in known if kind_of(panel.table[name]) != "text"]
    return known, [name for name in used if not {*known, *given}.issuperset(setup.sources([name]))]


def _backtests(panel: Panel, split: Split, wants_test: bool) -> tuple[int, bool]:
    """How many folds there is room for, and whether the latest steps are locked away too."""
    assert split.ahead is not None
    room = (panel.length - max(FEWEST_VALUES + 2, panel.length // 3)) // split.ahead
    if room < 2:
        most = (panel.length - max(FEWEST_VALUES + 2, panel.length // 3)) // 2
        raise InputError(
            f"With {panel.calendar.in_words(panel.length)} of history, a forecast can be tested at "
            f"most {panel.calendar.in_words(most)} ahead. Ask for fewer, or add earlier rows."
        )
    has_test = wants_test and room > 2
    folds = split.folds
    if folds == Split().folds:  # A few short backtests would be mostly luck.
        rows = int(np.sum(panel.steps > -split.ahead))
        usual = min(-(-FEWEST_SCORED // rows), MOST_USUAL_FOLDS, panel.length // (3 * split.ahead))
        folds = max(folds, usual)
    return min(folds, room - has_test), has_test


def _origins(
    panel: Panel, ahead: int, tested: int, window: int
) -> Iterator[tuple[int, np.ndarray]]:
    """From the latest back: each origin, and the rows that are forecast from it."""
    first = 1 - panel.length + FEWEST_VALUES - 1
    origins = np.maximum((panel.steps - 1) // ahead * ahead, first)
    order = np.flatnonzero(panel.steps > first)
    order = order[np.argsort(-origins[order], kind="stable")]
    cells = (panel.series.max() + 1) * min(window, panel.length)
    most = tested + int(np.clip(MOST_CELLS // cells, 6, MOST_ORIGINS))
    trained = 0
    for count, rows in enumerate(np.split(order, np.flatnonzero(np.diff(origins[order])) + 1)):
        if count >= most or (trained > TRAINING_ROWS and count > tested + 2):
            return
        trained += len(rows) * (count >= tested)
        yield int(origins[rows[0]]), rows


def _seen_from_origins(
    base: Dataset, panel: Panel, measures: Sequence[str], folds: int, has_test: bool
) -> Dataset:
    ahead = base.split.ahead
    assert ahead is not None and base.times is not None
    tested = folds + has_test
    seasons = panel.calendar.seasons
    length = min(panel.length, window_steps(seasons) + (tested + MOST_ORIGINS) * ahead)
    if (panel.series.max() + 1) * length > MOST_PANEL_CELLS:
        raise InputError("There are too many series and steps to forecast. Keep the later rows.")
    y = base.y[panel.rows]
    values = panel.spread_out(y, length)
    if panel.calendar.unit == "numbers" and not _are_years(base.times[panel.rows]):
        seasons = season_in(values[:, : length - tested * ahead])
    others = [panel.spread_out(as_numbers(panel.table[name]), length) for name in measures]
    pieces = []
    for origin, rows in _origins(panel, ahead, tested, window_steps(seasons)):
        if (end := length + origin) < FEWEST_VALUES:
            break
        series = panel.series[rows]
        seen = seen_from(values[:, :end], seasons, ahead, series, panel.steps[rows] - origin)
        found = np.column_stack([seen.columns, *(lately(one[:, :end])[series] for one in others)])
        usable = seen.counts >= FEWEST_VALUES
        origins = np.full(len(rows), origin)
        pieces.append([part[usable] for part in (rows, origins, found, seen.plain.T)])
    rows, origins, added, plain = map(np.concatenate, zip(*pieces, strict=True))
    order = np.argsort(rows)
    rows, origins, added, plain = (part[order] for part in (rows, origins, added, plain))
    fold = _folds(origins, ahead, tested, has_test)
    history = _history(base, panel, seasons, values, others)
    names = [*FIRST_NAMES, *offset_names(seasons), *(f"{name} lately" for name in measures)]
    taken = [*panel.table.columns, *(column.name for column in base.columns)]
    names = unique_names([*dict.fromkeys(taken), *names], [])[-len(names) :]
    ends = pd.DataFrame(added).agg(["min", "max"]).fillna(0).to_numpy().T
    columns = [
        Column(name, "number", low=float(low), high=float(high))
        for name, (low, high) in zip(names, ends, strict=True)
    ]
    sources = (*base.feature_map.sources, *range(history.own, history.own + len(columns)))
    kept = panel.rows[rows]
    return replace(
        base,
        inputs=(*base.inputs, *columns),
        input_rows=Rows(np.hstack([base.input_rows.values[kept], added]), base.input_rows.texts),
        feature_map=structs.replace(base.feature_map, sources=sources),
        target=structs.replace(base.target, sign=1 if y.min() >= 0 else -1 if y.max() <= 0 else 0),
        y=base.y[kept],
        fold=fold,
        groups=pd.factorize(origins)[0],
        ids=base.ids[kept],
        table_rows=base.table_rows[kept],
        shuffled=np.random.default_rng(base.setup.seed).permutation((fold >= 0).sum()),
        weights=None if base.weights is None else base.weights[kept],
        times=base.times[kept],
        history=history,
        plain=dict(zip(plain_names(seasons), plain.T, strict=True)),
    )


def _are_years(times: np.ndarray) -> bool:
    return bool(times.min() >= 1800 and times.max() <= 2100)


def _folds(origins: np.ndarray, ahead: int, tested: int, has_test: bool) -> np.ndarray:
    fold = np.full(len(origins), UNSCORED, np.int8)
    is_test = has_test & (origins == -ahead)
    is_scored = (origins >= -tested * ahead) & ~is_test
    fold[is_test] = TEST
    fold[is_scored] = np.unique(origins[is_scored], return_inverse=True)[1]
    if fold.max() < 1 or not (fold == UNSCORED).any():
        raise InputError(
            "The series are too short or too gappy to test. Ask for fewer steps ahead."
        )
    return fold


def _history(
    base: Dataset,
    panel: Panel,
    seasons: tuple[Season, ...],
    values: np.ndarray,
    others: Sequence[np.ndarray],
) -> History:
    split, ahead = base.split, base.split.ahead
    assert ahead is not None and base.table is not None
    positions = {column.name: position for position, column in enumerate(base.inputs)}
    dates = (source for source in base.feature_map.sources if isinstance(source, CalendarDate))
    time = next(dates, positions[str(split.column)])
    series = tuple(positions[name] for name in split.series)
    taken = {*series, *((time,) if isinstance(time, int) else time.sources)}
    known = tuple(position for position in positions.values() if position not in taken)
    codes = base.input_rows.values[panel.rows]
    is_label = [column.kind == "category" for column in base.inputs]
    codes = np.where(is_label & (codes < UNSEEN), UNSEEN, codes)
    keys = codes[np.unique(panel.series, return_index=True)[1]][:, series]
    window = values[:, -window_steps(seasons) :]
    # A series that ended long ago is not forecast, nor one that is too new to have a level.
    recent = max(2 * ahead, *(season.period for season in seasons[:1]), 12)
    is_live = np.isfinite(window[:, -recent:]).any(axis=1) & ~(keys == UNSEEN).any(axis=1)
    live = np.flatnonzero(is_live)
    live = live[np.lexsort(_sort_keys(base, series, keys[live])[::-1])] if series else live
    plans = [
        plan_of(panel, base.inputs[position], codes[:, position], seasons, ahead)
        for position in known
    ]
    planned = np.zeros((3, len(live), ahead, len(known)))
    for place, (values_ahead, _) in enumerate(plans):
        planned[..., place] = values_ahead[:, live]
    history = History(
        panel.calendar,
        seasons,
        ahead,
        len(base.inputs),
        time,
        series,
        tuple(panel.table[name].dtype.kind in "iuf" for name in split.series),
        keys[live],
        np.ascontiguousarray(window[live]),
        np.reshape([lately(one)[live] for one in others], (len(others), len(live))).T.copy(),
        known,
        planned,
        tuple(position for position in known if not panel.is_fixed(base.inputs[position].name)),
        tuple(position for position, (_, is_sure) in zip(known, plans, strict=True) if not is_sure),
        panel.are_people,
    )
    # Later rows with no target may hold the plan.
    blank = code_rows(base.inputs, base.table.iloc[base.blank_rows])
    return history.with_plan(blank, dict(enumerate(base.inputs)))[0] if len(blank) else history


def _sort_keys(base: Dataset, series: Sequence[int], keys: np.ndarray) -> list[np.ndarray]:
    """Shop 2 comes before shop 10."""
    found = []
    for position, codes in zip(series, keys.T, strict=True):
        levels = pd.Series(base.inputs[position].levels, dtype="str")
        lengths = np.append(levels.str.len() * levels.str.contains(r"^\D*\d+$").all(), 0)
        if len(levels):
            found.append(lengths[np.nan_to_num(codes, nan=-1).astype(int)])
        found.append(codes)
    return found


def _notes(
    dataset: Dataset, panel: Panel, known: list[str], others: list[str], asked: Split
) -> Iterator[Note]:
    history = dataset.history
    assert history is not None
    if asked.known is None and known:
        yield Note(f"Took {listed(known, 12)} as known ahead")
    if others:
        yield Note(f"{listed(others, 12)} is not known ahead, so only its past can be used")
    if ended := int(panel.series.max()) + 1 - len(history.keys):
        yield Note(
            f"{ended:,} of the series ended long ago, or have hardly begun, and are not forecast"
        )
    if panel.repeats:
        yield Note(
            f"{counted(panel.repeats, 'row')} repeat a step, and only the last counts as history"
        )
    if gaps := int(np.sum(np.isnan(history.values) & (np.isfinite(history.values).cumsum(1) > 0))):
        yield Note(f"Took {counted(gaps, 'missing step')} as unknown, not as zero")
