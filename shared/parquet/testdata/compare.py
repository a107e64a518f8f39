"""Takes pairs of an input file and the directory of its data files, and prints where their values differ.

A directory that is a Delta table is read by delta-rs, and its statistics are held against the values.
"""
import datetime as dt
import glob
import math
import os
import sys
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder


def plain(value):
    if isinstance(value, dict):
        return [plain(v) for v in value.values()]  # Names are respelled; the order stays.
    if isinstance(value, (list, tuple)):
        return [plain(v) for v in value]
    if isinstance(value, float) and math.isnan(value):
        return "NaN"
    if isinstance(value, dt.datetime):
        return value.replace(tzinfo=None)
    if isinstance(value, (uuid.UUID, dt.time)):
        return str(value)
    return value


def values(column):
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("us", column.type.tz)).cast(pa.int64()).to_pylist()
    if pa.types.is_decimal256(column.type):
        return [v if v is None else format(v, "f") for v in column.to_pylist()]
    return plain(column.to_pylist())


def read_delta(path):
    table = DeltaTable(path)
    rows = pa.table(QueryBuilder().register("t", table).execute("select * from t").read_all())
    stats = pa.table(table.get_add_actions(flatten=True)).to_pylist()[0]
    for name, column in zip(rows.column_names, rows.columns):
        if pa.types.is_nested(column.type):
            continue
        low, high, nulls = (stats.get(f"{kind}.{name}") for kind in ("min", "max", "null_count"))
        known = [v for v in column.to_pylist() if v is not None]
        if nulls not in (None, column.null_count) or low is not None and low > min(known) or high is not None and high < max(known):
            print(path, name, "belies its statistics", low, high, nulls)
    return rows


for source, output in zip(sys.argv[1::2], sys.argv[2::2]):
    want = pq.read_table(source, coerce_int96_timestamp_unit="us")
    files = [pq.read_table(name) for name in sorted(glob.glob(output + "/*.parquet"))]
    if os.path.exists(output + "/_delta_log"):
        files = [read_delta(output)]
    got = pa.concat_tables(files) if files else want.schema.empty_table()
    if got.shape != want.shape:
        print(source, "has the shape", got.shape, "not", want.shape)
        continue
    for name, ours, theirs in zip(want.column_names, got.columns, want.columns):
        for row, (a, b) in enumerate(zip(values(ours), values(theirs))):
            if a != b:
                print(source, name, "row", row, "is", repr(a), "not", repr(b))
                break
