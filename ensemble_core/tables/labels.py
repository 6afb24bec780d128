"""Turn text cells into categories, merging spellings of one label."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.base.wording import listed
from ensemble_core.tables.options import Note

# Words that mean "no value" among numbers or dates. Among categories, NA and None are labels.
BLANK_WORDS = pa.array(
    [
        "?",
        "na",
        "n/a",
        "n.a.",
        "n.a",
        "nan",
        "nat",
        "null",
        "none",
        "nil",
        "missing",
        "unknown",
        "-",
        "--",
        "---",
        "–",
        "—",
        ".",
        "..",
        "...",
        "<na>",
        "\\n",
        "#n/a",
        "#na",
        "#div/0!",
        "#value!",
        "#ref!",
        "#num!",
        "#name?",
        "#null!",
    ]
)
ERROR_CELLS = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"]
BLANK_LABELS = pa.array(["?", "\\N", *ERROR_CELLS])
# What pandas reads as blank. To a model these and a blank are one, so either reader will do.
PANDAS_BLANKS = (
    "NA",
    "None",
    "N/A",
    "n/a",
    "NULL",
    "null",
    "NaN",
    "nan",
    "-NaN",
    "-nan",
    "<NA>",
    "#NA",
)
TRUTHS = dict.fromkeys(["yes", "y", "true", "t", "1"], "1") | dict.fromkeys(
    ["no", "n", "false", "f", "0"], "0"
)
COMMON_ROWS, COMMON_SHARE = 5, 0.2  # Beside a label's commonest spelling, this many are no slip.


def truth_digits(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Yes as 1 and no as 0, however they are spelt. Any other cell becomes null."""
    found = pc.index_in(pc.utf8_lower(cells), pa.array(list(TRUTHS), cells.type))
    return pc.take(pa.array(list(TRUTHS.values()), cells.type), found)


def is_blank_word(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.is_in(pc.utf8_lower(cells), BLANK_WORDS)


def label_keys(labels: pd.Index) -> pd.Index:
    """What is left of each label without case, spaces or a final dot."""
    keys = labels.astype("str").str.lower().str.replace("[\\s\u00a0]+", "", regex=True)
    return keys.str.normalize("NFC").str.replace(r"(.)\.$", r"\1", regex=True)


def to_category(name: str, cells: pa.ChunkedArray, merge: bool) -> tuple[pd.Series, list[Note]]:
    """Each group of spellings takes its commonest one. True and false become booleans."""
    encoded = pc.dictionary_encode(cells).combine_chunks()
    # Only the distinct labels are trimmed, and then numbered again.
    trimmed, labels = pd.factorize(
        pd.Index(pc.utf8_trim_whitespace(encoded.dictionary).to_pandas(), dtype="str")
    )
    written = encoded.indices.fill_null(-1).to_numpy()
    keys = label_keys(labels) if merge else labels

    if merge and {*keys} - {"", *BLANK_WORDS.to_pylist()} in (
        {"true", "false"},
        {"true"},
        {"false"},
    ):
        truth = pd.array(keys.map({"true": True, "false": False}), "boolean")
        flags = pd.Series(truth[trimmed].take(written, allow_fill=True))
        return flags if flags.hasnans else flags.astype(bool), []

    notes, kept = [], labels
    if keys.has_duplicates:
        counts = np.bincount(trimmed[written[written >= 0]], minlength=len(labels))
        kept = _usual_spellings(labels, keys, counts)
        if merged := [
            f"{old} → {new}" for old, new in zip(labels, kept, strict=True) if old != new
        ]:
            notes.append(
                Note(f"Merged spellings in '{name}'", listed(merged, 50), name, "unmerged")
            )
    if len(errors := labels[labels.isin(ERROR_CELLS)]):
        notes.append(Note(f"Read the error cells of '{name}' as blank", listed(errors), name))
    codes, levels = pd.factorize(
        kept.where(~labels.isin(["", *BLANK_LABELS.to_pylist()])), sort=True
    )
    codes = np.append(codes[trimmed], -1).astype(np.min_scalar_type(-len(levels) - 1))[written]
    return pd.Series(pd.Categorical.from_codes(codes, levels, validate=False)), notes


def _usual_spellings(labels: pd.Index, keys: pd.Index, counts: np.ndarray) -> pd.Index:
    """Spaces and a final dot never matter. Case does where each form is common, as in AA and Aa."""
    cased = labels.str.replace("[\\s\u00a0]+|\\.$", "", regex=True).str.normalize("NFC")
    table = pd.DataFrame({"key": keys, "cased": cased, "label": labels, "count": counts})
    table["uses"] = table.groupby("cased")["count"].transform("sum")
    most = table.groupby("key")["uses"].transform("max")
    is_own = (table["uses"] >= np.maximum(COMMON_ROWS, COMMON_SHARE * most)) & ~keys.isin(
        ["yes", "no"]
    )
    ranked = table.sort_values(["uses", "count", "label"], ascending=[False, False, True])
    by_key, by_case = (ranked.groupby(one)["label"].transform("first") for one in ("key", "cased"))
    return pd.Index(by_case.sort_index().where(is_own, by_key.sort_index()))


def loose_keys(labels: pd.Index) -> pd.Index:
    """Labels as they might survive a spreadsheet: 007 is 7, and 1.10 is 1.1."""
    number = r"^0*(\d+?)(?:\.0+|(\.\d*[1-9])0*)?$"
    return label_keys(labels).str.replace(number, r"\1\2", regex=True)
