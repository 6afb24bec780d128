import numpy as np
import pytest

from ensemble_core.dataset.columns import Column
from ensemble_core.dataset.personal_labels import personal_labels
from ensemble_core.dataset.rounding import rounded, rounded_dates, rounded_ends


def words(count):
    random = np.random.default_rng(0)
    return ["".join(random.choice(list("bdfgklmnprst"), 6)) for _ in range(count)]


def hidden_share(name, labels, each):
    counts = np.full(len(labels), each)
    return personal_labels(Column(name, "category", tuple(labels)), counts, counts.sum()).mean()


@pytest.mark.parametrize(
    ("name", "labels", "each"),
    [
        ("x", words(80), 10),
        ("x", words(300), 200),
        ("x", [f"{word}@example.org" for word in words(3)], 500),
        ("x", [f"+44 20 7946 0{number}" for number in range(100, 105)], 500),
        ("x", [f"{number} Mill Lane" for number in range(1, 6)], 500),
        ("x", [f"Lindenstraße {number}" for number in range(1, 6)], 500),
        ("x", [f"{word.title()} Q{word}" for word in words(10)], 100),
        ("x", [f"{name} Q{name}" for name in ("Maria", "John", "Wei")], 100),
        ("x", [f"P{number:03}" for number in range(10)], 12),
        ("salesRep", words(6), 300),
        ("Customer Name", words(6), 300),
        ("approved_by", words(6), 300),
        ("city", words(40), 3),
        ("classmate", [f"{word.title()} Q{word}" for word in words(40)], 10),
        ("store", [f"{name} Q{name}" for name in ("Maria", "John", "Wei")], 100),
        ("Name des Kunden", words(6), 50),
    ],
)
def test_labels_that_could_point_at_a_person(name, labels, each):
    assert hidden_share(name, labels, each) == 1


@pytest.mark.parametrize(
    ("name", "labels", "each"),
    [
        ("x", ["Month To Month", "One Year", "Two Year"], 30),
        ("x", words(10), 12),
        ("x", words(26), 400),
        ("x", ["2019-2020", "2020-2021", "10000-20000", "20000 - 50000"], 40),
        ("x", ["Jan", "Feb", "Mar", "Apr", "May", "Jun"], 40),
        ("Neighborhood", [f"North {word.title()}" for word in words(60)], 15),
        ("product_name", words(100), 15),
        ("payment", [f"{word.title()} Card" for word in words(8)], 50),
        ("x", ["10000-19999", "20000-29999", "30001-40000"], 50),
        ("x", ["Jan", "Feb", "Mar", "Apr"], 100),
        ("customer_type", words(5), 15),
        ("member", ["Yes", "No", "Lapsed"], 15),
    ],
)
def test_ordinary_labels(name, labels, each):
    assert hidden_share(name, labels, each) == 0


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("offset", [0, 1e5])
def test_rounding_changes_nearly_every_value_and_keeps_them_apart(scale, offset):
    values = np.quantile(offset + np.random.default_rng(0).normal(size=999), np.linspace(0, 1, 33))
    values *= scale
    found = rounded(values)
    assert (found != values).all() and (np.diff(found) > 0).all()
    assert (rounded(values, np.ceil) >= values).all()
    low, high = rounded_ends(values[0], values[-1])
    assert low < values[0] and values[-1] < high and high - low < 1.5 * np.ptp(values)


@pytest.mark.parametrize("values", [[12, 36, 60], range(1990, 2020), [0, 0.1, 0.3], [np.nan, -5]])
def test_values_that_many_share_are_round_already(values):
    np.testing.assert_array_equal(rounded(np.array(values, float)), values)


def test_a_rounded_date_keeps_its_weekday_and_hour():
    days = np.random.default_rng(0).uniform(0, 20_000, 50)
    found = rounded_dates(days)
    np.testing.assert_array_equal(np.floor(found % 7 * 24 + 1e-6), np.floor(days % 7 * 24))
    assert np.mean(np.floor(found) == np.floor(days)) < 0.2
