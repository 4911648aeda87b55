"""The table of LookML: what each block takes, and what each parameter means.

It follows Looker's reference, and grammar.py explains its terms.
"""

from lookgen.lookml.grammar import Grammar
from lookgen.lookml.vocabulary import CUSTOM_TIMEFRAMES, FIELD_KEYS, INTERVALS, TIMEFRAMES

_DATES = " ".join(("date", *(f"date_{frame}" for frame in TIMEFRAMES)))
_DURATIONS = " ".join(f"duration_{interval}" for interval in INTERVALS)
_DIMENSION_TYPES = f"string number yesno zipcode tier bin location distance {_DATES} {_DURATIONS}"
_PERCENTILES = "percentile percentile_distinct"
_AGGREGATES = "count count_distinct sum sum_distinct average average_distinct min max median median_distinct list"
_AFTER_THE_QUERY = "percent_of_total percent_of_previous running_total"

AGGREGATE_TYPES = frozenset(f"{_AGGREGATES} {_PERCENTILES}".split())
POST_QUERY_TYPES = tuple(_AFTER_THE_QUERY.split())  # Looker works these measures out from a query's result
ADDITIVE_TYPES = ("count", "sum", "average", "min", "max")  # Looker can add these measures up from a roll-up
TYPES_NEEDING_NO_SQL = ("count", "list", "distance", "period_over_period")

# Looker allows old words in new places every few months. These belong to one level of a project by what they mean.
_OF_A_MANIFEST = "project_name constant local_dependency remote_dependency"
_OF_A_MODEL = "connection include view explore access_grant datagroup map_layer named_value_format"
_OF_A_VIEW = "dimension dimension_group measure filter parameter set derived_table"
_OF_A_JOIN = "relationship sql_on foreign_key"
_OF_A_FIELD = "sql type html primary_key timeframes"
_ABOVE_A_VIEW = f"{_OF_A_MANIFEST} {_OF_A_MODEL} join {_OF_A_JOIN}"
_ABOVE_A_FIELD = f"{_ABOVE_A_VIEW} {_OF_A_VIEW} sql_table_name"
_MEASURE_TYPES = f"{_AGGREGATES} {_PERCENTILES} {_AFTER_THE_QUERY} period_over_period"
_GROUP_TYPES = "time duration custom_calendar"

_FIELD = Grammar(
    string="label description view_label group_label group_item_label",
    word="suggest_dimension suggest_explore",
    yes_no="hidden convert_tz suggestable",
    words="alias required_access_grants",
    strings="tags",
    string_or_strings="synonyms",
    additive="action allowed_value filters link",
    defaults={"can_filter suggestable": "yes"},
    presents="label description view_label group_label group_item_label hidden tags synonyms drill_fields link html"
    " value_format value_format_name label_from_parameter map_layer_name"
    " suggest_dimension suggest_explore suggestable suggest_persist_for suggestions",
)
_TIME = Grammar(one_of={"datatype": "timestamp datetime date epoch yyyymmdd"})
_SELECTED = Grammar(
    _FIELD, _TIME, string="fanout_on", word="order_by_field", yes_no="can_filter", sql="sql html", words="drill_fields"
)
_FORMATTED = Grammar(
    string="value_format",
    word="value_format_name label_from_parameter",
    words="required_fields",
    block="link action case",
)
_SUGGESTED = Grammar(yes_no="full_suggestions bypass_suggest_restrictions")
_LISTED = Grammar(_SUGGESTED, duration="suggest_persist_for", strings="suggestions", words="required_fields")
_GROUPED_BY = Grammar(
    _SELECTED,
    _SUGGESTED,
    yes_no="primary_key allow_fill skip_drill_filter",
    sql="sql_start sql_end",
    defaults={"primary_key skip_drill_filter alpha_sort": "no", "allow_fill": "yes"},
)

