import pytest

import lookgen
from lookgen.report.terminal import lines
from tests.support.workspace import Workspace

SHOP = """
connection: "shop"
access_grant: hr { user_attribute: team allowed_values: ["hr"] }
datagroup: nightly { sql_trigger: SELECT CURRENT_DATE ;; }
view: staff {
  sql_table_name: hr.staff ;;
  dimension: id { primary_key: yes type: number }
  dimension: team_id { type: number sql: ${TABLE}.team_id ;; }
  dimension: pay { type: number required_access_grants: [hr] sql: ${TABLE}.pay ;; }
  dimension: name { sql: CASE WHEN ${TABLE}.name = 'a  b' THEN 'x' END ;; }
  dimension_group: hired { type: time timeframes: [raw, date] sql: ${TABLE}.hired_at ;; }
  measure: total { type: sum sql: ${team_id} ;; filters: [name: "x"] drill_fields: [brief*] }
  set: brief { fields: [id, name] }
}
view: teams { dimension: id { type: number } dimension: title {} dimension: budget {} }
explore: staff {
  access_filter: { field: staff.team_id user_attribute: team }
  fields: [ALL_FIELDS*, -teams.budget]
  join: teams { sql_on: ${staff.team_id} = ${teams.id} ;; }
}
"""
DASHBOARD = "- dashboard: d\n  title: D\n  elements:\n  - {name: t, explore: staff, fields: [staff.id], width: 1}\n"


def edited(edit):
    """Text to add, or a text and what takes its place."""
    if isinstance(edit, str):
        return SHOP + edit
    assert edit[0] in SHOP
    return SHOP.replace(*edit)


@pytest.fixture
def diff(tmp_path):
    old, new = Workspace(tmp_path / "old"), Workspace(tmp_path / "new")

    def run(after, before=SHOP, **options):
        for side, files in ((old, before), (new, after)):
            for path, text in ({"m.model.lkml": files} if isinstance(files, str) else files).items():
                side.write(path, text)
        return lookgen.diff(old.root, new.root, **options)

    return run


@pytest.mark.parametrize(
    "edit",
    [
        "# A comment.",
        ("dimension: title {} dimension: budget {} }", "dimension: budget {} } view: +teams { dimension: title {} }"),
        ("dimension: title {}", 'dimension: title { type: string hidden: no label: "Title" sql: ${TABLE}.title ;; }'),
        ("view: teams {", "view: teams { sql_table_name: teams ;;"),
        ("join: teams {", "join: teams { from: teams type: left_outer relationship: many_to_one"),
        ("explore: staff {", "explore: staff { view_name: staff"),
        ("CASE WHEN ${TABLE}.name = 'a  b' THEN", "case -- why\n when ${TABLE}.`name`='a  b' /* so */ then"),
        ("${staff.team_id} = ${teams.id}", "${teams.id}=${staff.team_id}"),
        ("sql: ${team_id}", "sql: ${TABLE}.team_id"),
        ('filters: [name: "x"]', 'filters: { field: name value: "x" }'),
        ("${TABLE}.team_id ;;", "${TABLE}.team_id -- why\n  ;;"),
        ("${TABLE}.team_id ;;", "${TABLE}.team_id /* -- why */ ;;"),
        ("[raw, date]", "[date, raw]"),
        ("[brief*]", "[id, name]"),
        ("brief", "short"),
        ("type: sum", 'type: "sum"'),
        ("view: teams {", "view: teams { extends: [t] } view: t { extension: required"),
        ("ALL_FIELDS*, -teams.budget", "staff*, teams.id, teams.title"),
    ],
    ids=str,
)
def test_another_way_to_say_the_same_is_no_change(diff, edit):
    result = diff(edited(edit))
    assert (result.changes, result.findings, result.outcome) == ([], [], "unchanged")


def test_the_case_of_reserved_words_is_no_change_and_that_of_a_table_is(diff):
    query = "SELECT rank() OVER (PARTITION BY a ORDER BY b DESC), CURRENT_DATE FROM t INNER JOIN u USING (a) LIMIT 5"
    view = "view: v {{ derived_table: {{ sql: {} ;; }} }}".format
    assert diff(view(query.lower()), view(query)).changes == []
    assert diff(view(query.upper()), view(query)).needs_person


def test_a_constant_is_its_value(diff):
    def files(schema):
        return {
            "m.model.lkml": edited(("hr.staff", "@{S}.staff")),
            "manifest.lkml": f'constant: S {{ value: "{schema}" }}',
        }

    assert diff(files("hr")).changes == []
    (change,) = diff(files("dev"), files("hr")).changes
    assert (change.kind, change.before, change.after) == ("repointed", "hr.staff", "dev.staff")


