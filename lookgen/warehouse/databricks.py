"""Databricks Unity Catalog. The same queries serve a Spark session and a SQL warehouse."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from lookgen.catalog import Kind, Table, Type
from lookgen.errors import LookgenError, QueryError, SettingsError
from lookgen.warehouse.dialect import Address, Dialect, Federation, Query, Row, Scope, first_column, standard_schemas
from lookgen.warehouse.federation import described_tables, is_foreign, shown_schemas, tags_query
from lookgen.warehouse.live_columns import refresh_columns
from lookgen.warehouse.metric_views import mark_metric_view, read_definition, set_measures
from lookgen.warehouse.rows import TableBuilder
from lookgen.warehouse.syntax import SqlSyntax, Unnest, backslash_literal, casts
from lookgen.warehouse.transient import is_refusal, unless_refused
from lookgen.warehouse.type_parser import NAME_BEFORE_COLON, TypeParser, type_table
from lookgen.warehouse.type_sizes import UNLIMITED, TypeSizes, bits, sized

_AS_TEXT = "CAST({} AS STRING)"
parse_type = TypeParser(
    type_table(
        (Type(Kind.STRING), "string, varchar, char"),
        (Type(Kind.NUMBER), "tinyint, byte, smallint, short, int, integer, bigint, long"),
        (Type(Kind.NUMBER), "float, real, double, decimal, dec, numeric"),
        (Type(Kind.BOOLEAN), "boolean"),
        (Type(Kind.DATE), "date"),
        (Type(Kind.TIMESTAMP), "timestamp, timestamp_ltz"),
        (Type(Kind.TIMESTAMP, wall_clock=True), "timestamp_ntz"),
        (Type(Kind.OTHER, "HEX({})"), "binary"),
        (Type(Kind.OTHER, "TO_JSON({})"), "map, variant"),
        (Type(Kind.OTHER, "ST_ASTEXT({})"), "geometry, geography"),
        (Type(Kind.OTHER, _AS_TEXT), "interval, time, void, null"),
        (Type(Kind.STRUCT, "TO_JSON({})"), "struct"),
        (Type(Kind.ARRAY, "TO_JSON({})"), "array"),
        (Type(Kind.OTHER, _AS_TEXT, known=False), "unknown"),
    ),
    NAME_BEFORE_COLON,
)


def _json_value(sql: str, of: Type, keys: Sequence[str]) -> str:
    path = "$" + "".join(f"['{key}']" for key in keys)
    return f"GET_JSON_OBJECT({of.select.format(sql)}, {backslash_literal(path)})"


def _split(sql: str, separator: str) -> str:
    return f"SPLIT({sql}, {backslash_literal(re.escape(separator))})"  # it takes a regular expression


_SIZES = TypeSizes(
    wholes=bits(8, "tinyint, byte") | bits(16, "smallint, short") | bits(32, "int, integer") | bits(64, "bigint, long"),
    floats=sized(4, "float, real") | sized(8, "double"),
    decimals=("decimal", "dec", "numeric"),
    texts=sized(UNLIMITED, "string, varchar"),
    padded_texts=("char",),
)
SQL = SqlSyntax(
    parse_type,
    _SIZES,
    grammar="databricks",
    text_type="STRING",
    epoch="UNIX_SECONDS({})",
    json_value=_json_value,
    from_text=casts("TRY_CAST", "DOUBLE"),
    unnest=Unnest(
        "LEFT JOIN LATERAL POSEXPLODE({array}) AS {alias}(item_offset, item) ON TRUE",
        position="{alias}.item_offset + 1",
    ),
    split=_split,
    quote_mark="`",
    literal=backslash_literal,
    fold=str.lower,
)

_UUID = "[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}"
_PIPELINE_INTERNAL = re.compile(f"__materialization_mat_.*|event_log_{_UUID}|__{_UUID}_.*")
_BROWSER_SIGN_IN = ("databricks-oauth", "azure-oauth")
_HAS_OWN_LOG = ("MANAGED", "EXTERNAL", "MANAGED_SHALLOW_CLONE", "EXTERNAL_SHALLOW_CLONE")  # types of table


def _connect_args(address: Address, given: dict[str, Any]) -> dict[str, Any]:
    if not address.host or not (address.options.get("http_path") or given.get("http_path")):
        raise SettingsError(
            "the Databricks URL needs a host and an http_path, from the SQL warehouse's connection details: "
            "databricks://token:TOKEN@HOST?http_path=/sql/1.0/warehouses/ID"
        )
    # The connector's own defaults send telemetry, and retry a wrong host for a quarter of an hour.
    defaults = {
        "enable_telemetry": False,
        "_retry_stop_after_attempts_duration": 300,
        "_socket_timeout": 300,
        "user_agent_entry": "lookgen",
    }
    return defaults | _credentials(address, given) | given


def _credentials(address: Address, given: dict[str, Any]) -> dict[str, Any]:
    """Gives the connector's arguments for signing in. With none it would open a browser, so that is refused."""
    if given.get("auth_type") not in _BROWSER_SIGN_IN:
        if any(given.get(key) for key in ("access_token", "credentials_provider")):
            return {}
        if given.get("azure_client_secret"):
            return {"auth_type": "azure-sp-m2m"}
        if address.password and re.fullmatch(_UUID, (address.username or "").lower()):
            return _service_principal(address)
        if address.password:
            return {}
    raise SettingsError(
        "Databricks needs a token or a service principal; lookgen never signs in through a browser. "
        "Start the URL with databricks://token:TOKEN@ or databricks://CLIENT_ID:SECRET@."
    )


