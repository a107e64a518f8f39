"""Takes pairs of an input file and the directory of its data files, and prints where their values differ."""
import datetime as dt
import glob
import math
import sys
import uuid

import pyarrow as pa
import pyarrow.parquet as pq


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


for source, output in zip(sys.argv[1::2], sys.argv[2::2]):
    want = pq.read_table(source, coerce_int96_timestamp_unit="us")
    files = [pq.read_table(name) for name in sorted(glob.glob(output + "/*.parquet"))]
    got = pa.concat_tables(files) if files else want.schema.empty_table()
    if got.shape != want.shape:
        print(source, "has the shape", got.shape, "not", want.shape)
        continue
    for name, ours, theirs in zip(want.column_names, got.columns, want.columns):
        for row, (a, b) in enumerate(zip(values(ours), values(theirs))):
            if a != b:
                print(source, name, "row", row, "is", repr(a), "not", repr(b))
                break
