"""Connects through SQLAlchemy."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from traceback import walk_tb
from typing import Any

import sqlalchemy
from sqlalchemy.exc import ArgumentError, NoSuchModuleError

from lookgen.errors import LookgenError, SettingsError
from lookgen.plumbing.redaction import secrets_in
from lookgen.warehouse.connection import Connection, driver_message
from lookgen.warehouse.dialect import Address, Dialect, Row
from lookgen.warehouse.dialects import dialect_for
from lookgen.warehouse.transient import error_class


@contextmanager
def connect_engine(warehouse: object, connect_args: dict[str, Any]) -> Iterator[Connection]:
    url = warehouse.url if isinstance(warehouse, sqlalchemy.Engine) else _parse_url(warehouse)
    dialect = dialect_for(url.get_backend_name())
    options = {key: str(value) for key, value in url.query.items()}
    secrets = [url.password, *secrets_in(options), *secrets_in(connect_args)]
    address = Address(url.username, url.password, url.host, url.database, options)
    engine = warehouse if isinstance(warehouse, sqlalchemy.Engine) else None
    with ExitStack() as stack:
        try:
            if engine is None:
                arguments = dialect.connect_args(address, connect_args)
                secrets += secrets_in(arguments)
                engine = create_engine(url, dialect, arguments)
                stack.callback(engine.dispose)
            link = stack.enter_context(engine.connect())
        except LookgenError:
            raise
        except Exception as error:  # each driver has classes of its own
            raise _failure(error, url, dialect, secrets, has_engine=engine is not None) from None

        def execute(sql: str) -> Sequence[Row]:
            sql = sql.replace("%", "%%") if dialect.halves_percent else sql
            try:
                # Passed as it is, so that a colon or a percent sign in a name is not a parameter.
                return link.exec_driver_sql(sql, execution_options={"no_parameters": True}).fetchall()
            except sqlalchemy.exc.DBAPIError:
                link.rollback()
                raise

        yield Connection(dialect, execute, dialect.default_scope(address), secrets, link.connection.dbapi_connection)


def _parse_url(warehouse: object) -> sqlalchemy.URL:
    # No message here repeats the value: it may hold a password.
    if not isinstance(warehouse, str | sqlalchemy.URL):
        raise SettingsError(
            f"warehouse must be a URL, a SQLAlchemy engine or a Spark session, not {type(warehouse).__name__}."
        )
    try:
        url = sqlalchemy.make_url(warehouse)
    except (ArgumentError, ValueError):
        raise SettingsError(
            "warehouse is not a SQLAlchemy URL, such as postgresql://USER:PASSWORD@HOST:5432/DATABASE."
        ) from None
    if url.password and "@" in f"{url.host}{url.database}":
        raise SettingsError("the warehouse URL has more than one @. In a password, write @ as %40.")
    return url


def create_engine(url: sqlalchemy.URL, dialect: Dialect, arguments: dict[str, Any]) -> sqlalchemy.Engine:
    """Loads the driver, and does not connect yet."""
    if "+" not in url.drivername:
        url = url.set(drivername=dialect.driver)
    url = url.difference_update_query(dialect.own_options)
    for name in arguments.keys() & dialect.implied_options.keys():
        url = url.update_query_dict(dialect.implied_options[name])
    for_engine = {name: value for name, value in arguments.items() if name in dialect.engine_args}
    others = {name: value for name, value in arguments.items() if name not in for_engine}
    return sqlalchemy.create_engine(url, connect_args=others, poolclass=sqlalchemy.NullPool, **for_engine)


def _is_from_import(error: BaseException | None) -> bool:
    """Whether the error arose while a module was being run. A driver may raise its own ImportError over that one."""
    if error is None:
        return False
    frames = (frame for frame, _ in walk_tb(error.__traceback__))
    is_own = any(frame.f_code.co_name == "<module>" for frame in frames)
    return is_own or (isinstance(error, ImportError) and _is_from_import(error.__context__))


def _failure(
    error: Exception, url: sqlalchemy.URL, dialect: Dialect, secrets: Sequence[str | None], *, has_engine: bool
) -> LookgenError:
    """Tells apart a driver that is broken, one that is absent, and a warehouse that cannot be reached."""
    said = driver_message(error, secrets)
    driver = f"the {dialect.title} driver ({url.drivername if '+' in url.drivername else dialect.driver})"
    extra = dialect.name
    install = f'Install lookgen again with its {extra} extra; in a checkout, that is: pip install ".[{extra}]"'
    if _is_from_import(error) or (has_engine and isinstance(error, ImportError)):
        return LookgenError(
            f"{driver} is installed, but cannot be imported: {type(error).__name__}: {said}.",
            advice=f"It may not work with another package here, such as SQLAlchemy {sqlalchemy.__version__}. {install}",
        )
    if isinstance(error, ImportError | NoSuchModuleError):
        return LookgenError(f"{driver} is not installed. {install}")
    return error_class(said)(
        f"cannot connect to {dialect.title}: {said}.",
        advice="Check the address and credentials in `warehouse`, and that this machine can reach it.",
    )
