"""Writes the same rows of every type in each way that pyarrow can, into the directory argv[1]."""
import datetime as dt
import decimal
import random
import sys
import uuid

import pyarrow as pa
import pyarrow.parquet as pq

decimal.getcontext().prec = 80
rng = random.Random(4)
ROWS = 300


def maybe(make):
    return lambda: None if rng.random() < 0.2 else make()


def integer(low, high):
    return maybe(lambda: rng.choice([low, high, 0, rng.randint(low, high)]))


def fixed(precision, scale):
    most = 10**precision - 1
    return maybe(lambda: decimal.Decimal(rng.choice([-most, most, rng.randint(-most, most), rng.randint(-9, 9)])).scaleb(-scale))


def several(make):
    return maybe(lambda: [make() for _ in range(rng.choice([0, 1, 2, 7]))])


text = maybe(lambda: rng.choice(["", "ü€😀", "prefix" * rng.randint(1, 9), str(rng.random())]))
point = maybe(lambda: {"x": integer(-5, 5)(), "tags": several(text)()})
point_type = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])
MICROS = 253402300799999999

native = {
    "flag": (pa.bool_(), maybe(lambda: rng.random() < 0.5)),
    **{f"int{n}": (getattr(pa, f"int{n}")(), integer(-(2 ** (n - 1)), 2 ** (n - 1) - 1)) for n in (8, 16, 32, 64)},
    "single": (pa.float32(), maybe(lambda: rng.uniform(-1e6, 1e6))),
    "double": (pa.float64(), maybe(lambda: rng.uniform(-1e300, 1e300))),
    **{f"decimal{p}": (pa.decimal128(p, 3), fixed(p, 3)) for p in (7, 18, 38)},
    "text": (pa.string(), text),
    "bytes": (pa.binary(), maybe(lambda: rng.randbytes(rng.randint(0, 9)))),
    "day": (pa.date32(), integer(-141427, 2932896)),
    "instant": (pa.timestamp("us", "UTC"), integer(-(10**15), MICROS)),
    "local": (pa.timestamp("us"), integer(-(10**15), MICROS)),
    "points": (pa.list_(point_type), several(point)),
    "grid": (pa.list_(pa.list_(pa.int64())), several(several(integer(0, 9)))),
    "named": (pa.map_(pa.string(), point_type), maybe(lambda: [(f"k{i}", point()) for i in range(rng.randint(0, 3))])),
    "point": (point_type, point),
}
foreign = {
    **{f"uint{n}": (getattr(pa, f"uint{n}")(), integer(0, 2**n - 1)) for n in (8, 16, 32, 64)},
    "half": (pa.float16(), maybe(lambda: rng.randint(-999, 999) / 8)),
    "wide": (pa.decimal256(60, 5), fixed(60, 5)),
    "millis": (pa.timestamp("ms", "UTC"), integer(-(10**12), MICROS // 1000)),
    "nanos": (pa.timestamp("ns"), maybe(lambda: rng.randint(-(10**15), 10**15) * 1000)),
    "clock": (pa.time64("us"), maybe(lambda: dt.time(rng.randint(0, 23), 5, 6, rng.randint(0, 99999) * 10 + 1))),
    "id": (pa.uuid(), maybe(lambda: uuid.UUID(int=rng.getrandbits(128)).bytes)),
    "document": (pa.json_(), maybe(lambda: '{"a": 1}')),
    "code": (pa.binary(3), maybe(lambda: rng.randbytes(3))),
    "nothing": (pa.null(), lambda: None),
}


def table(columns):
    return pa.table({name: pa.array([make() for _ in range(ROWS)], kind) for name, (kind, make) in columns.items()})


def write(name, rows, **options):
    pq.write_table(rows, f"{sys.argv[1]}/{name}.parquet", **options)


every = table(native | foreign)
small_pages = dict(data_page_size=200, write_batch_size=16, row_group_size=110)
write("native", table(native), **small_pages)
for codec in ("none", "snappy", "gzip", "brotli", "zstd", "lz4"):
    write(codec, every, compression=codec, write_page_checksum=True, **small_pages)
write("v2", every, data_page_version="2.0", use_dictionary=False, **small_pages)
write("integer_decimals", every, store_decimal_as_integer=True, use_compliant_nested_type=False)
write("int96", every.select(["instant", "millis"]), use_deprecated_int96_timestamps=True)
write("readable", every.select(["millis", "document", "text"]).set_column(2, "text", every["text"].dictionary_encode()))
write("encodings", every, use_dictionary=False, **small_pages, column_encoding={
    "int32": "DELTA_BINARY_PACKED", "int64": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY", "bytes": "DELTA_LENGTH_BYTE_ARRAY",
    "code": "DELTA_BYTE_ARRAY", "double": "BYTE_STREAM_SPLIT", "decimal38": "BYTE_STREAM_SPLIT", "half": "BYTE_STREAM_SPLIT"})