_FIELDS = {
    "dimension": Grammar(
        *(_GROUPED_BY, _FORMATTED, _LISTED),
        word="map_layer_name start_location_field end_location_field",
        yes_no="alpha_sort case_sensitive",
        sql="sql_latitude sql_longitude",
        numbers="tiers bins",
        one_of={
            "type": _DIMENSION_TYPES,
            "style": "classic interval integer relational",
            "units": "feet kilometers meters miles nautical_miles yards",
            "string_datatype": "unicode",
        },
        default_type="string",
        needs_by_type={
            "tier bin": "tiers|bins",
            "location": "sql_latitude sql_longitude",
            "distance": "start_location_field end_location_field",
        },
        # A duration may have neither, as where Looker itself writes the view of a native derived table.
        needs_beside={"sql_start": "sql_end", "sql_end": "sql_start"},
        only_for={
            "tiers bins style": "tier bin",
            "sql_latitude sql_longitude": "location",
            "start_location_field end_location_field units": "distance",
            "sql_start sql_end": _DURATIONS,
            "datatype convert_tz": f"{_DATES} {_DURATIONS}",
        },
        without_sql="location",
        never=f"{_ABOVE_A_FIELD} timeframes intervals filters",
        never_types=f"{_MEASURE_TYPES} {_GROUP_TYPES}",
    ),
    "dimension_group": Grammar(
        _GROUPED_BY,
        word="based_on_calendar",
        one_of={"type": _GROUP_TYPES},
        some_of={
            "timeframes": " ".join((*TIMEFRAMES, "yesno")),
            "intervals": " ".join(INTERVALS),
            "custom_timeframes": " ".join(CUSTOM_TIMEFRAMES),
        },
        default_type="time",
        needs_by_type={"duration": "sql_start sql_end", "custom_calendar": "based_on_calendar"},
        only_for={
            "timeframes": "time custom_calendar",
            "intervals sql_start sql_end": "duration",
            "custom_timeframes based_on_calendar": "custom_calendar",
        },
        only_on_one={"primary_key": "timeframes"},
        never=f"{_ABOVE_A_FIELD} filters",
        never_types=f"{_MEASURE_TYPES} {_DIMENSION_TYPES}",
    ),
    "measure": Grammar(
        *(_SELECTED, _FORMATTED),
        word="list_field based_on based_on_time",
        yes_no="allow_approximate_optimization approximate value_to_date",
        number="precision approximate_threshold",
        percent="percentile",
        sql="sql_distinct_key",
        filters="filters",
        some_of={"timeframes": " ".join(TIMEFRAMES)},
        one_of={
            "type": f"{_MEASURE_TYPES} string number int yesno zipcode time {_DATES}",
            "direction": "row column",
            "kind": "previous difference relative_change",
            "period": f"date week month quarter year fiscal_quarter fiscal_year {' '.join(CUSTOM_TIMEFRAMES)}",
        },
        default_type="string",
        needs_by_type={
            _AFTER_THE_QUERY: "sql",  # an aggregate with none reads the column of its own name
            _PERCENTILES: "percentile",
            "list": "list_field",
            "period_over_period": "based_on based_on_time period",
        },
        only_for={
            "filters": f"{_AGGREGATES} {_PERCENTILES}",
            "percentile": _PERCENTILES,
            "list_field": "list",
            "timeframes": "time",  # not in the reference, but in use
            "based_on based_on_time period kind value_to_date": "period_over_period",
        },
        refused="filters",
        without_sql="count",
        never=f"{_ABOVE_A_FIELD} primary_key tiers",
        never_types="tier bin location distance",
    ),
    "filter": Grammar(
        *(_FIELD, _TIME, _LISTED),
        string="default_value",
        yes_no="case_sensitive",
        sql="sql",
        one_of={"type": _DIMENSION_TYPES},
        never=f"{_ABOVE_A_FIELD} primary_key",
        never_types=_MEASURE_TYPES,
    ),
    "parameter": Grammar(
        *(_FIELD, _LISTED),
        string="default_value",
        block="allowed_value",
        one_of={"type": f"unquoted {_DIMENSION_TYPES}"},
        never=f"{_ABOVE_A_FIELD} primary_key sql",
        never_types=_MEASURE_TYPES,
    ),
    "allowed_value": Grammar(string="label value", needs="value", presents="label"),
    "case": Grammar(string="else", block="when", needs="when"),
    "when": Grammar(string="label", sql="sql", needs="sql label"),
    "link": Grammar(string="label url icon_url", needs="label url", is_lenient=True, presents="label url icon_url"),
    "action": Grammar(
        string="label url icon_url form_url",
        block="param form_param user_attribute_param",
        presents="label icon_url",
        needs="label url",
        is_lenient=True,
    ),
    "param": Grammar(string="name value", needs="name"),
    "form_param": Grammar(
        string="name label description default",
        yes_no="required",
        block="option",
        one_of={"type": "string textarea select"},
        presents="label description",
        needs="name",
    ),
    "option": Grammar(string="name label value", needs="name|value", presents="label"),
    "user_attribute_param": Grammar(string="name", word="user_attribute", needs="name user_attribute"),
    "filters": Grammar(word="field", string="value", needs="field"),
}

