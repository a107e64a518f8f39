"""Converts one file to snappy Parquet with a peer, and prints what that took.

The clock starts after the imports, and for Spark after its start and one small load to warm it up.
Each peer may reorder rows, and does not sync its output. DuckDB and Polars only convert. The others
commit a Delta table, and take only plain CSV.
"""

import atexit
import json
import os
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    import polars


class Column(TypedDict):
    name: str
    type: str


class Job(TypedDict):
    source: str
    target: str
    columns: list[Column]
    partition_by: str
    bad_rows: bool
    dialect: str
    inferred: bool
    shaped: bool


def with_duckdb(job: Job) -> tuple[str, Callable[[], object]]:
    import duckdb

    connection = duckdb.connect(config={"preserve_insertion_order": False, "autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    columns = ", ".join(f"'{c['name']}': '{c['type']}'" for c in job["columns"])
    if job["source"].endswith(".jsonl"):
        rows = f"read_json($source, format = 'newline_delimited', columns = {{{columns}}})"
    elif job["inferred"]:
        rows = "read_csv($source)"
    else:
        dialect = {
            "": "quote = '\"', escape = '\"'",
            "escaped": "quote = '\"', escape = '\\'",
            "unquoted": "delim = '\t', quote = '', escape = ''",
        }[job["dialect"]]
        rows = (
            f"read_csv($source, auto_detect = false, header = true, {dialect}, "
            f"ignore_errors = {job['bad_rows']}, columns = {{{columns}}})"
        )
    if job["shaped"]:
        rows = (
            "(SELECT * REPLACE (upper(trim(country)) AS country), ordered_at::DATE AS day, "
            f"round(amount / 1.19, 2)::DECIMAL(12, 2) AS net FROM {rows} WHERE order_id % 20 != 0)"
        )
    target, options = job["target"] + "/data.parquet", "FORMAT parquet, COMPRESSION snappy"
    if job["partition_by"]:
        # Sorting first halves its time, and gives one file to a partition.
        connection.execute("SET partitioned_write_max_open_files = 1000")
        rows += f" ORDER BY {job['partition_by']}"
        target, options = job["target"], f"{options}, PARTITION_BY ({job['partition_by']})"
    statement = f"COPY (FROM {rows}) TO $target ({options})"
    return duckdb.__version__, lambda: connection.execute(statement, {"source": job["source"], "target": target})


def scan(job: Job) -> "polars.LazyFrame":
    import polars as pl

    if job["inferred"]:
        return pl.scan_csv(job["source"], try_parse_dates=True)
    types = {
        "long": pl.Int64, "integer": pl.Int32, "double": pl.Float64, "decimal(12,2)": pl.Decimal(12, 2),
        "boolean": pl.Boolean, "string": pl.String, "date": pl.String, "timestamp": pl.String,
    }
    # Polars is about twice as fast when it reads dates and times as text and is then given their formats.
    steps: dict[str, Callable[[pl.Expr], pl.Expr]] = {
        "date": lambda text: text.str.to_date("%Y-%m-%d", cache=False),
        "timestamp": lambda text: text.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", cache=False),
    }
    if job["source"].endswith(".jsonl"):
        # It does not read a JSON number as a decimal.
        types["decimal(12,2)"] = pl.Float64
        steps["decimal(12,2)"] = lambda number: number.cast(pl.Decimal(12, 2))
    schema = {c["name"]: types[c["type"]] for c in job["columns"]}
    if job["source"].endswith(".jsonl"):
        rows = pl.scan_ndjson(job["source"], schema=schema)
    elif job["dialect"] == "unquoted":
        rows = pl.scan_csv(job["source"], schema=schema, separator="\t", quote_char=None)
    else:
        rows = pl.scan_csv(job["source"], schema=schema, ignore_errors=job["bad_rows"])
    if job["bad_rows"]:
        rows = rows.drop_nulls(job["columns"][0]["name"])
    return rows.with_columns(steps[c["type"]](pl.col(c["name"])) for c in job["columns"] if c["type"] in steps)


def with_polars(job: Job) -> tuple[str, Callable[[], object]]:
    import polars as pl

    def convert() -> None:
        rows = scan(job)
        if job["shaped"]:
            # Dividing as floats is its faster way.
            rows = rows.filter(pl.col("order_id") % 20 != 0).with_columns(
                pl.col("country").str.strip_chars(" ").str.to_uppercase(),
                day=pl.col("ordered_at").dt.date(),
                net=(pl.col("amount").cast(pl.Float64) / 1.19).round(2).cast(pl.Decimal(12, 2)),
            )
        if job["partition_by"]:
            # Twice as fast as its streaming sink, for more memory.
            rows.collect().rechunk().write_parquet(job["target"], partition_by=job["partition_by"], compression="snappy")
        else:
            rows.sink_parquet(job["target"] + "/data.parquet", compression="snappy", maintain_order=False)

    return pl.__version__, convert


def with_polars_and_delta_rs(job: Job) -> tuple[str, Callable[[], object]]:
    import deltalake
    import polars as pl
    import pyarrow  # noqa: F401  (so that it is not imported on the clock)

    return f"{pl.__version__}+{deltalake.__version__}", lambda: scan(job).collect().write_delta(job["target"])


def with_dlt(job: Job) -> tuple[str, Callable[[], object]]:
    os.environ.update(RUNTIME__DLTHUB_TELEMETRY="false", DLT_DATA_DIR=job["target"] + "-dlt")
    import deltalake  # noqa: F401
    import dlt
    import polars  # noqa: F401

    pipeline = dlt.pipeline("bench", destination=dlt.destinations.filesystem(job["target"]), dataset_name="lake")
    # Arrow tables are its fast path: they skip its normaliser.
    return dlt.__version__, lambda: pipeline.run(scan(job).collect().to_arrow(), table_name="orders", table_format="delta")


def with_spark(job: Job) -> tuple[str, Callable[[], object]]:
    import pyspark.sql

    spark = pyspark.sql.SparkSession.builder.getOrCreate()
    # Waiting for the JVM makes its memory count as this process's.
    jvm = spark.sparkContext._gateway.proc
    atexit.register(lambda: (spark.stop(), jvm.terminate(), jvm.wait()))
    rows = spark.read.csv(job["source"], schema=", ".join(f"{c['name']} {c['type']}" for c in job["columns"]), header=True, escape='"')
    rows.limit(1000).write.format("delta").save(job["target"] + "-warm")
    return spark.version, lambda: rows.write.format("delta").save(job["target"])


def main() -> None:
    peers = {"duckdb": with_duckdb, "polars": with_polars, "polars+delta-rs": with_polars_and_delta_rs, "dlt": with_dlt, "spark": with_spark}
    version, convert = peers[sys.argv[1]](json.load(sys.stdin))
    wall, cpu = time.perf_counter_ns(), time.process_time_ns()
    convert()
    print(json.dumps({"version": version, "wall": time.perf_counter_ns() - wall, "cpu": time.process_time_ns() - cpu}))


main()