@pytest.mark.parametrize(
    ("edit", "kind"),
    [
        ("view: +staff { dimension: more {} }", "fields-added"),
        ("view: more { dimension: id {} }", "view-added"),
        (
            "explore: +staff { join: t { from: teams fields: [id] sql_on: ${t.id} = ${staff.team_id} ;; } }",
            "explore-added",
        ),
        ("explore: again { extends: [staff] view_name: staff }", "explore-added"),
        ("view: +staff { measure: top { type: max sql: ${pay} ;; required_access_grants: [hr] } }", "fields-added"),
        ('view: +staff { dimension: name { label: "N" hidden: yes synonyms: ["n"] } }', "restyled"),
        ("view: +staff { fields_hidden_by_default: yes }", "restyled"),
        ("view: +staff { set: brief { fields: [id] } }", "restyled"),
        ("view: +staff { dimension: name { required_access_grants: [hr] } }", "access-narrowed"),
        ("datagroup: hourly {}", "definition-added"),
    ],
)
def test_what_is_harmless(diff, edit, kind):
    result = diff(edited(edit))
    assert ({change.kind for change in result.changes}, result.needs_person) == ({kind}, False)


def test_a_field_may_be_renamed_if_its_old_name_is_an_alias(diff):
    assert not diff(
        edited(("dimension: title {}", "dimension: head { alias: [title] sql: ${TABLE}.title ;; }"))
    ).needs_person


