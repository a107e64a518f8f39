"""Takes triples of an input file and its data file, first encoded again and then with kept pages. Prints where an engine reads the two differently."""
import sys

import duckdb
import polars as pl
import pyarrow.parquet as pq

ENGINES = {
    "pyarrow": pq.read_table,
    "duckdb": lambda path: duckdb.execute("from read_parquet(?)", [path]).to_arrow_table(),
    "polars": lambda path: pl.read_parquet(path).to_arrow(),
}

for source, encoded, spliced in zip(sys.argv[1::3], sys.argv[2::3], sys.argv[3::3]):
    for engine, read in ENGINES.items():
        try:
            read(source)
        except (duckdb.Error, pl.exceptions.PolarsError):
            continue  # It does not read the sender's own file either.
        want, got = read(encoded), read(spliced)
        if got.column_names != want.column_names:
            print(engine, source, "has the columns", got.column_names)
            continue
        for name in want.column_names:
            if not got[name].cast(want[name].type).equals(want[name]) and repr(got[name].to_pylist()) != repr(want[name].to_pylist()):
                print(engine, source, "differs in", name)
