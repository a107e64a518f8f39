"""Converts one file to snappy Parquet with a peer, and prints what that took.

The clock starts after the imports, and for Spark after its start and one small load to warm it up.
Each peer may reorder rows, and does not sync its output. DuckDB, Polars, chdb and DataFusion only
convert. The others commit a Delta table, and take only plain CSV. No version is printed for a file that
the peer does not read.
"""

import atexit
import json
import os
import re
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    import polars


class Column(TypedDict):
    name: str
    type: str


class Spelling(TypedDict):
    delimiter: str
    quoting: str
    decimal_comma: bool
    date: str
    time: str
    encoding: str


class Job(TypedDict):
    source: str
    target: str
    columns: list[Column]
    partition_by: str
    bad_rows: bool
    spelling: Spelling
    file_id: bool
    inferred: bool
    shaped: bool


class Unread(Exception):
    """The peer has no quick way to read such a file."""


FILE_ID = "0123456789abcdef0123456789abcdef"


def members(struct: str) -> list[Column]:
    """Gives the members of a struct that holds no other."""
    return [{"name": name, "type": of} for name, of in re.findall(r"(\w+):(\w+(?:\(.*?\))?)", struct)]


def is_json(job: Job) -> bool:
    return job["source"].endswith((".jsonl", ".jsonl.gz", ".json"))


def is_plain(job: Job) -> bool:
    """Says whether a job only converts, from CSV in the commonest spellings or from Parquet."""
    how = job["spelling"]
    unusual = how["delimiter"] or how["date"] or how["encoding"] or how["quoting"] in ("escaped", "unquoted")
    return not (unusual or is_json(job) or job["partition_by"] or job["bad_rows"] or job["shaped"] or job["inferred"] and not job["file_id"])


def duckdb_type(of: str) -> str:
    if of.startswith("struct<"):
        return "STRUCT(" + ", ".join(f"{c['name']} {c['type']}" for c in members(of)) + ")"
    return "VARCHAR[]" if of == "array<string>" else of


