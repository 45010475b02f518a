"""Answers a line of JSON, a verb and its arguments, with a line of JSON: rows in the text that Postgres takes."""

import datetime
import json
import signal
import sys
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog import load_catalog
from pyiceberg.table import StaticTable
from pyspark.sql import SparkSession

Rows = list[list[str]]
DAY_MICROS = 86_400_000_000
CYCLE_DAYS = 146_097  # in 400 years


def moment(days: int, clock: str) -> str:
    """Python's dates lack most of Postgres's years, but the calendar repeats."""
    cycles, rest = divmod(days, CYCLE_DAYS)
    day = datetime.date(1970, 1, 1) + datetime.timedelta(days=rest)
    year = day.year + 400 * cycles
    return f"{max(year, 1 - year):04d}-{day:%m-%d}{clock}{' BC' if year < 1 else ''}"


def text(value: Any) -> str:
    if pa.types.is_list(value.type) or pa.types.is_large_list(value.type):
        quoted = ('"' + text(item).replace("\\", "\\\\").replace('"', '\\"') + '"' if item.is_valid else "NULL" for item in value.values)
        return "{" + ",".join(quoted) + "}"
    is_date = pa.types.is_date32(value.type)
    if is_date or pa.types.is_timestamp(value.type):
        if abs(value.value) == (2**31 if is_date else 2**63) - 1:
            return "infinity" if value.value > 0 else "-infinity"
        if is_date:
            return moment(value.value, "")
        days, micros = divmod(value.value, DAY_MICROS)
        return moment(days, f" {datetime.datetime.min + datetime.timedelta(microseconds=micros):%H:%M:%S.%f}+00")
    plain = value.as_py()
    if pa.types.is_decimal(value.type):
        return format(plain, "f")
    if isinstance(plain, bytes):
        return plain.hex() if pa.types.is_fixed_size_binary(value.type) else "\\x" + plain.hex()
    return str(plain)


def rows(table: Any) -> Rows:
    return [[text(value) if value.is_valid else "\0" for value in row] for row in zip(*table.columns)]


def start(settings: dict[str, str]) -> Rows:
    context: Any = SparkSession.builder.config(map=dict(settings)).getOrCreate().sparkContext
    executors = context._jsc.sc().getExecutorIds()
    return [[executors.apply(i)] for i in range(executors.size())]


def sql(statement: str) -> Rows:
    result = SparkSession.active().sql(statement)
    return rows(result.toDF(*(f"c{i}" for i in range(len(result.columns)))).toArrow()) if result.columns else []


def scan(catalog: dict[str, str] | None, name: str, ref: str, condition: str) -> Rows:
    table = load_catalog("lake", **catalog).load_table(name) if catalog else StaticTable.from_metadata(name)
    return rows(table.scan(condition, snapshot_id=table.refs()[ref].snapshot_id).to_arrow())


def parquet(path: str) -> Rows:
    return rows(pq.read_table(path))


def main() -> None:
    verbs: dict[str, Callable[..., Rows]] = {"start": start, "sql": sql, "scan": scan, "parquet": parquet}
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        for line in sys.stdin:
            verb, *arguments = json.loads(line)
            try:
                answer: dict[str, object] = {"Rows": verbs[verb](*arguments)}
            except Exception as error:
                answer = {"Error": f"{type(error).__name__}: {error}"}
            print(json.dumps(answer), flush=True)
    finally:
        if session := SparkSession.getActiveSession():
            session.stop()


main()
