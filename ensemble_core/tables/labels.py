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
BLANK_LABELS = pa.array(["?", "#N/A", "\\N"])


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
        spellings = pd.DataFrame({"key": keys, "label": labels, "count": counts})
        ranked = spellings.sort_values(["count", "label"], ascending=[False, True])
        kept = pd.Index(ranked.groupby("key")["label"].transform("first").sort_index())
        merged = [f"{old} → {new}" for old, new in zip(labels, kept, strict=True) if old != new]
        text = f"Merged spellings in '{name}': {listed(merged, 50)}."
        notes.append(Note(text, name, "unmerged"))
    codes, levels = pd.factorize(
        kept.where(~labels.isin(["", *BLANK_LABELS.to_pylist()])), sort=True
    )
    codes = np.append(codes[trimmed], -1).astype(np.min_scalar_type(-len(levels) - 1))[written]
    return pd.Series(pd.Categorical.from_codes(codes, levels, validate=False)), notes
