"""Read the formats that are not delimited text: Parquet, JSON and ARFF."""

import csv
import json
import re
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from ensemble_core.base.errors import InputError
from ensemble_core.tables.cells import cell_text
from ensemble_core.tables.delimited import grid_of
from ensemble_core.tables.long_cells import long_cells_allowed
from ensemble_core.tables.options import Kind
from ensemble_core.tables.source import check_unpacked_size, check_width

ARFF_START = re.compile(rb"(?:\s*%[^\r\n]*[\r\n])*\s*@relation\s", re.IGNORECASE)
JSON_WRAPPING = rb"(?m:^(?:```|//|#).*\n?)"  # Comment lines, and the fence of a pasted block.
JSON_START = re.compile(rb"(?:\s|" + JSON_WRAPPING + rb')*+(?:\[\s*(?:[{\[]|\]\s*\Z)|\{\s*["}])')


def read_parquet(data: bytes, limited: bool) -> pa.Table:
    try:
        about = pyarrow.parquet.read_metadata(pa.BufferReader(data))
        check_width(about.num_columns)
        stored = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        check_unpacked_size(max(stored, about.num_rows * about.num_columns * 8), limited)
        # Repeated text is stored once, so it is measured before it is written out.
        paths = [about.schema.column(at).path for at in range(about.num_columns)]
        packed = pyarrow.parquet.ParquetFile(
            pa.BufferReader(data), read_dictionary=paths, coerce_int96_timestamp_unit="us"
        ).read()
    except (pa.ArrowException, OSError) as error:
        raise InputError("The Parquet file is damaged or cut short. Save it again.") from error
    check_unpacked_size(
        sum(_text_bytes(one) for cells in packed.columns for one in cells.chunks), limited
    )
    return _with_index_first(packed)


def _with_index_first(table: pa.Table) -> pa.Table:
    """An index that pandas wrote is a column, unless it only numbers the rows."""
    indexes = (table.schema.pandas_metadata or {}).get("index_columns", [])
    for index in reversed(indexes):
        if isinstance(index, dict):  # A range is described, not stored.
            name, counts = index["name"], range(index["start"], index["stop"], index["step"])
            if name is not None and len(counts) == len(table):
                table = table.add_column(0, str(name), pa.array(counts))
        elif index in table.column_names:
            cells, table = table[index], table.drop_columns(index)
            is_unnamed = index.startswith("__index_level_")
            if not (is_unnamed and pa.types.is_integer(cells.type)):
                table = table.add_column(0, "index" if is_unnamed else index, cells)
    return table


def _text_bytes(values: pa.Array) -> int:
    """The size of a column's repeated text, once it is written out."""
    if pa.types.is_struct(values.type):
        return sum(map(_text_bytes, values.flatten()))
    if pa.types.is_nested(values.type):
        return _text_bytes(values.values)
    if pa.types.is_dictionary(values.type) and "string" in str(values.type.value_type):
        return int(pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0)
    return 0


def read_json(data: bytes) -> pa.Table:
    """Read a list of records, or one record a line. Nested fields become `outer.inner`."""
    data = re.sub(JSON_WRAPPING, b"", data)
    try:
        try:
            records = json.loads(data)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            records = json.loads(
                b"[" + b",\n".join(line for line in data.splitlines() if line.strip()) + b"]"
            )
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"The JSON cannot be read ({error}). Fix it or save it again.") from error
    if isinstance(records, dict):
        records = _records_in(records)
    if not all(isinstance(record, dict) for record in records):
        raise InputError('The JSON must be records, such as [{"age": 30, "city": "Oslo"}].')
    if any(isinstance(value, dict) for record in records for value in record.values()):
        records = pd.json_normalize(records).to_dict("records")
    names = list(dict.fromkeys(name for record in records for name in record))
    check_width(len(names))
    rows = [[cell_text(record.get(name)) for name in names] for record in records]
    return grid_of(rows).rename_columns(names)


def _records_in(whole: dict[str, Any]) -> list[Any]:
    """An object wraps some records, or holds columns as pandas writes them, or is one record."""
    for value in whole.values():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return value
    if whole and all(isinstance(value, dict | list) for value in whole.values()):
        if whole.keys() >= {"columns", "data"}:
            return [dict(zip(whole["columns"], row, strict=False)) for row in whole["data"]]
        columns = {name: pd.Series(value, dtype=object) for name, value in whole.items()}
        table = pd.concat(columns, axis=1, sort=False)
        return list((table.T if all(map(str.isdecimal, whole)) else table).to_dict("records"))
    return [whole]


@long_cells_allowed
def read_arff(data: bytes) -> tuple[pa.Table, dict[str, Kind]]:
    """Return the cells, and the kinds that the file declares."""
    parts = re.split(r"(?im)^\s*@data\s*$", data.decode().replace("\r", "\n"), maxsplit=1)
    declared = re.findall(r"""(?im)^\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(.*)$""", parts[0])
    if len(parts) < 2 or not declared:
        raise InputError("The ARFF file lacks its @attribute lines or its @data line. Add them.")
    names = [name.strip("'\"") for name, _ in declared]
    lines = [line for line in map(str.strip, parts[1].split("\n")) if line and line[0] != "%"]
    if any(line.startswith("{") for line in lines):
        raise InputError("This is a sparse ARFF file. Save it as dense ARFF or as CSV.")
    quote = next((mark for mark in re.findall(r"""['"]""", parts[1])[:1]), "'")
    reader = csv.reader(lines, quotechar=quote, escapechar="\\", skipinitialspace=True)
    rows = [["" if cell == "?" else cell for cell in row] for row in reader]
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise InputError(
                f"Data row {number} has {len(row)} values for {len(names)} attributes. Fix it."
            )
    nominal = [name for name, (_, kind) in zip(names, declared, strict=True) if kind[:1] == "{"]
    grid = grid_of([names, *rows]).slice(1).rename_columns(names)
    return grid, dict.fromkeys(nominal, "category")
