"""Opens whatever `warehouse` is: a URL, an engine or a Spark session."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from lookgen.errors import SettingsError
from lookgen.warehouse.connection import Connection
from lookgen.warehouse.dialects import SPARK_SESSION


@contextmanager
def connect(warehouse: Any, connect_args: dict[str, Any] | None) -> Iterator[Connection]:
    if warehouse is None:
        raise SettingsError(
            "no warehouse is given. Set LOOKGEN_WAREHOUSE or --warehouse to a SQLAlchemy URL, "
            "or pass warehouse=spark in a notebook."
        )
    # Asked of the class, since classic Spark and Spark Connect share no base that is there to import.
    if hasattr(type(warehouse), "createDataFrame"):
        yield Connection(SPARK_SESSION, lambda sql: warehouse.sql(sql).collect())
        return
    from lookgen.warehouse.engine import connect_engine  # SQLAlchemy is slow to import

    with connect_engine(warehouse, connect_args or {}) as connection:
        yield connection


@contextmanager
def connection_per_thread(warehouse: Any, connect_args: dict[str, Any] | None) -> Iterator[Callable[[], Connection]]:
    """Gives a function that returns the calling thread's own connection."""
    connections: dict[int, Connection] = {}
    opening = threading.Lock()
    with ExitStack() as stack:

        def own() -> Connection:
            with opening:
                if (thread := threading.get_ident()) not in connections:
                    connections[thread] = stack.enter_context(connect(warehouse, connect_args))
            return connections[thread]

        yield own
