"""Converts an Avro or XML file to snappy Parquet with a peer, and prints its version and the nanoseconds that took.

The clock starts after the imports, and for Spark after its start and one small load to warm it up.
"""

import atexit
import pathlib
import sys
import time
from collections.abc import Callable


def with_polars(source: str, target: str, _: str) -> tuple[str, Callable[[], object]]:
    import polars

    return polars.__version__, lambda: polars.read_avro(source).write_parquet(target + "/data.parquet", compression="snappy")


def with_duckdb(source: str, target: str, _: str) -> tuple[str, Callable[[], object]]:
    import duckdb

    connection = duckdb.connect(config={"preserve_insertion_order": False, "autoinstall_known_extensions": False})
    connection.load_extension(str(next(pathlib.Path(sys.prefix).rglob("avro.duckdb_extension"))))
    connection.execute("SET enable_progress_bar = false")
    statement = "COPY (FROM read_avro($source)) TO $target (FORMAT parquet, COMPRESSION snappy)"
    return duckdb.__version__, lambda: connection.execute(statement, {"source": source, "target": target + "/data.parquet"})


def with_spark(source: str, target: str, columns: str) -> tuple[str, Callable[[], object]]:
    import pyspark.sql

    spark = pyspark.sql.SparkSession.builder.getOrCreate()
    # Waiting for the JVM makes its memory count as this process's.
    jvm = spark.sparkContext._gateway.proc
    atexit.register(lambda: (spark.stop(), jvm.terminate(), jvm.wait()))
    options = {"rowTag": "order", "timestampFormat": "yyyy-MM-dd HH:mm:ss", "mode": "FAILFAST"}
    rows = spark.read.format("xml").options(**options).schema(columns).load(source)
    rows.limit(1000).write.parquet(target + "-warm")
    return spark.version, lambda: rows.write.mode("overwrite").parquet(target)


def main() -> None:
    version, convert = {"polars": with_polars, "duckdb": with_duckdb, "spark": with_spark}[sys.argv[1]](*sys.argv[2:])
    start = time.perf_counter_ns()
    convert()
    print(version, time.perf_counter_ns() - start)


main()