_EXTENDED = Grammar(
    string="label view_label description",
    yes_no="final autogenerate_primary_keys",
    sql="sql_table_name sql_analytic_model_name",
    words="extends required_access_grants",
    one_of={"extension": "required"},
    presents="label view_label description",
    additive="extends",
)
_PERSISTED = Grammar(
    string="distribution",
    duration="persist_for interval_trigger",
    word="datagroup_trigger increment_key table_compression table_format",
    yes_no="materialized_view publish_as_db_view",
    count="increment_offset",
    sql="sql_trigger_value",
    strings="cluster_keys partition_keys indexes sortkeys",
    one_of={"distribution_style": "all even"},
)
_TRIGGERS = "datagroup_trigger|sql_trigger_value|interval_trigger"
_PERSISTENCE = f"{_TRIGGERS}|persist_for|materialized_view"
_SOURCES = "sql|explore_source|sql_create|create_process"
_QUERY = Grammar(word="timezone", count="limit", filters="filters", sorts="sorts sort")
_CALENDAR_COLUMNS = Grammar(word=" ".join(CUSTOM_TIMEFRAMES))

_VIEWS = {
    "view": Grammar(
        _EXTENDED,
        yes_no="fields_hidden_by_default suggestions",
        words="drill_fields",
        block="derived_table derived_analytic_model calendar_definition",
        named="dimension dimension_group measure filter parameter set",
        presents="fields_hidden_by_default suggestions drill_fields",
        defaults={"fields_hidden_by_default": "no", "suggestions": "yes"},
        rivals="sql_table_name|derived_table",
        never=f"{_ABOVE_A_VIEW} {_OF_A_FIELD}",
    ),
    "set": Grammar(words="fields"),
    "derived_table": Grammar(
        _PERSISTED,
        sql="sql sql_create",
        block="create_process",
        named="explore_source",
        needs=_SOURCES,
        needs_beside={"increment_key": _TRIGGERS, "partition_keys cluster_keys": _PERSISTENCE},
        rivals=f"{_SOURCES} distribution|distribution_style"
        " sql_create|partition_keys sql_create|cluster_keys create_process|partition_keys create_process|cluster_keys"
        " sql_create|increment_key create_process|increment_key",
        idle_without={
            "increment_offset": "increment_key",
            "indexes sortkeys distribution distribution_style": _PERSISTENCE,
            "publish_as_db_view": f"{_TRIGGERS}|materialized_view",
            "sql_create create_process table_compression table_format": _PERSISTENCE,
        },
        overriding=f"{_TRIGGERS}|persist_for indexes|sortkeys",
        never=_ABOVE_A_FIELD,
    ),
    "derived_analytic_model": Grammar(
        yes_no="publish_as_db_analytic_model",
        sql="sql sql_create",
        block="create_process",
        named="model_source",
        needs="sql|model_source|sql_create|create_process",
        is_lenient=True,
    ),
    "model_source": Grammar(words="fields", named="join"),
    "create_process": Grammar(sql="sql_step", needs="sql_step"),
    "explore_source": Grammar(
        _QUERY,
        yes_no="bind_all_filters",
        sql="expression_custom_filter",
        filters="dev_filters",
        block="bind_filters",
        named="column derived_column",
        overriding="bind_all_filters|bind_filters",
        additive="bind_filters dev_filters filters sort sorts",
    ),
    "column": Grammar(word="field"),
    "derived_column": Grammar(sql="sql", needs="sql"),
    "bind_filters": Grammar(word="from_field to_field", needs="from_field to_field"),
    "dev_filters": _FIELDS["filters"],
    **dict.fromkeys(("sort", "sorts"), Grammar(word="field", yes_no="desc", needs="field")),
    "calendar_definition": Grammar(
        word="reference_date", block="timeframe_mapping timeframe_ordinal_mapping previous_ordinal_mapping"
    ),
    **dict.fromkeys(("timeframe_mapping", "timeframe_ordinal_mapping", "previous_ordinal_mapping"), _CALENDAR_COLUMNS),
}

