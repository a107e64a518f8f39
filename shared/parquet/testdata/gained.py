"""Takes pairs of an input file and its data file with lineage, and prints where an engine reads other values from the second."""
import sys

import duckdb
import polars as pl
import pyarrow.parquet as pq

ENGINES = {
    "pyarrow": pq.read_table,
    "duckdb": lambda path: duckdb.execute("from read_parquet(?)", [path]).to_arrow_table(),
    "polars": lambda path: pl.read_parquet(path).to_arrow(),
}

for source, output in zip(sys.argv[1::2], sys.argv[2::2]):
    for engine, read in ENGINES.items():
        try:
            want = read(source)
        except (duckdb.Error, pl.exceptions.PolarsError):
            continue  # It does not read the sender's own file either.
        got = read(output)
        if got["_source_line"].to_pylist() != list(range(1, want.num_rows + 1)) or set(got["_file_id"].to_pylist()) != {"the-id"}:
            print(engine, source, "has other lineage")
        for name in want.column_names:
            # The sender's Arrow schema, which names time zones and dictionaries, is not kept.
            if repr(got[name].cast(want[name].type).to_pylist()) != repr(want[name].to_pylist()):
                print(engine, source, "differs in", name)