def _service_principal(address: Address) -> dict[str, Any]:
    if tenant := address.options.get("azure_tenant_id"):
        return {
            "auth_type": "azure-sp-m2m",
            "azure_client_id": address.username,
            "azure_client_secret": address.password,
            "azure_tenant_id": tenant,
        }
    import requests

    response = requests.post(
        f"https://{address.host}/oidc/v1/token",
        auth=(address.username or "", address.password or ""),
        data={"grant_type": "client_credentials", "scope": "all-apis"},
        allow_redirects=False,
        timeout=60,
    )
    if response.status_code != 200:
        raise LookgenError(
            f"{address.host} refused the service principal (HTTP {response.status_code}). "
            "Check its client ID and OAuth secret. "
            "For a Microsoft Entra secret, add azure_tenant_id=TENANT to the URL."
        )
    return {"access_token": response.json()["access_token"]}


def _read_tables(query: Query, scope: Scope) -> list[Table]:
    views = f"{SQL.quote(scope.catalog)}.information_schema"
    tables = query(f"""
        SELECT table_schema, table_name, comment, table_type FROM {views}.tables WHERE table_schema IN ({scope.schemas})
        ORDER BY last_altered DESC NULLS LAST, table_schema, table_name
    """)
    builder = TableBuilder(
        scope.catalog, ((*row[:3], None) for row in tables if not _PIPELINE_INTERNAL.fullmatch(row[1]))
    )
    builder.add_columns(
        query(f"""
            SELECT table_schema, table_name, column_name, COALESCE(full_data_type, data_type), comment, TRUE,
                   ordinal_position
            FROM {views}.columns WHERE table_schema IN ({scope.schemas})
        """),
        parse_type,
    )
    may_lag = {(row[0], row[1]) for row in tables if row[3] in _HAS_OWN_LOG}
    to_compare = [each for each in builder.tables if each.name[1:] in may_lag and scope.needs_columns(each.name)]
    refresh_columns(query, SQL, scope, to_compare)
    keys = query(f"""
        SELECT k.table_schema, k.table_name, k.constraint_name, k.ordinal_position, k.column_name, c.constraint_type
        FROM {views}.key_column_usage k
        JOIN {views}.table_constraints c
          ON c.constraint_schema = k.constraint_schema AND c.constraint_name = k.constraint_name
         AND c.table_name = k.table_name
        WHERE k.table_schema IN ({scope.schemas})
    """)
    builder.add_primary_keys((*row[:2], *row[3:5]) for row in keys if row[5] == "PRIMARY KEY")
    builder.add_unique_keys(row[:5] for row in keys if row[5] == "UNIQUE")
    builder.add_foreign_keys(_foreign_keys(query, scope, views))
    builder.add_partitions(
        query(f"""
            SELECT table_schema, table_name, column_name, FALSE
            FROM {views}.columns WHERE table_schema IN ({scope.schemas}) AND partition_index IS NOT NULL
        """)
    )
    builder.add_tags(scope.query_tags(tags_query(views, f"schema_name IN ({scope.schemas})")))
    metric_views = {(row[0], row[1]) for row in tables if row[3] == "METRIC_VIEW"}
    for table in builder.tables:
        if table.name[1:] in metric_views:
            _find_measures(query, table)
    for table in to_compare:
        _drop_stale_keys(table)
    return builder.tables