_EXPLORES = {
    "explore": Grammar(
        _EXTENDED,
        string="group_label",
        duration="persist_for",
        word="from view_name persist_with",
        yes_no="hidden case_sensitive symmetric_aggregates",
        sql="sql_always_where sql_always_having sql_preamble",
        words="fields always_join cancel_grouping_fields",
        strings="tags",
        block="access_filter always_filter conditionally_filter",
        named="join aggregate_table query",
        presents="group_label hidden tags",
        additive="access_filter",
        defaults={"hidden": "no", "symmetric_aggregates": "yes"},
        overriding="persist_for|persist_with always_filter|conditionally_filter",
        never=f"{_OF_A_MANIFEST} {_OF_A_MODEL} {_OF_A_VIEW} {_OF_A_JOIN} {_OF_A_FIELD}",
    ),
    "join": Grammar(
        string="view_label",
        word="from foreign_key",
        yes_no="outer_only",
        sql="sql sql_on sql_where sql_having sql_foreign_key sql_table_name",
        words="fields required_joins required_access_grants",
        one_of={
            "type": "left_outer inner full_outer cross",
            "relationship": "many_to_one one_to_one one_to_many many_to_many",
        },
        presents="view_label",
        default_type="left_outer",
        defaults={"relationship": "many_to_one", "outer_only": "no"},
        needs_by_type={"left_outer inner full_outer": "sql_on|foreign_key|sql|sql_foreign_key"},
        rivals="sql_on|foreign_key",
        only_for={"foreign_key": "left_outer inner full_outer"},
        overriding="sql|sql_on",
        never=f"{_OF_A_MANIFEST} {_OF_A_MODEL} {_OF_A_VIEW} join",
        is_lenient=True,
    ),
    "access_filter": Grammar(word="field user_attribute", needs="field user_attribute"),
    "always_filter": Grammar(filters="filters", needs="filters", is_lenient=True),
    "conditionally_filter": Grammar(filters="filters", words="unless", needs="filters", is_lenient=True),
    "aggregate_table": Grammar(block="query materialization", needs="query materialization"),
    "query": Grammar(
        _QUERY,
        string="label description group_label",
        words="dimensions measures pivots",
        presents="label description group_label",
        needs="dimensions|measures",
        is_lenient=True,
    ),
    "materialization": Grammar(
        _PERSISTED,
        needs=_PERSISTENCE,
        needs_beside={"increment_key": _TRIGGERS},
        idle_without={"increment_offset": "increment_key"},
        overriding=f"{_TRIGGERS}|persist_for",
    ),
}

_MODELS = {
    # Any file may have these, since a model may include it.
    "model": Grammar(
        string="connection include label",
        duration="persist_for",
        word="persist_with",
        yes_no="case_sensitive",
        number="fiscal_month_offset",
        named="view explore test access_grant datagroup map_layer named_value_format",
        one_of={"week_start_day": "monday tuesday wednesday thursday friday saturday sunday"},
        presents="label",
        defaults={"case_sensitive": "yes", "week_start_day": "monday", "fiscal_month_offset": "0"},
        never=f"{_OF_A_MANIFEST} {_OF_A_VIEW} join {_OF_A_JOIN} {_OF_A_FIELD} sql_table_name",
    ),
    "test": Grammar(named="explore_source assert", needs="explore_source assert"),
    "assert": Grammar(sql="expression", needs="expression"),
    "access_grant": Grammar(word="user_attribute", strings="allowed_values", needs="user_attribute allowed_values"),
    "datagroup": Grammar(
        string="label description",
        duration="max_cache_age interval_trigger",
        sql="sql_trigger",
        presents="label description",
        needs="max_cache_age|sql_trigger|interval_trigger",
        overriding="sql_trigger|interval_trigger",
        is_lenient=True,
    ),
    "map_layer": Grammar(
        string="label file url extents_json_url feature_key property_key property_label_key",
        word="projection",
        number="min_zoom_level max_zoom_level",
        one_of={"format": "topojson vector_tile_region"},
        presents="label file url extents_json_url feature_key property_key property_label_key"
        " projection min_zoom_level max_zoom_level format",
        needs="file|url",
        overriding="file|url",
    ),
    "named_value_format": Grammar(
        string="value_format",
        yes_no="strict_value_format",
        needs="value_format",
        presents="value_format strict_value_format",
    ),
}

