"""Gives a Delta table's column order_id another type with delta-rs's overwrite, and prints what that took. The clock starts after the imports."""

import json
import sys
import time

import deltalake

wall, cpu = time.perf_counter_ns(), time.process_time_ns()
table = deltalake.DeltaTable(sys.argv[1])
columns = ", ".join(f"cast(order_id as {sys.argv[2]}) as order_id" if f.name == "order_id" else f'"{f.name}"' for f in table.schema().fields)
rows = deltalake.QueryBuilder().register("t", table).execute(f"select {columns} from t")
deltalake.write_deltalake(table, rows, mode="overwrite", schema_mode="overwrite", writer_properties=deltalake.WriterProperties(compression="SNAPPY"))
print(json.dumps({
    "version": deltalake.__version__, "wall": time.perf_counter_ns() - wall, "cpu": time.process_time_ns() - cpu,
    "rows_rewritten": table.history(1)[0]["operationMetrics"]["num_added_rows"],
}))
