"""Answers one request to an Iceberg REST catalog with the handlers of Iceberg's Java library, in Spark's JVM.

args are the catalog's name, the action, the namespace's levels as JSON, the table and the body. It prints the status and the answer.
"""

import json
import sys

from py4j.protocol import Py4JJavaError

spark, (key, action, levels, name, body) = globals()["spark"], globals()["args"]
jvm, gateway = spark._jvm, spark.sparkContext._gateway
iceberg = jvm.org.apache.iceberg
catalogs = vars(sys).setdefault("rest_catalogs", {})
if key not in catalogs:
    catalogs[key] = iceberg.inmemory.InMemoryCatalog()
    catalogs[key].initialize(key, {})
catalog, handlers = catalogs[key], iceberg.rest.CatalogHandlers


def java_class(name):
    return jvm.py4j.reflection.ReflectionUtil.classForName("org.apache.iceberg.rest." + name)


method = java_class("RESTObjectMapper").getDeclaredMethod("mapper", gateway.new_array(jvm.Class, 0))
method.setAccessible(True)
mapper = method.invoke(None, gateway.new_array(jvm.Object, 0))


def request(kind):
    return mapper.readValue(body, java_class(f"requests.{kind}Request"))


def answer():
    if action == "namespace":
        return handlers.createNamespace(catalog, request("CreateNamespace"))
    parts = gateway.new_array(jvm.String, len(json.loads(levels)))
    for i, level in enumerate(json.loads(levels)):
        parts[i] = level
    namespace = iceberg.catalog.Namespace.of(parts)
    if action == "tables":
        return handlers.listTables(catalog, namespace)
    if action == "create":
        handlers.loadNamespace(catalog, namespace)
        create = handlers.stageTableCreate if json.loads(body).get("stage-create") else handlers.createTable
        return create(catalog, namespace, request("CreateTable"))
    table = iceberg.catalog.TableIdentifier.of(namespace, name)
    if action == "load":
        return handlers.loadTable(catalog, table, iceberg.rest.RESTCatalogProperties.SnapshotMode.ALL)
    return handlers.updateTable(catalog, table, request("UpdateTable"))


try:
    print(200, mapper.writeValueAsString(answer()))
except Py4JJavaError as error:
    kind = error.java_exception.getClass().getSimpleName()
    status = 404 if kind.startswith("NoSuch") else 409 if kind in ("AlreadyExistsException", "CommitFailedException") else 400
    print(status, json.dumps({"error": {"type": kind, "code": status, "message": error.java_exception.getMessage()}}))
