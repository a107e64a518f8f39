"""Merges a CSV of changes into a Delta table of orders with delta-rs or Spark, and prints what that took.

The clock starts after the imports, and for Spark after its start and one small merge to warm it up.
Each is told that no key is in the changes twice, and for a history that each change alters a value and none is late.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

NEWER = "s.seq >= t.seq"
Counts = tuple[int, int, int]
# A peer is its version, the process that does its work, and the merge.
Peer = tuple[str, int, Callable[[], Counts]]


def of_history(opened: int, closed: int, changes: int) -> Counts:
    """An insert opens a version, a deletion closes one, and an update does both."""
    return changes - closed, opened + closed - changes, changes - opened


def with_delta_rs(kind: str, path: str, changes: str) -> Peer:
    import deltalake
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv

    def merge() -> Counts:
        table = deltalake.DeltaTable(path)
        schema = pa.schema([f for f in pa.schema(table.schema().to_arrow()) if not f.name.startswith("_")] + [pa.field("op", pa.string())])
        types = {field.name: field.type for field in schema} | {"ordered_at": pa.timestamp("us")}
        source = pyarrow.csv.read_csv(changes, convert_options=pyarrow.csv.ConvertOptions(column_types=types)).cast(schema)
        if kind == "history":
            opening = source.filter(pc.field("op") != "D")
            both = pa.concat_tables([
                source.append_column("closes", source["order_id"]),
                opening.append_column("closes", pa.nulls(len(opening), pa.int64())),
            ])
            values = {name: f"s.{name}" for name in schema.names[:-1]} | {"_valid_from": "s.seq", "_is_current": "true"}
            done = (
                table.merge(both, "t.order_id = s.closes AND t._is_current", source_alias="s", target_alias="t", streamed_exec=False)
                .when_matched_update({"_valid_to": "s.seq", "_is_current": "false"})
                .when_not_matched_insert(values, "s.closes IS NULL")
                .execute()
            )
            return of_history(done["num_target_rows_inserted"], done["num_target_rows_updated"], len(source))
        # Not streaming the source lets it rule out files by the keys' range.
        done = (
            table.merge(source, "t.order_id = s.order_id", source_alias="s", target_alias="t", streamed_exec=False)
            .when_matched_delete(f"s.op = 'D' AND {NEWER}" if kind == "sequenced" else "s.op = 'D'")
            .when_matched_update_all(NEWER if kind == "sequenced" else None, except_cols=["op"])
            .when_not_matched_insert_all("s.op <> 'D'", except_cols=["op"])
            .execute()
        )
        return done["num_target_rows_inserted"], done["num_target_rows_updated"], done["num_target_rows_deleted"]

    return deltalake.__version__, os.getpid(), merge


def with_spark(kind: str, path: str, changes: str) -> Peer:
    import pyspark.sql

    spark = pyspark.sql.SparkSession.builder.getOrCreate()
    schema = spark.read.format("delta").load(path).drop("_valid_from", "_valid_to", "_is_current").schema.add("op", "string")
    source = spark.read.csv(changes, schema=schema, header=True, escape='"')
    source.createTempView("changes")
    count = source.count()

    def merge_into(target: str) -> Counts:
        if kind == "history":
            done = spark.sql(f"""MERGE INTO delta.`{target}` t USING (
                    SELECT *, seq AS _valid_from, CAST(NULL AS BIGINT) AS _valid_to, true AS _is_current FROM (
                        SELECT *, order_id AS closes FROM changes UNION ALL SELECT *, NULL FROM changes WHERE op <> 'D')
                ) s ON t.order_id = s.closes AND t._is_current
                WHEN MATCHED THEN UPDATE SET _valid_to = s.seq, _is_current = false WHEN NOT MATCHED AND s.closes IS NULL THEN INSERT *""").collect()[0]
            return of_history(done["num_inserted_rows"], done["num_updated_rows"], count)
        newer = f"AND {NEWER}" if kind == "sequenced" else ""
        done = spark.sql(f"""MERGE INTO delta.`{target}` t USING changes s ON t.order_id = s.order_id
            WHEN MATCHED AND s.op = 'D' {newer} THEN DELETE WHEN MATCHED {newer} THEN UPDATE SET *
            WHEN NOT MATCHED AND s.op <> 'D' THEN INSERT *""").collect()[0]
        return done["num_inserted_rows"], done["num_updated_rows"], done["num_deleted_rows"]

    spark.read.format("delta").load(path).limit(1000).write.format("delta").save(path + "-warm")
    merge_into(path + "-warm")
    return spark.version, spark._jvm.ProcessHandle.current().pid(), lambda: merge_into(path)


def usage(pid: int) -> tuple[int, int]:
    """Returns a process's processor time in nanoseconds and its peak memory in bytes, where the system tells."""
    process = Path("/proc", str(pid))
    if not process.exists():
        return 0, 0
    user, system = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
    peak = (process / "status").read_text().partition("VmHWM:")[2].split()[0]
    return (int(user) + int(system)) * 10**9 // os.sysconf("SC_CLK_TCK"), int(peak) * 1024


def main() -> None:
    version, pid, merge = {"delta-rs": with_delta_rs, "spark": with_spark}[sys.argv[1]](*sys.argv[2:])
    before, start = usage(pid)[0], time.perf_counter_ns()
    inserted, updated, deleted = merge()
    wall, (cpu, peak) = time.perf_counter_ns() - start, usage(pid)
    print(json.dumps({
        "version": version, "wall": wall, "cpu": cpu - before, "peak": peak,
        "rows_inserted": inserted, "rows_updated": updated, "rows_deleted": deleted,
    }))


main()
