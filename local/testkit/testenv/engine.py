"""Serves one Spark or one Trino to every test that connects, and ends when none has for a while.

Arguments: spark, spark4 or trino, the folder to work in, the tools' folder, then settings as NAME=VALUE.
A request and its answer are one line of JSON each, on the Unix socket in the working folder.
"""

import fcntl
import io
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
import urllib.request
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import pyspark.sql

IDLE_SECONDS = float(os.environ.get("LAKEDROP_ENGINE_IDLE", "120"))
START_SECONDS = 300
# The tables are tiny, so starting quickly counts for more than compiling well.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -XX:ReservedCodeCacheSize=256m -Duser.timezone=UTC"

Rows = list[list[str]]


class Session(Protocol):
    def sql(self, statement: str) -> Rows: ...


class SparkSession:
    def __init__(self, shared: "pyspark.sql.SparkSession") -> None:
        self.spark = shared.newSession()

    def sql(self, statement: str) -> Rows:
        frame = self.spark.sql(statement)
        names = [f"c{i}" for i in range(len(frame.columns))]
        if not names:
            return []
        text = frame.toDF(*names).selectExpr(*(f"cast({name} as string)" for name in names))
        return [["NULL" if value is None else value for value in row] for row in text.collect()]

    def script(self, text: str, args: list[str]) -> Rows:
        printed = io.StringIO()
        exec(compile(text, "<script>", "exec"), {"spark": self.spark, "args": args, "print": partial(print, file=printed)})
        return [[printed.getvalue()]]


def start_spark(_tools: Path, settings: dict[str, str]) -> Callable[[], Session]:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    import pyspark.sql

    shared = pyspark.sql.SparkSession.builder.config(map={
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": QUICK_JVM,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.ui.retainedExecutions": "1",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.cache.maxEntries": "2000",
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",
        "spark.databricks.delta.snapshotPartitions": "1",
        **settings,
    }).getOrCreate()
    return lambda: SparkSession(shared)


def start_spark4(tools: Path, settings: dict[str, str]) -> Callable[[], Session]:
    # Iceberg reads a table by its path through this catalog, which would otherwise be a Hive metastore.
    catalog = "spark.sql.catalog.default_iceberg"
    iceberg = {catalog: "org.apache.iceberg.spark.SparkCatalog", f"{catalog}.type": "hadoop", f"{catalog}.warehouse": f"{Path.cwd()}/iceberg"}
    return start_spark(tools, {**iceberg, **settings})


class TrinoSession:
    def __init__(self, port: int) -> None:
        self.url = f"http://127.0.0.1:{port}/v1/statement"
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def sql(self, statement: str) -> Rows:
        # Trino answers for some seconds before it knows that its own node can read tables.
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                return self.run(statement)
            except RuntimeError as error:
                if "No nodes available" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.5)

    def run(self, statement: str) -> Rows:
        headers = {"X-Trino-User": "test", "X-Trino-Catalog": "delta", "X-Trino-Time-Zone": "UTC",
                   "X-Trino-Client-Capabilities": "PARAMETRIC_DATETIME"}
        request = urllib.request.Request(self.url, statement.encode(), headers)
        rows: Rows = []
        while True:
            with self.opener.open(request, timeout=START_SECONDS) as response:
                page = json.load(response)
            if "error" in page:
                raise RuntimeError(page["error"]["message"])
            rows += [[self.text(value) for value in row] for row in page.get("data", [])]
            if "nextUri" not in page:
                return rows
            request = urllib.request.Request(page["nextUri"], headers=headers)

    @staticmethod
    def text(value: object) -> str:
        if value is None:
            return "NULL"
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def write_properties(path: str, values: dict[str, str]) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(f"{name}={value}\n" for name, value in values.items()))


def start_trino(tools: Path, settings: dict[str, str]) -> Callable[[], Session]:
    home, here = tools / "trino/opt/trino-server", Path.cwd()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    Path("plugin").mkdir()
    for plugin in ("plugin/delta-lake", "plugin/iceberg"):
        Path(plugin).symlink_to(home / plugin)
    write_properties("etc/catalog/iceberg.properties", {
        "connector.name": "iceberg", "iceberg.catalog.type": "TESTING_FILE_METASTORE",
        "hive.metastore.catalog.dir": f"file://{here}/iceberg", "iceberg.register-table-procedure.enabled": "true",
    })
    write_properties("etc/config.properties", {
        "node.environment": "test", "node.id": "test", "node.bind-ip": "127.0.0.1", "node.internal-address": "127.0.0.1",
        "http-server.http.port": str(port), "discovery.uri": f"http://127.0.0.1:{port}", "http-server.log.enabled": "false",
        "web-ui.enabled": "false", "query.max-history": "5", "task.concurrency": "1",
    })
    write_properties("etc/catalog/delta.properties", {
        "connector.name": "delta_lake", "hive.metastore": "file", "hive.metastore.catalog.dir": f"file://{here}/metastore",
        "delta.register-table-procedure.enabled": "true", **settings,
    })
    server = subprocess.Popen(["java", *QUICK_JVM.split(), "-Xmx2g", "-Djdk.attach.allowAttachSelf=true",
                               "-Dconfig=etc/config.properties", "-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"])
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            TrinoSession(port).sql("SELECT count(*) FROM information_schema.schemata")
            return lambda: TrinoSession(port)
        except (OSError, RuntimeError):
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.5)


def serve(connection: socket.socket, new_session: Callable[[], Session]) -> None:
    with connection, connection.makefile("rb") as requests:
        session = new_session()
        connection.sendall(b"{}\n")
        for line in requests:
            request = json.loads(line)
            try:
                if isinstance(session, SparkSession) and "script" in request:
                    answer = json.dumps({"rows": session.script(request["script"], request.get("args", []))})
                else:
                    answer = json.dumps({"rows": session.sql(request["sql"])})
            except Exception:  # The test decides what a failure means.
                answer = json.dumps({"error": traceback.format_exc(limit=-1)[:4000]})
            connection.sendall(answer.encode() + b"\n")


def accept_until_idle(listener: socket.socket, new_session: Callable[[], Session]) -> None:
    listener.settimeout(1)
    clients: list[threading.Thread] = []
    last_used = time.monotonic()
    while clients or time.monotonic() - last_used < IDLE_SECONDS:
        try:
            clients.append(threading.Thread(target=serve, args=(listener.accept()[0], new_session), daemon=True))
            clients[-1].start()
        except TimeoutError:
            pass
        if clients:
            last_used = time.monotonic()
        clients = [client for client in clients if client.is_alive()]


def main() -> None:
    kind, folder, tools = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    lock = (folder / "lock").open("w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return
    # It outlives the test that started it, and takes its JVM along when it ends.
    os.setsid()
    log = (folder / "log").open("w")
    os.dup2(log.fileno(), sys.stdout.fileno())
    os.dup2(log.fileno(), sys.stderr.fileno())
    scratch = folder / "scratch"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    os.chdir(scratch)
    os.environ["JAVA_TOOL_OPTIONS"] = f"-Djava.io.tmpdir={scratch}"
    (folder / "socket").unlink(missing_ok=True)
    try:
        settings = dict(setting.split("=", 1) for setting in sys.argv[4:])
        new_session = {"spark": start_spark, "spark4": start_spark4, "trino": start_trino}[kind](tools, settings)
        with socket.create_server(str(folder / "socket"), family=socket.AF_UNIX) as listener:
            accept_until_idle(listener, new_session)
    except Exception:
        traceback.print_exc()
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)


main()
