"""Runs each line of its input as SQL in DuckDB, against the Unity Catalog at a URL, and answers with a line of JSON."""

import importlib.util
import json
import pathlib
import sys

import duckdb

url, home = sys.argv[1:]
CONFIG = {"autoinstall_known_extensions": False, "extension_directory": home, "threads": 1}
EXTENSIONS = ("httpfs", "delta", "unity_catalog")
with duckdb.connect(config=CONFIG) as db:
    for name in EXTENSIONS:
        package = pathlib.Path(importlib.util.find_spec("duckdb_extension_" + name).origin).parent
        db.execute(f"INSTALL '{next(package.rglob(name + '.duckdb_extension'))}'")
for statement in sys.stdin:
    # What is attached keeps its tables' columns, and cannot always be detached after a failed insert.
    try:
        with duckdb.connect(config=CONFIG) as db:
            for name in EXTENSIONS:
                db.execute(f"LOAD {name}")
            db.execute(f"CREATE SECRET (TYPE unity_catalog, TOKEN 'none', ENDPOINT '{url}', AWS_REGION 'us-east-1')")
            db.execute("ATTACH 'main' AS uc (TYPE unity_catalog, DEFAULT_SCHEMA 'raw')")
            answer = {"Rows": [" ".join(map(str, row)) for row in db.execute(statement).fetchall()]}
    except duckdb.Error as failure:
        answer = {"Error": str(failure)}
    print(json.dumps(answer), flush=True)