_MANIFESTS = {
    "manifest": Grammar(
        string="project_name",
        yes_no="new_lookml_runtime",
        block="local_dependency localization_settings visualization",
        named="remote_dependency constant application marketplace_ref",
        never=f"{_OF_A_MODEL} {_OF_A_VIEW}",
    ),
    "local_dependency": Grammar(string="project", named="override_constant", needs="project"),
    "remote_dependency": Grammar(string="url ref", named="override_constant", needs="url"),
    "marketplace_ref": Grammar(string="listing version", strings="models", named="override_constant"),
    "constant": Grammar(string="value", one_of={"export": "none override_optional override_required"}),
    "override_constant": Grammar(string="value", needs="value"),
    "localization_settings": Grammar(word="default_locale", one_of={"localization_level": "strict permissive"}),
    "visualization": Grammar(string="id label url file sri_hash", strings="dependencies", presents="label"),
    "application": Grammar(string="label url file sri_hash", block="entitlements mount_points", presents="label"),
    "mount_points": Grammar(yes_no="dashboard_vis dashboard_tile standalone"),
    "entitlements": Grammar(
        yes_no="local_storage navigation new_window allow_forms allow_same_origin"
        " use_form_submit use_embeds use_downloads use_iframes use_clipboard",
        strings="core_api_methods external_api_urls oauth2_urls new_window_external_urls"
        " scoped_user_attributes global_user_attributes",
    ),
}

# By the block's key. A file's own statements are a "model" or a "manifest".
BLOCKS = {**_MANIFESTS, **_MODELS, **_EXPLORES, **_VIEWS, **_FIELDS}


def only_presents(block: str, key: str) -> bool:
    """Whether a parameter of that kind of block changes how a thing is shown or found, and never what a query asks."""
    return block in BLOCKS and key in BLOCKS[block].presents


# What a parameter means, in whichever block it stands. tests/lookml/test_table.py holds these names to BLOCKS.

GRANTS = "required_access_grants"
# The kind of definition that each of these names.
DEFINED_BY = {
    GRANTS: "access_grant",
    "persist_with": "datagroup",
    "datagroup_trigger": "datagroup",
    "value_format_name": "named_value_format",
    "map_layer_name": "map_layer",
}
DEFINITIONS = tuple(dict.fromkeys(DEFINED_BY.values()))
FORMATS = ("value_format", "value_format_name")
PERSISTENCE = tuple(_PERSISTENCE.split("|"))
RESOLVING = ("extends", "extension", "final")  # these say how blocks merge, and mean nothing once they have
ALSO_REPEATABLE = ("dev_filters", "sort", "sorts", "visualization")  # beside those that lkml knows
IN_ANY_ORDER = (GRANTS, "tags", "required_joins", "required_fields", "always_join", "unless", "allowed_values")
REPEATED_IN_ANY_ORDER = ("filters", "access_filter", "bind_filters")
BLANK_IS_UNSET = (GRANTS, "description", "filters", "tags")

# Blocks.
DIMENSION_KEYS = ("dimension", "dimension_group")
SELECTABLE_KEYS = (*DIMENSION_KEYS, "measure")
COLUMN_KEYS = ("column", "derived_column")  # of a native derived table
REFERRED_TO = frozenset(
    {*FIELD_KEYS, "view", "explore", "join", "set"}
)  # so each needs a name that a reference can hold
ONCE_BY_NAME = frozenset({"set", *COLUMN_KEYS, "aggregate_table", "constant"})  # two of one name are not merged

