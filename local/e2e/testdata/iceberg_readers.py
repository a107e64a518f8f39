"""Reads tables through Iceberg or Delta, and prints their rows in one spelling.

In Spark it is run with the globals spark and args, and otherwise by a Python with pyiceberg and DuckDB.
Its one argument is a JSON list of steps. It prints, for each reader and step, the rows under each of the step's filters.
"""

import datetime
import decimal
import json
import sys


def plain(value):
    if hasattr(value, "asDict"):
        value = value.asDict()
    if isinstance(value, list) and value and type(value[0]) is tuple:
        value = dict(value)
    if isinstance(value, dict):
        return {key: plain(member) for key, member in value.items()}
    if isinstance(value, list):
        return [plain(element) for element in value]
    if isinstance(value, datetime.datetime):
        return value.strftime("%Y-%m-%d %H:%M:%S.%f")
    if isinstance(value, (datetime.date, decimal.Decimal)):
        return str(value)
    if isinstance(value, (bytes, bytearray)):
        return value.hex()
    return value


def spelled(rows):
    return sorted(json.dumps(plain(row), sort_keys=True, ensure_ascii=False) for row in rows)


def spark_delta(spark, step):
    """Filters are evaluated on all rows, so that no statistics have a part in the expected result."""
    table = spark.read.format("delta").option("versionAsOf", step["Version"]).load(step["Table"])
    rows = table.selectExpr("struct(*)", *step["Filters"]).collect()
    found = [spelled(row[0] for row in rows if row[1 + i]) for i in range(len(step["Filters"]))]
    times = [row[0]["at"] for row in rows if row[0]["at"]]
    return found + [spelled([[min(times, default=None), max(times, default=None)]])]


def spark_iceberg(spark, step):
    spark.read.format("iceberg").load(step["Metadata"]).createOrReplaceTempView("t")
    rows = spark.sql(" UNION ALL ".join(f"SELECT {i}, struct(*) FROM t WHERE {sql}" for i, sql in enumerate(step["Filters"]))).collect()
    found = [spelled(row[1] for row in rows if row[0] == i) for i in range(len(step["Filters"]))]
    return found + [spelled(list(row) for row in spark.sql("SELECT min(`at`), max(`at`) FROM t").collect())]


def read_pyiceberg(step):
    from pyiceberg.catalog import load_catalog
    from pyiceberg.table import StaticTable

    if step.get("Catalog"):
        table = load_catalog("c", **step["Catalog"]).load_table(tuple(step["Name"]))
    else:
        table = StaticTable.from_metadata(step["Metadata"], step.get("Store") or {})
    return [spelled(table.scan(row_filter=sql.replace("`", '"')).to_arrow().to_pylist()) for sql in step["Filters"]]


def open_duckdb():
    import glob
    import pathlib
    import tempfile

    import duckdb

    db = duckdb.connect(config={"autoinstall_known_extensions": False, "extension_directory": tempfile.mkdtemp(dir=".")})
    db.execute("SET enable_progress_bar = false")
    for name in ("httpfs", "avro", "iceberg", "delta"):
        [path] = glob.glob(f"{pathlib.Path(duckdb.__file__).parents[1]}/duckdb_extension_{name}/**/{name}.duckdb_extension", recursive=True)
        db.execute(f"LOAD '{path}'")
    db.execute("SET TimeZone = 'UTC'")
    return db


def read_duckdb(db, step):
    catalog = step.get("Catalog") or {}
    if catalog.get("type") == "glue":
        import boto3

        glue = boto3.client("glue", endpoint_url=catalog["glue.endpoint"], region_name=catalog["glue.region"],
                            aws_access_key_id=catalog["glue.access-key-id"], aws_secret_access_key=catalog["glue.secret-access-key"])
        entry = glue.get_table(DatabaseName=step["Name"][0], Name=step["Name"][1].removesuffix("_iceberg"))["Table"]
        columns = ", ".join(f'"{c["Name"]}"' for c in entry["StorageDescriptor"]["Columns"] + entry["PartitionKeys"])
        source = f"(SELECT {columns} FROM delta_scan('{entry['StorageDescriptor']['Location']}'))"
    elif catalog:
        db.execute("DETACH DATABASE IF EXISTS c")
        db.execute(f"ATTACH '{catalog['warehouse']}' AS c (TYPE iceberg, ENDPOINT '{catalog['uri']}', TOKEN '{catalog['token']}', ACCESS_DELEGATION_MODE 'none')")
        source = "c." + ".".join(f'"{name}"' for name in step["Name"])
    else:
        source = f"iceberg_scan('{step['Metadata']}')"
    filters = [sql.replace("`", '"') for sql in step["Filters"]]
    found = [spelled(db.sql(f"SELECT * FROM {source} WHERE {sql}").to_arrow_table().to_pylist()) for sql in filters]
    return found + [spelled(list(row) for row in db.sql(f'SELECT min("at"), max("at") FROM {source}').fetchall())]


if "spark" in globals():
    session, steps = globals()["spark"], json.loads(globals()["args"][0])
    print(json.dumps({"Delta": [spark_delta(session, s) for s in steps], "Spark": [spark_iceberg(session, s) for s in steps]}))
else:
    steps, connection = json.loads(sys.argv[1]), open_duckdb()
    print(json.dumps({"pyiceberg": [read_pyiceberg(s) for s in steps], "DuckDB": [read_duckdb(connection, s) for s in steps]}))
