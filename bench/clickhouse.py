"""Runs each JSON string of its input as SQL on ClickHouse, and prints the number of rows or else the error."""

import json
import sys

from chdb import session

database = session.Session(sys.argv[1])
for line in sys.stdin:
    reply: dict[str, int | str]
    try:
        reply = {"Rows": database.query(json.loads(line), "TabSeparated").bytes().count(b"\n")}
    except RuntimeError as error:
        reply = {"Error": str(error)}
    print(json.dumps(reply), flush=True)