def with_duckdb(job: Job) -> tuple[str, Callable[[], object]]:
    import duckdb

    connection = duckdb.connect(config={"preserve_insertion_order": False, "autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    how, columns = job["spelling"], ", ".join(f"'{c['name']}': '{duckdb_type(c['type'])}'" for c in job["columns"])
    if job["source"].endswith(".parquet"):
        rows = "read_parquet($source)"
    elif is_json(job) and job["inferred"]:
        rows = "read_json($source)"
    elif is_json(job):
        rows = f"read_json($source, format = '{'array' if job['source'].endswith('.json') else 'newline_delimited'}', columns = {{{columns}}})"
    elif job["inferred"]:
        rows = "read_csv($source)"
    else:
        quote, escape = {"escaped": ('"', "\\"), "unquoted": ("", "")}.get(how["quoting"], ('"', '"'))
        dialect = f"delim = '{how['delimiter'] or ','}', quote = '{quote}', escape = '{escape}'"
        if how["date"]:
            dialect += f", dateformat = '{how['date']}', timestampformat = '{how['time']}'"
        if how["decimal_comma"]:
            dialect += ", decimal_separator = ','"
        if how["encoding"]:
            # Built in, and the same as windows-1252 for these letters.
            dialect += ", encoding = 'latin-1'"
        rows = (
            f"read_csv($source, auto_detect = false, header = true, {dialect}, "
            f"ignore_errors = {job['bad_rows']}, columns = {{{columns}}})"
        )
    if job["file_id"]:
        rows = f"(SELECT *, '{FILE_ID}' AS _file_id FROM {rows})"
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

    how = job["spelling"]
    if how["quoting"] == "escaped":
        raise Unread
    if job["source"].endswith(".parquet"):
        return pl.scan_parquet(job["source"])
    if job["inferred"]:
        return pl.scan_ndjson(job["source"]) if is_json(job) else pl.scan_csv(job["source"], separator=how["delimiter"] or ",", try_parse_dates=True)
    types = {
        "long": pl.Int64, "integer": pl.Int32, "double": pl.Float64, "decimal(12,2)": pl.Decimal(12, 2),
        "boolean": pl.Boolean, "string": pl.String, "date": pl.String, "timestamp": pl.String, "array<string>": pl.List(pl.String),
    }
    # Polars is about twice as fast when it reads dates and times as text and is then given their formats.
    moment = (how["time"] or "%Y-%m-%d %H:%M:%S").replace(".%f", ".%6f").replace("%z", "%:z")
    steps: dict[str, Callable[[pl.Expr], pl.Expr]] = {
        "date": lambda text: text.str.to_date(how["date"] or "%Y-%m-%d", cache=False),
        "timestamp": lambda text: text.str.to_datetime(moment, time_unit="us", cache=False),
    }
    if is_json(job):
        # It does not read a JSON number as a decimal. One inside a struct stays a double.
        types["decimal(12,2)"] = pl.Float64
        steps["decimal(12,2)"] = lambda number: number.cast(pl.Decimal(12, 2))
    schema = {c["name"]: types.get(c["type"]) or pl.Struct({m["name"]: types[m["type"]] for m in members(c["type"])}) for c in job["columns"]}
    if job["source"].endswith((".jsonl", ".jsonl.gz")):
        rows = pl.scan_ndjson(job["source"], schema=schema)
    elif is_json(job):
        rows = pl.read_json(job["source"], schema=schema).lazy()
    elif how["encoding"]:
        rows = pl.read_csv(job["source"], schema=schema, encoding=how["encoding"]).lazy()
    else:
        rows = pl.scan_csv(
            job["source"], schema=schema, separator=how["delimiter"] or ",", quote_char=None if how["quoting"] == "unquoted" else '"',
            decimal_comma=how["decimal_comma"], ignore_errors=job["bad_rows"],
        )
    if job["bad_rows"]:
        rows = rows.drop_nulls(job["columns"][0]["name"])
    return rows.with_columns(steps[c["type"]](pl.col(c["name"])) for c in job["columns"] if c["type"] in steps)


def with_polars(job: Job) -> tuple[str, Callable[[], object]]:
    import polars as pl

    def convert() -> None:
        rows = scan(job)
        if job["file_id"]:
            rows = rows.with_columns(_file_id=pl.lit(FILE_ID))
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


def with_chdb(job: Job) -> tuple[str, Callable[[], object]]:
    if not is_plain(job) or job["spelling"]["quoting"]:  # It takes no boolean in quotes.
        raise Unread
    import chdb

    types = {
        "long": "Int64", "integer": "Int32", "double": "Float64", "decimal(12,2)": "Decimal(12, 2)",
        "boolean": "Bool", "string": "String", "date": "Date32", "timestamp": "DateTime64(6)",
    }
    columns = ", ".join(f"{c['name']} Nullable({types[c['type']]})" for c in job["columns"])
    rows = "Parquet" if job["source"].endswith(".parquet") else f"CSVWithNames, '{columns}'"
    times = "best_effort" if "%z" in job["spelling"]["time"] else "basic"
    added = f", '{FILE_ID}' AS _file_id" if job["file_id"] else ""
    statement = (
        f"INSERT INTO FUNCTION file('{job['target']}/data.parquet', Parquet) SELECT *{added} FROM file('{job['source']}', {rows}) "
        f"SETTINGS output_format_parquet_compression_method = 'snappy', output_format_parquet_write_bloom_filter = 0, date_time_input_format = '{times}'"
    )
    connection = chdb.connect(":memory:")
    connection.query("SELECT 1")
    return chdb.__version__, lambda: connection.query(statement)


def with_datafusion(job: Job) -> tuple[str, Callable[[], object]]:
    if not is_plain(job) or job["source"].endswith((".gz", ".zst")):
        raise Unread
    import datafusion

    context = datafusion.SessionContext()
    columns = ", ".join(f'"{c["name"]}" {c["type"].replace("long", "bigint")}' for c in job["columns"])
    stored = "STORED AS PARQUET" if job["source"].endswith(".parquet") else f"({columns}) STORED AS CSV"
    # Only a file without line ends in its values may be split over the cores.
    lines = any(c["name"] == "message" for c in job["columns"])
    options = f"OPTIONS ('format.has_header' 'true', 'format.newlines_in_values' '{lines}')" if "CSV" in stored else ""
    context.sql(f"CREATE EXTERNAL TABLE source {stored} LOCATION '{job['source']}' {options}")
    added = f", '{FILE_ID}' AS _file_id" if job["file_id"] else ""
    statement = f"COPY (SELECT *{added} FROM source) TO '{job['target']}/data.parquet' STORED AS PARQUET OPTIONS ('format.compression' 'snappy')"
    return datafusion.__version__, lambda: context.sql(statement).collect()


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
    peers = {
        "duckdb": with_duckdb, "polars": with_polars, "chdb": with_chdb, "datafusion": with_datafusion,
        "polars+delta-rs": with_polars_and_delta_rs, "dlt": with_dlt, "spark": with_spark,
    }
    try:
        version, convert = peers[sys.argv[1]](json.load(sys.stdin))
        wall, cpu = time.perf_counter_ns(), time.process_time_ns()
        convert()
    except Unread:
        print("{}")
        return
    print(json.dumps({"version": version, "wall": time.perf_counter_ns() - wall, "cpu": time.process_time_ns() - cpu}))


main()
