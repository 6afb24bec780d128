"""A table's own rows are recognised when that is sure, and new rows never are."""

import numpy as np
import pandas as pd
import pytest

from ensemble_core.dataset.new_rows import read_new_rows
from ensemble_core.dataset.recognition import recognised_folds
from ensemble_core.dataset.splits import NEW, Split
from ensemble_core.tables.frames import written_columns
from tests.helpers import dataset_of, noise


def folds_for(dataset, rows):
    cells = written_columns(rows)[0]
    return recognised_folds(dataset, read_new_rows(dataset.inputs, cells).rows, cells)


def labels(rows, columns, levels, seed):
    random = np.random.default_rng(seed)
    cells = random.choice(list("abcdefgh")[:levels], (rows, columns))
    return pd.DataFrame(cells).add_prefix("c").assign(y=random.normal(size=rows))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("extra", ["nothing", "a counter", "tied columns"])
def test_new_rows_that_match_by_chance_are_not_recognised(seed, extra):
    columns, levels = 2 + seed % 6, 3 + seed % 4
    old, new = labels(500, columns, levels, seed), labels(1000, columns, levels, 100 + seed)
    if extra == "a counter":  # It starts again in the next file.
        old, new = (table.assign(id=range(len(table))) for table in (old, new))
    elif extra == "tied columns":
        old, new = (
            table.join(table.drop(columns="y").add_prefix("again ")) for table in (old, new)
        )
    assert (folds_for(dataset_of(old, split=Split("random")), new) == NEW).all()


@pytest.mark.parametrize("seed", range(4))
def test_own_rows_are_recognised_among_new_ones(seed):
    table = noise(600, 3, seed).round(3).assign(y=np.arange(600) % 7)
    dataset = dataset_of(table[:400])
    mixed = table[200:].sample(frac=1, random_state=seed)
    expected = np.append(dataset.fold, np.full(200, NEW))[mixed.index]
    np.testing.assert_array_equal(folds_for(dataset, mixed.drop(columns="y")), expected)


def test_the_table_itself_is_recognised_however_alike_its_rows_are():
    table = labels(500, 3, 3, 0)
    table.loc[[3, 9], "y"] = None
    dataset = dataset_of(table, split=Split("random"))
    np.testing.assert_array_equal(np.delete(folds_for(dataset, table), [3, 9]), dataset.fold)


def test_an_id_tells_equal_rows_apart():
    table = labels(700, 4, 4, 0).assign(customer=[f"C{number}" for number in range(700)])
    dataset = dataset_of(table[:500], split=Split("random"))
    expected = np.append(dataset.fold, np.full(200, NEW))
    np.testing.assert_array_equal(folds_for(dataset, table), expected)
    assert (folds_for(dataset, table.drop(columns="customer")) == NEW).all()
