import asyncio
import datetime
import decimal

import asyncpg


async def main():
    async with asyncpg.create_pool(min_size=1, max_size=1) as pool:
        for table in ("customers", "sales.orders", "sales.best", "events"):
            # Unfamiliar types make it look them up, and releasing the connection resets it.
            async with pool.acquire() as conn:
                statement = await conn.prepare(f"SELECT * FROM {table} ORDER BY 1")
                print(statement.get_attributes())
                for row in await statement.fetch():
                    print(row)
        async with pool.acquire() as conn:
            print(await conn.fetch("SELECT id FROM customers WHERE feeling = ANY ($1) ORDER BY id", ["sad", "happy"]))
            print(await conn.fetchrow("SELECT zip_of($1), net($2), $3::interval, $4::date", ("a", 5), decimal.Decimal("7.77"),
                                      datetime.timedelta(hours=3), datetime.date(2020, 1, 1)))
            print(await conn.fetchrow("SELECT oid, relname, relkind, oid::regclass::text FROM pg_class WHERE relname = $1", "events"))
            async with conn.transaction(isolation="repeatable_read", readonly=True):
                print([row["n"] async for row in conn.cursor("SELECT n FROM counting ORDER BY n", prefetch=2)])
            try:
                await conn.fetch("SELECT pg_sleep(60)", timeout=0.2)
            except asyncio.TimeoutError:
                print("cancelled", await conn.fetchval("SELECT 1"))


asyncio.run(main())
