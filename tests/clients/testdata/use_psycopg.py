import datetime
import decimal
import uuid

import psycopg
from psycopg.types import TypeInfo
from psycopg.types.composite import CompositeInfo, register_composite
from psycopg.types.enum import EnumInfo, register_enum
from psycopg.types.json import Jsonb
from psycopg.types.range import RangeInfo

VALUES = [
    1, 2**40, 1.5, decimal.Decimal("-12.340"), "é'\\", b"\x00\xff", True, None, [1, None, 3], ["a b", ""],
    datetime.date(2024, 2, 29), datetime.time(1, 2, 3), datetime.timedelta(days=1, seconds=5),
    datetime.datetime(2024, 1, 1, 12, tzinfo=datetime.timezone.utc), uuid.UUID(int=7), Jsonb({"a": [1]}),
]

with psycopg.connect(options="-c TimeZone=Asia/Tokyo") as conn:
    print(TypeInfo.fetch(conn, "hstore"), TypeInfo.fetch(conn, "positive"), RangeInfo.fetch(conn, "span").subtype_oid)
    mood, address = EnumInfo.fetch(conn, "mood"), CompositeInfo.fetch(conn, "address")
    print(mood.labels, address.field_names, address.field_types)
    register_enum(mood, conn)
    register_composite(address, conn)

    for binary in (False, True):
        for table in ("customers", "sales.orders", "spending"):
            cursor = conn.execute(f"SELECT * FROM {table} ORDER BY 1", binary=binary)
            print([(c.name, c.type_display, c.precision, c.scale) for c in cursor.description], cursor.fetchall())
        for value in VALUES:
            print(conn.execute("SELECT %b" if binary else "SELECT %t", [value], binary=binary).fetchone())

    # It prepares a statement after five runs, and deallocates the oldest.
    conn.prepared_max = 1
    for column in ("name", "email"):
        print([conn.execute(f"SELECT {column} FROM customers WHERE id = %s", [i % 3 + 1]).fetchone() for i in range(8)])
    print(conn.execute("SELECT name, parameter_types::text FROM pg_prepared_statements").fetchall())

    with conn.cursor("named", scrollable=True) as cursor:
        cursor.execute("SELECT id FROM sales.orders WHERE total > %s ORDER BY id", [1])
        print(cursor.fetchmany(2), conn.execute("SELECT name, is_scrollable FROM pg_cursors WHERE name <> ''").fetchall())
        cursor.scroll(-1)
        print(cursor.fetchall())
    conn.cursor("never declared").close()

    with conn.cursor().copy("COPY (SELECT id, tags FROM customers ORDER BY id) TO STDOUT (FORMAT binary)") as copy:
        copy.set_types(["int4", "text[]"])
        print(list(copy.rows()))
    with conn.pipeline():
        cursors = [conn.execute("SELECT twice(%s::int)", [i]) for i in range(3)]
    print([cursor.fetchone() for cursor in cursors])
    try:
        with conn.transaction():
            conn.execute("SELECT 1 / 0")
    except psycopg.errors.DivisionByZero as error:
        print(error.sqlstate, conn.info.transaction_status)
