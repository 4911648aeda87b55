"""A constant that is handed to an imported project shows wherever that project uses it."""

import pytest

import lookgen
from tests.support.workspace import Workspace

EXPORTED = 'constant: db { value: "theirs" export: override_optional }\n'
VIEW = "view: v { sql_table_name: @{db}.t ;; dimension: id {} }"


def importing(project, value="@{db}"):
    return f'local_dependency: {{ project: "{project}" override_constant: db {{ value: "{value}" }} }}\n'


@pytest.fixture
def changes(tmp_path):
    def run(files, manifest):
        for name in ("old", "new"):
            side = Workspace(tmp_path / name)
            side.write("manifest.lkml", f'constant: db {{ value: "{name}" }}\n{manifest}')
            for path, text in files.items():
                side.write(path, text)
        return lookgen.diff(tmp_path / "old", tmp_path / "new").changes

    return run


ONE_LEVEL = {
    "m.model.lkml": 'connection: "c"\ninclude: "//hub/v.view"\nexplore: v {}',
    "imported_projects/hub/manifest.lkml": EXPORTED,
    "imported_projects/hub/v.view.lkml": VIEW,
}
TWO_LEVELS = ONE_LEVEL | {
    "imported_projects/hub/manifest.lkml": EXPORTED + importing("core", "@{db}_core"),
    "imported_projects/hub/v.view.lkml": 'include: "//core/v.view"',
    "imported_projects/core/manifest.lkml": EXPORTED,
    "imported_projects/core/v.view.lkml": VIEW,
}
IN_A_CIRCLE = TWO_LEVELS | {"imported_projects/core/manifest.lkml": EXPORTED + importing("hub")}


@pytest.mark.parametrize(
    ("files", "table"), [(ONE_LEVEL, "{}.t"), (TWO_LEVELS, "{}_core.t"), (IN_A_CIRCLE, "{}_core.t")]
)
def test_changing_a_constant_repoints_the_imported_views(changes, files, table):
    (change,) = (each for each in changes(files, importing("hub")) if each.view == "v")
    assert (change.before, change.after, change.harmless) == (table.format("old"), table.format("new"), False)


@pytest.mark.parametrize("manifest", [importing("hub"), 'remote_dependency: hub { url: "u" ref: "@{db}" }'])
def test_a_constant_that_goes_to_a_project_that_is_not_here_is_not_harmless(changes, manifest):
    (change,) = changes({"m.model.lkml": ONE_LEVEL["m.model.lkml"]}, manifest)
    assert not change.harmless


def test_a_constant_that_is_not_handed_on_changes_nothing_there(changes):
    assert changes(ONE_LEVEL, importing("hub", "fixed")) == []