# Parameters that name fields, joins or columns.
FIELD_INPUTS = ("list_field", "based_on", "based_on_time", "start_location_field", "end_location_field")
# Each item of these is one field, where other lists may name a whole dimension group.
OF_ONE_FIELD = ("filters", "dev_filters", "field", "to_field", "dimensions", "pivots", "list_field", "foreign_key")
SELECTING_LISTS = ("required_fields", "dimensions", "measures")  # Looker selects all of their fields
WATCHING_LISTS = ("cancel_grouping_fields", "unless")  # Looker only looks for their fields in a query
LISTS_WITHIN_A_VIEW = ("drill_fields", "required_fields")  # which may name the view's sets
FIELD_LISTS = frozenset(
    {
        *(*FIELD_INPUTS, *OF_ONE_FIELD, *SELECTING_LISTS, *WATCHING_LISTS, *LISTS_WITHIN_A_VIEW),
        *("fields", "sorts", "order_by_field", "label_from_parameter"),
    }
)
# The kinds of field that each of these may name.
TAKES_FIELDS = {
    "label_from_parameter": ("parameter",),
    **dict.fromkeys(("based_on", "measures"), ("measure",)),
    **dict.fromkeys(("pivots", "foreign_key"), DIMENSION_KEYS),
    **dict.fromkeys(("dimensions", "list_field", "based_on_time", "suggest_dimension"), (*DIMENSION_KEYS, "filter")),
}
FORCING_JOINS = ("always_join", "required_joins")
NAMING_COLUMNS = ("indexes", "sortkeys", "distribution", "partition_keys", "cluster_keys")  # of a persisted table

# Parameters that hold SQL or Liquid.
EXPLORE_CONDITIONS = ("sql_always_where", "sql_always_having")
JOIN_CONDITIONS = ("sql_where", "sql_having")
BEFORE_GROUPING = ("sql_on", "sql_where", "sql_always_where")  # so they cannot read an aggregate
STATEMENTS = ("sql_create", "sql_step", "sql_preamble")  # unlike a query, these may do all that the connection can
TRIGGER_QUERIES = ("sql_trigger", "sql_trigger_value")
CAPTIONS = ("label", "description", "view_label", "group_label", "group_item_label")
WITH_LIQUID = frozenset({*CAPTIONS, "html", "url", "icon_url", "form_url", "value", "default"})  # beside SQL
BLOCKS_WITHOUT_LIQUID = ("allowed_value", "datagroup", "map_layer")

# LookML dashboards, which are not in BLOCKS.
DASHBOARD_LAYOUT = (
    *("title", "description", "layout", "preferred_viewer", "ui_config", "embed_style", "rows", "tabs"),
    *("tile_size", "width", "filters_bar_collapsed", "filters_location_top"),
)
# What a tile asks for, and which of that it shows. Its hundreds of other keys are options of its chart.
TILE_QUERY = (
    *("model", "explore", "fields", "dimensions", "measures", "pivots", "fill_fields", "subtotals", "sorts"),
    *("filters", "filter_expression", "listen", "limit", "column_limit", "total", "row_total", "query_timezone"),
    *("dynamic_fields", "merged_queries", "look_id", "extension_id"),
    *("hidden_fields", "hidden_pivots", "hidden_series", "hidden_points_if_no"),
    *("limit_displayed_rows", "limit_displayed_rows_values"),
)
# The fields that a dashboard's query is made of. Its chart may name fields that have gone, and does no harm.
TILE_FIELDS = ("field", "fields", "dimensions", "measures", "pivots", "fill_fields", "based_on")
TILE_EXPRESSIONS = ("filter_expression", "expression")

# What people bring from SQL and elsewhere, and the word that LookML has. No new release will make these right.
FALSE_FRIENDS = {
    **dict.fromkeys(("integer", "float", "decimal", "numeric", "double"), "number"),
    **dict.fromkeys(("text", "varchar"), "string"),
    **dict.fromkeys(("bool", "boolean"), "yesno"),
    **dict.fromkeys(("avg", "mean"), "average"),
    **dict.fromkeys(("timestamp", "datetime"), "date_time"),
    **{"distinct_count": "count_distinct", "day": "date", "left": "left_outer", "full": "full_outer"},
}
