import pytest

from lookgen import SettingsError

AS_FIRST_WRITTEN = """dialect: duckdb
tables:
  main.a:
    name: a
    omit: [count]
    columns:
      clicks: {measures: []}
      cost: {measures: [], name: price}
"""


def write_views(team, names):
    team.duck.run("DROP TABLE orders")
    team.project.write("m.model.lkml", 'connection: "c"\ninclude: "/views/*"')
    for name in names:
        team.duck.run(f"CREATE TABLE {name} (clicks INT, cost INT)")
        fields = "dimension: clicks { type: number } dimension: price { type: number sql: ${TABLE}.cost ;; }"
        count = "measure: count { type: count }" * (name == "d")
        team.project.write(f"views/{name}.lkml", f"view: {name} {{ {fields} {count} }}")


def test_what_most_tables_have_in_common_is_said_once(team):
    write_views(team, "abcd")
    team.adopt({}, "a", "b", "d")
    team.adopt({}, "c")
    assert team.text("lookgen.adopted.yml").endswith(
        "defaults: {measures: [], new_columns: hide, omit: [count]}\ntables:\n"
        "  main.a: {name: a, columns: {cost: {name: price}}}\n"
        "  main.b: {name: b, columns: {cost: {name: price}}}\n"
        "  main.d: {name: d, columns: {cost: {name: price}}, omit: null}\n"
        "  main.c: {name: c, columns: {cost: {name: price}}}\n"
    )


def test_a_columns_own_measures_beat_the_tables(team):
    write_views(team, "ab")
    team.adopt({}, "a", "b")
    team.project.write(
        "lookgen.adopted.yml", team.text("lookgen.adopted.yml").replace("price}", "price, measures: [sum]}", 1)
    )
    assert [(each.view, each.fields) for each in team.generate().changes] == [("a", ("sum_price",))]


def test_a_file_with_a_rule_for_each_column_gives_the_same_view_and_can_be_added_to_and_undone(team):
    write_views(team, "ab")
    team.adopt({}, "a")
    team.project.write("lookgen.adopted.yml", AS_FIRST_WRITTEN)
    assert team.generate().outcome == "unchanged"
    team.adopt({}, "b")
    assert team.text("lookgen.adopted.yml").startswith(AS_FIRST_WRITTEN)
    team.duck.run("ALTER TABLE a ADD tax INT; ALTER TABLE b ADD tax INT")
    assert {each.fields for each in team.generate().changes} == {("tax", "sum_tax", "avg_tax"), ("tax",)}
    assert team.undo().views == 2


@pytest.mark.parametrize(
    ("text", "error"),
    [("defaults: {exclude: true}", "defaults takes only"), ("defaults: {measures: [x]}", "defaults: measures")],
)
def test_wrong_defaults_are_named(team, text, error):
    team.project.write("lookgen.adopted.yml", text)
    with pytest.raises(SettingsError, match=error):
        team.generate()
