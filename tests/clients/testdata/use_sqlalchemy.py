import warnings

import pandas
import sqlalchemy
from sqlalchemy.schema import CreateTable

warnings.simplefilter("ignore")  # of types that it does not know
engine = sqlalchemy.create_engine("postgresql+psycopg://")
inspector = sqlalchemy.inspect(engine)
print(inspector.default_schema_name, engine.dialect.server_version_info[0])
for schema in inspector.get_schema_names():
    if schema == "information_schema":
        continue
    tables, views = sorted(inspector.get_table_names(schema)), sorted(inspector.get_view_names(schema))
    print(schema, tables, views, sorted(inspector.get_sequence_names(schema)), inspector.get_materialized_view_names(schema))
    print(inspector.get_enums(schema), inspector.get_domains(schema), inspector.has_table("orders", schema))
    for name in tables + views:
        for part in ("columns", "pk_constraint", "foreign_keys", "indexes", "unique_constraints", "check_constraints", "table_comment"):
            print(name, getattr(inspector, "get_" + part)(name, schema))
    for name in views:
        print(inspector.get_view_definition(name, schema))

metadata = sqlalchemy.MetaData()
metadata.reflect(engine, schema="sales")
orders, lines = metadata.tables["sales.orders"], metadata.tables["sales.lines"]
print(CreateTable(lines).compile(engine))

pandas.set_option("display.width", 500, "display.max_columns", 50)
totals = sqlalchemy.select(orders.c.placed, sqlalchemy.func.sum(lines.c.amount)).join(lines).where(orders.c.id > 1).group_by(orders.c.placed)
for frame in (
    pandas.read_sql(totals.order_by(orders.c.placed), engine),
    pandas.read_sql_table("orders", engine, schema="sales").sort_values("id", ignore_index=True),
    pandas.read_sql_query("SELECT * FROM spending WHERE who < %(who)s ORDER BY who", engine, params={"who": 3}),
):
    print(frame, frame.dtypes)