def _drop_stale_keys(table: Table) -> None:
    """Drops each key or partition that the catalog still has on a column that is gone."""
    names = {column.name.lower() for column in table.columns}

    def exist(columns: Sequence[str]) -> bool:
        return names.issuperset(map(str.lower, columns))

    table.primary_key = table.primary_key if exist(table.primary_key) else ()
    table.unique = list(filter(exist, table.unique))
    table.foreign_keys = [key for key in table.foreign_keys if exist(key.columns)]
    table.partition = table.partition if table.partition and exist([table.partition.column]) else None


def _read_foreign_tables(query: Query, scope: Scope) -> list[Table]:
    """Some foreign catalogs have Unity Catalog's information_schema, which also gives keys and partitions."""
    try:
        return _read_tables(query, scope)
    except QueryError as error:
        if not is_refusal(error):
            raise
    return described_tables(SQL, query, scope)


def _foreign_keys(query: Query, scope: Scope, views: str) -> Iterator[Row]:
    """Only the information_schema of the catalog that a key refers to says which table that is."""
    keys = query(f"""
        SELECT k.table_schema, k.table_name, k.constraint_name, k.ordinal_position, k.column_name,
               r.unique_constraint_catalog, r.unique_constraint_schema, r.unique_constraint_name,
               k.position_in_unique_constraint
        FROM {views}.key_column_usage k
        JOIN {views}.referential_constraints r
          ON r.constraint_schema = k.constraint_schema AND r.constraint_name = k.constraint_name
        WHERE k.table_schema IN ({scope.schemas})
    """)
    targets: dict[tuple[Any, ...], Row] = {}
    for catalog in sorted({row[5] for row in keys if row[5] and row[6]}):
        schemas = ", ".join(sorted({SQL.literal(row[6]) for row in keys if row[5] == catalog and row[6]}))
        sql = f"""
            SELECT constraint_schema, constraint_name, ordinal_position,
                   table_catalog, table_schema, table_name, column_name
            FROM {SQL.quote(catalog)}.information_schema.key_column_usage WHERE constraint_schema IN ({schemas})
        """
        rows = query(sql) if catalog == scope.catalog else unless_refused(query, sql)
        targets |= {(catalog, *row[:3]): row[3:] for row in rows}
    return ((*row[:5], *targets.get(tuple(row[5:]), [None] * 4)) for row in keys)


def _find_measures(query: Query, table: Table) -> None:
    mark_metric_view(table, "DESCRIBE AS JSON failed, which needs Databricks Runtime 16.2 and SELECT on the view")
    describe = f"DESCRIBE TABLE EXTENDED {SQL.table(table.name)} AS JSON"
    for (text,) in unless_refused(query, describe) if table.unusable else ():
        described = json.loads(text)
        if measures := [column["name"] for column in described.get("columns", ()) if column.get("is_measure")]:
            set_measures(table, measures)
        else:
            read_definition(table, described.get("view_text") or "")


DATABRICKS = Dialect(
    name="databricks",
    title="Databricks",
    schemes=("databricks",),
    driver="databricks",
    adapters=("databricks", "spark"),
    sql=SQL,
    connect_args=_connect_args,
    default_scope=lambda address: (address.options.get("catalog", ""), address.options.get("schema", "")),
    list_catalogs=lambda query: first_column(query("SHOW CATALOGS")),
    list_schemas=lambda query, catalog, _: standard_schemas(query, SQL.quote(catalog)),
    read_tables=_read_tables,
    federation=Federation(partial(is_foreign, SQL), partial(shown_schemas, SQL), _read_foreign_tables),
    has_tags=True,
    system_catalogs=frozenset({"system", "samples", "__databricks_internal"}),
    unreadable_catalogs={
        "hive_metastore": "it has no information_schema, which only Unity Catalog provides. Upgrade its "
        "tables to Unity Catalog, or make views of them there, and name that catalog."
    },
)