@pytest.mark.parametrize(
    ("edit", "kind", "says"),
    [
        (("required_access_grants: [hr]", ""), "access-widened", "staff.pay: required_access_grants was `[hr]`"),
        (('["hr"]', '["hr", "all"]'), "access-widened", "was `[hr]`, and is now `[hr, all]`"),
        (("user_attribute: team }", "user_attribute: region }"), "access-widened", "explore staff: access_filter"),
        ((", -teams.budget", ""), "access-widened", "no longer leaves out teams.budget"),
        ("explore: all_staff { from: staff }", "access-widened", "without the guard that explore staff has"),
        ("explore: teams {}", "access-widened", "without the guard that explore staff has"),
        ("view: +staff { measure: top { type: max sql: ${pay} ;; } }", "access-widened", "staff.top would be open"),
        ('view: +staff { dimension: copy { sql: ${TABLE}."PAY" + 0 ;; } }', "access-widened", "staff.pay requires hr"),
        (("-teams.budget", "-teams.budget, -staff.name"), "fields-removed", "now leaves out staff.name"),
        (("[raw, date]", "[raw]"), "fields-removed", "staff loses hired_date"),
        (("'a  b'", "'a b'"), "sql-changed", "'a  b'"),
        (("'x' END", "'X' END"), "sql-changed", "staff.name: sql was"),
        ('view: +staff { measure: total { filters: [id: "1"] } }', "sql-changed", 'is now `[name: "x", id: "1"]`'),
        (("${TABLE}.hired_at", "${TABLE}.fired_at"), "repointed", "staff.hired: sql was `${TABLE}.hired_at`"),
        (("${TABLE}.team_id", '${TABLE}."TEAM_ID"'), "repointed", "staff.team_id"),
        (("hr.staff", "-- if dev -- hr.staff"), "repointed", "sql_table_name"),
        (("join: teams {", "join: teams { type: inner"), "repointed", "type was `left_outer`, and is now `inner`"),
        (('"shop"', '"other"'), "repointed", "model m: connection"),
        (("type: sum", "type: average"), "kind-changed", "was `sum`, and is now `average`"),
        (("primary_key: yes", ""), "key-changed", "was `id`, and is now not set"),
        ("view: +teams { dimension: id { primary_key: yes } }", "key-added", "view teams: the primary key"),
        ("view: +staff { dimension_group: hired { convert_tz: no } }", "parameter-changed", "convert_tz was `yes`"),
        ("view: +staff { dimension: name { brand_new: yes } }", "parameter-changed", "brand_new was not set"),
        ("view: +staff { dimension: more { brand_new: yes } }", "parameter-changed", "lookgen knows no parameter"),
        (("CURRENT_DATE", "1"), "parameter-changed", "datagroup nightly: sql_trigger"),
        ("view: +staff { dimension: name { required_access_grants: [no] } }", "grant-undefined", "to define no"),
        ('include: "//far/x"', "import-changed", "//far/x"),
        ("view: n { derived_table: { create_process: { sql_step: DROP x ;; } } }", "sql-changed", "`DROP x`"),
        ("view: n { derived_table: { sql_create: DROP x ;; } }", "sql-changed", "sql_create runs the statement"),
        ("view: n {} explore: n { sql_preamble: DROP x ;; }", "sql-changed", "explore n is new, and its sql_preamble"),
        (("${TABLE}.team_id ;;", "${TABLE}.team_id -- why ;;"), "sql-changed", "is now `${TABLE}.team_id -- why ;;`"),
        ("view: {", "unreadable", "cannot be read"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_what_is_not_harmless_is_named_with_its_values(diff, edit, kind, says):
    result = diff(edited(edit))
    (change,) = [change for change in result.changes if not change.harmless]
    assert (change.kind, change.models, result.needs_person) == (kind, ("m",), True)
    assert says in change.message


def test_an_addition_that_brings_a_fault_is_not_harmless_and_an_old_fault_that_moves_is_none(diff):
    faulty = "view: +teams { dimension: x { sql: ${no} ;; } }"
    result = diff(edited(faulty))
    assert ([change.harmless for change in result.changes], result.findings[0].code) == ([False], "unknown-field")
    assert diff({"m.model.lkml": SHOP + 'include: "r"', "r.lkml": faulty}, edited(faulty)).outcome == "unchanged"


def test_a_change_is_listed_once_with_the_models_that_see_it(diff):
    def files(label):
        models = {f"{name}.model.lkml": 'include: "*.view"' for name in "ab"} | {"c.model.lkml": "view: v {}"}
        return models | {"v.view.lkml": f'view: v {{ label: "{label}" }}', "w.view.lkml": "view: w { extends: [v] }"}

    assert [(each.view, each.models) for each in diff(files("B"), files("A")).changes] == [
        ("v", ("a", "b")),
        ("w", ("a", "b")),
    ]


def test_the_order_of_includes_is_a_change_where_it_decides(diff):
    files = {name + ".lkml": f"view: +teams {{ sql_table_name: {name} ;; }}" for name in "ab"}
    before, after = ({"m.model.lkml": SHOP + f'include: "{x}" include: "{y}"'} | files for x, y in ("ab", "ba"))
    assert [(change.before, change.after) for change in diff(after, before).changes] == [("b", "a")]


def test_files_outside_the_models_count_only_where_there_is_no_model(diff):
    before = {f"{folder}/v.view.lkml": "view: v { dimension: d {} }" for folder in "ab"}
    after = before | {"b/v.view.lkml": "view: v {}"}
    assert [(change.kind, change.place) for change in diff(after, before).changes] == [
        ("fields-removed", "b/v.view.lkml")
    ]
    result = diff(after | {"m.model.lkml": ""}, {"m.model.lkml": ""})
    assert (result.changes, [each.code for each in result.findings]) == ([], ["file-not-included"])


def test_of_an_imported_view_only_the_refinement_can_be_judged(diff):
    start = 'include: "//far/x"\n'
    assert not diff(start + 'view: +far { dimension: d { label: "D" } }', start).needs_person
    assert [each.kind for each in diff(start + "view: +far { dimension: d { sql: 1 ;; } }", start).changes] == [
        "import-changed"
    ]


def test_a_dashboards_queries_matter_and_its_layout_does_not(diff):
    def kinds(*edit):
        model = {"m.model.lkml": SHOP + 'include: "*.dashboard"'}
        after, before = (model | {"d.dashboard.lookml": text} for text in (DASHBOARD.replace(*edit), DASHBOARD))
        return [change.kind for change in diff(after, before).changes]

    assert (kinds("width: 1", "width: 2"), kinds("staff.id", "staff.name")) == (["restyled"], ["parameter-changed"])


@pytest.mark.parametrize(("dialect", "changes"), [("snowflake", 0), ("postgres", 2), (None, 2)])
def test_the_dialect_tells_which_spellings_are_one_name(diff, dialect, changes):
    quoted = edited(("hr.staff", '"HR"."STAFF"')).replace("${TABLE}.team_id", '${TABLE}."TEAM_ID"')
    assert len(diff(quoted, dialect=dialect).changes) == changes


def test_markdown_leads_with_what_is_not_harmless_and_keeps_values_as_text(diff):
    text = diff(edited(("[raw, date]", '[raw] label: "@all <b>"')), markdown=True).summary
    assert text.index("Model m: not harmless") < text.index("`hired_date`") < text.index("Model m: harmless")
    assert "`@all <b>`" in text


def test_a_statement_that_a_new_explore_only_inherits_is_harmless(diff):
    before = "view: v {} explore: v { view_name: v sql_preamble: SET x = 1 ;; }"
    assert diff(before + "explore: w { extends: [v] }", before).outcome == "passed"


@pytest.mark.parametrize(
    ("parameter", "old", "new", "kinds"),
    [
        ("sql: 1 -- why%s;;", "\n", " ", ["sql-changed"]),
        ("case: { when: { sql: a %s ;; } }", "", "-- why", ["sql-changed"]),
        ("html: <pre>a%sb</pre> ;;", "  ", " ", ["restyled"]),
        ('html: <p style="white-space: pre">a%sb</p> ;;', "\n", " ", ["restyled"]),
        ("html: {{ value | append: '%s' }} ;;", "  ", " ", ["restyled"]),
        ("html: <pre>a</pre>%s<b>c</b> ;;", "\n  ", " ", []),
        ('link: { label: "%s" url: "u" }', "a {{ value }}", "b", ["restyled"]),
        ('link: { label: "a" url: "%s" }', "u", "v", ["restyled"]),
        ('link: { label: "%s" url: "u" }', "a", "{{ pay._value }}", ["parameter-changed"]),
        ('action: { label: "%s" url: "u" }', "a", "b", ["restyled"]),
        ('action: { url: "u" form_param: { name: "n" label: "%s" } }', "a", "b", ["restyled"]),
        ('allowed_value: { %s value: "v" }', "", 'label: "b"', ["restyled"]),
        ('allowed_value: { label: "a" value: "%s" }', "v", "w", ["parameter-changed"]),
        ('case: { when: { sql: a ;; label: "%s" } }', "a", "b", ["sql-changed"]),
    ],
)
def test_blanks_comments_and_labels_count_only_where_they_act(diff, parameter, old, new, kinds):
    key = "parameter" if "allowed_value" in parameter else "dimension"
    after, before = (edited(f"view: +staff {{ {key}: x {{ {parameter % value} }} }}") for value in (new, old))
    assert [change.kind for change in diff(after, before).changes] == kinds


@pytest.mark.parametrize(
    ("old", "new", "parameters"),
    [
        ('project_name: "a"', 'project_name: "b"', ["project_name"]),
        ("", "new_lookml_runtime: no", ["new_lookml_runtime"]),
        ("new_lookml_runtime: no", "", ["new_lookml_runtime"]),
        ("", 'project_name: "a"', []),
    ],
)
def test_a_manifests_settings_are_compared(diff, old, new, parameters):
    changes = diff(*({"m.model.lkml": SHOP, "manifest.lkml": text} for text in (new, old))).changes
    assert [(change.parameter, change.harmless) for change in changes] == [(each, False) for each in parameters]


def test_an_include_matters_for_the_views_that_an_explore_uses(diff):
    without = {"m.model.lkml": "explore: v {}", "v.view.lkml": "view: v {} view: spare {}"}
    included = without | {"m.model.lkml": 'include: "v.view" explore: v {}'}
    (change,) = diff(without, included).changes
    assert (change.kind, change.message) == ("view-removed", "view v, of explore v, is no longer included")
    assert [(each.kind, each.view) for each in diff(included, without).changes] == [("view-added", "v")]


def test_the_excerpt_of_long_sql_shows_the_edit_that_counts(diff):
    view = "view: v {{ derived_table: {{ sql: -- {}\n {} " + "a_column, " * 30 + "b FROM t WHERE b > {} ;; }} }}"
    (change,) = diff(view.format("a longer remark", "select", 2), view.format("note", "SELECT", 1)).changes
    assert "WHERE b > 1`, and is now" in change.message
    assert change.message.endswith("WHERE b > 2`")


def dashboard(*tiles):
    text = "".join(f"  - {{name: t{number}, {tile}}}\n" for number, tile in enumerate(tiles))
    return {
        "m.model.lkml": SHOP + 'include: "*.dashboard"',
        "d.dashboard.lookml": f"- dashboard: d\n  elements:\n{text}",
    }


def test_a_tiles_mapping_is_compared_key_by_key(diff):
    after, before = (dashboard(f"listen: {{Team: staff.team_id, Who: staff.{name}}}") for name in ("name", "id"))
    (change,) = diff(after, before).changes
    assert (change.parameter, change.after, change.harmless) == ("listen.Who", "staff.name", False)


def test_one_edit_in_many_places_takes_one_line_and_stays_whole_in_the_list(diff):
    after, before = dashboard(*["model: m"] * 9, "model: other"), dashboard(*["model: dev"] * 10)
    result = diff(after, before)
    told = [text for text, _ in lines(result) if "model was" in text]
    assert (len(result.changes), len(told)) == (10, 2)
    assert "is now `m`; the same in 8 more places, in d.dashboard.lookml" in told[0]
    assert diff(after, before, markdown=True).summary.count("model was") == 2
