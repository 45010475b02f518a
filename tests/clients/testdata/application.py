"""An application that migrates its schema, writes through the ORM and reports, all on one engine."""

import datetime
import decimal
import enum

import pandas
from sqlalchemy import Connection, ForeignKey, Numeric, create_engine, func, insert, inspect, select, text, update
from sqlalchemy.dialects import postgresql
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship


class Base(DeclarativeBase):
    pass


class Status(enum.Enum):
    open = 1
    paid = 2


class Customer(Base):
    __tablename__ = "customers"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    profile: Mapped[dict[str, int]] = mapped_column(postgresql.JSONB, default=dict)
    orders: Mapped[list["Order"]] = relationship(cascade="all, delete-orphan", order_by="Order.id")


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[int] = mapped_column(primary_key=True)
    customer_id: Mapped[int] = mapped_column(ForeignKey("customers.id"), index=True)
    status: Mapped[Status] = mapped_column(default=Status.open)
    amount: Mapped[decimal.Decimal] = mapped_column(Numeric(10, 2))
    placed: Mapped[datetime.datetime] = mapped_column(server_default=func.now())


MIGRATIONS = [
    "ALTER TABLE customers ADD region text NOT NULL DEFAULT 'north'",
    "UPDATE customers SET region = 'south' WHERE id % 2 = 0",
    "ALTER TABLE orders ALTER amount TYPE numeric(14, 3)",
    "CREATE VIEW revenue AS SELECT region, sum(amount) AS total FROM orders JOIN customers c ON c.id = customer_id GROUP BY 1",
]

engine = create_engine("postgresql+psycopg://")


def server(conn: Connection | Session) -> str:
    return "by Pilaster" if "Pilaster" in conn.execute(select(func.version())).scalar_one() else "by Postgres"


def columns(conn: Connection, table: str) -> list[str]:
    return [f"{column['name']} {column['type']}" for column in inspect(conn).get_columns(table)]


def migrate() -> None:
    """Applies what is due, each step in a transaction and under a lock, as Alembic does."""
    while True:
        with engine.begin() as conn:
            if not inspect(conn).has_table("version"):
                conn.execute(text("CREATE TABLE version (number int PRIMARY KEY); INSERT INTO version VALUES (0)"))
            number = conn.execute(text("SELECT number FROM version")).scalar_one()
            if number == len(MIGRATIONS):
                return
            conn.execute(select(func.pg_advisory_xact_lock(1)))
            conn.execute(text(MIGRATIONS[number]))
            conn.execute(text("UPDATE version SET number = number + 1"))
            print("migrating", number, columns(conn, "customers"))
        with engine.connect() as conn:
            print("migrated", columns(conn, "customers"), columns(conn, "orders"), server(conn))


def report(title: str) -> None:
    totals = select(Order.status, func.count(), func.sum(Order.amount)).group_by(Order.status).order_by(Order.status)
    with Session(engine) as session:
        print(title, session.execute(totals).all(), server(session))


def write() -> None:
    with Session(engine) as session:
        for n in range(20):
            customer = Customer(name=f"customer {n}", profile={"visits": n}, orders=[Order(amount=n + k) for k in range(3)])
            session.add(customer)
            session.commit()  # which expires the object, so that it is read again
            print(customer.id, customer.profile, [order.amount for order in customer.orders], server(session))
        session.execute(insert(Order), [{"customer_id": 1 + n % 20, "amount": n} for n in range(2000)])
        try:
            with session.begin_nested():
                session.add(Customer(name="customer 0"))
        except IntegrityError as error:
            print("refused", error.orig)
        print("uncommitted", session.scalar(select(func.count(Order.id))))
        session.commit()
    report("written")
    for number in range(1, 11):  # often enough for the driver to prepare the statements
        with Session(engine) as session, session.begin():
            session.get_one(Order, number, with_for_update=True).status = Status.paid
        report("paid")
    with Session(engine) as session:
        session.execute(update(Order).values(amount=0))
        session.rollback()
        session.delete(session.get_one(Customer, 20))
        upsert = postgresql.insert(Customer).values(name="customer 1", profile={"visits": 100})
        session.execute(upsert.on_conflict_do_update(index_elements=["name"], set_={"profile": upsert.excluded.profile}))
        session.commit()
        print(session.scalar(select(func.sum(Customer.profile["visits"].as_integer()))), server(session))
    with engine.connect().execution_options(isolation_level="SERIALIZABLE") as conn:
        least = conn.scalar(select(func.min(Order.amount)))
        print("raised", conn.execute(update(Order).where(Order.amount == least).values(amount=1)).rowcount)
        conn.commit()


Base.metadata.create_all(engine)
Base.metadata.create_all(engine)
write()
migrate()
report("in the end")
with engine.begin() as connection:
    print(pandas.read_sql("SELECT * FROM revenue ORDER BY 1", connection), server(connection))
    streamed = connection.execution_options(yield_per=500).execute(select(Order.amount))
    print(sum(streamed.scalars()))
