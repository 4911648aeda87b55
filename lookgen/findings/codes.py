"""The code of every finding and hold, with its cause and its mend.

To add one, add its line here and run `make docs`, which writes docs/reference/findings.md from these Markdown texts.
"""

# ruff: noqa: E501
from typing import NamedTuple

TABLE_UNREADABLE = "table-unreadable"
HEADER_DISPLACED = "header-displaced"
VIEW_HANDWRITTEN = "view-handwritten"


class Code(NamedTuple):
    name: str
    cause: str  # one sentence
    mend: str  # one sentence
    details: str = ""  # any further cases, such as when it is only a warning
    breaks_nothing: bool = False  # even as an error, it holds no merge
    not_understood: bool = False  # as a warning, it says that lookgen cannot tell what Looker makes of a line
    cannot_be_ignored: bool = False  # it says that something could not be read. No hold can be ignored either


# One code a line, so that two additions merge.
# fmt: off
CODES_BY_TOPIC = {
    "Lint": (
        Code("syntax-error", "The file cannot be parsed.", "Correct the line.", "This includes a forgotten `;;` that swallows the next field.", cannot_be_ignored=True),
        Code("file-too-large", "The file has over 20 million characters.", "Split it.", cannot_be_ignored=True),
        Code("damaged-record", "The record at the end of a generated file, or the ledger, cannot be read.", "Restore the file from git.", cannot_be_ignored=True),
        Code("unknown-parameter", "A parameter is [not LookML](checks.md#lint).", "Correct it, or ignore the code if Looker takes it.", not_understood=True),
        Code("unknown-value", "A type, timeframe, interval or other listed value is not LookML.", "Correct it, or ignore the code if Looker takes it.", not_understood=True),
        Code("misplaced-parameter", "The parameter belongs in another block, as `relationship` in an explore.", "Move it.", not_understood=True),
        Code("misplaced-type", "The type is another kind of field's, as `sum` on a dimension.", "Change the type or the kind of field.", not_understood=True),
        Code("invalid-value", 'The value has the wrong shape, as `hidden: true`, `drill_fields: id` or `persist_for: "nightly"`.', "Write it as the message says."),
        Code("invalid-name", "A view, explore, join, set or field has a name such as `order-lines`.", "Use letters, digits and `_`."),
        Code("missing-parameter", "A block lacks what it needs once refinements and `extends` are applied, as `tiers` for `type: tier`, or a trigger for `increment_key`.", "Add it.", "It is a warning for a `link`, a join with no condition, and a parameter that only does nothing, as `indexes` with no persistence."),
        Code("unfit-parameter", "A measure that is no aggregate has `filters`, or a group of several timeframes has `primary_key`.", "Remove it, or change the type.", "It is a warning for any other parameter that the field's type has no use for."),
        Code("conflicting-parameters", "One block has both `sql_table_name` and `derived_table`, both `sql_on` and `foreign_key`, or the like.", "Remove one.", "A refinement may replace one with the other. It is a warning where Looker follows one, as with two ways of persisting, and for a persisted table that changes with the query or the user."),
        Code("duplicate-parameter", "One block gives a parameter twice.", "Remove one.", "This is a warning.", not_understood=True),
        Code("missing-include", "An include names a file that does not exist, and has no wildcard.", "Correct or remove it."),
        Code("duplicate-view", "One model has two views of that name.", "Rename one, or make it a refinement."),
        Code("duplicate-explore", "One model has two explores of that name.", "Rename one, or make it a refinement."),
        Code("duplicate-field", "One view has two fields of that name.", "Rename or remove one."),
        Code("duplicate-join", "One explore has two joins of that name, or a join with the name of its own view.", "Rename one, with `from`."),
        Code("duplicate-definition", "One model has two access grants, datagroups, formats, map layers or data tests of that name.", "Rename or remove one.", "For two sets, columns, aggregate tables, constants or dashboard elements, this is a warning."),
        Code("two-primary-keys", "One view has more than one primary key.", "Give the others `primary_key: no`."),
        Code("unknown-view", "Something names, refines or extends a view that is not there, or an explore uses one that has `extension: required`.", "Correct the name, or include its file."),
        Code("unknown-explore", "Something names, refines or extends an explore that is not there.", "Correct the name, or include its file."),
        Code("unknown-field", "Something names a field or a set that is not there.", "Correct or remove the reference."),
        Code("unknown-test", "Something refines or extends a data test that is not there.", "Write the test out in full."),
        Code("unknown-access-grant", "A model that includes the file does not define that grant.", "Define it, or correct the name."),
        Code("unknown-datagroup", "A model that includes the file does not define that datagroup.", "Define it, or correct the name."),
        Code("unknown-named-value-format", "A model that includes the file does not define that format.", "Define it, or correct the name."),
        Code("unknown-map-layer", "A model that includes the file does not define that map layer.", "Define it, or correct the name."),
        Code("unknown-constant", "The manifest does not define a `@{constant}`.", "Define it, or correct the name."),
        Code("liquid-error", "A tag is unknown or never closed, has `${ }` or `{{ }}` within it, or misspells a name such as `_user_attributes`.", "Correct the tag.", "It is a warning for a misspelt filter, for `else if`, and for an expression that only strict Liquid refuses.", not_understood=True),
        Code("unknown-variable", "A plain name in Liquid is no field and no variable, as `{{ renderd_value }}`.", "Correct the name.", "It is a warning unless it is nearly a known one of five letters or more.", not_understood=True),
        Code("invalid-substitution", "A `${` in SQL is never closed.", "Write `${name}`.", "It is a warning if it is closed, but holds no name.", not_understood=True),
        Code("invalid-filter", 'A filter on a number is no number expression, as `amount: "high"`.', "Write an expression for that type.", "It is a warning for a date with an unknown word, and for a yesno that is not `yes` or `no`."),
        Code("unfit-value", "A parameter's value does not suit its type, or its default is not allowed.", "Correct the value.", "Or tiers do not rise, an alias is another field's name, an explore's `fields` only leave out, or a dashboard names a filter or an element that it lacks. These are warnings."),
        Code("malformed-sql", "SQL has `$TABLE`, an open bracket, quote or `@{`, or a last `;`, or an expression has `==`.", "Correct it.", "These are warnings."),
        Code("wrong-sort-of-field", "A dimension, an aggregate, a measure's filter, `sql_on` or `sql_always_where` reads a measure.", "Name a field of the right sort.", "Or a parameter such as `label_from_parameter` names another sort of field than it takes. It is a warning in Liquid, as `{% parameter %}` of a dimension, and for a field of the wrong type, as a day of the week for `increment_key`."),
        Code("filters-not-bindable", "A native derived table with `bind_all_filters` is joined outside its own explore.", "Use `bind_filters` for each field."),
        Code("view-not-joined", "A field's SQL reads another view, in an explore that does not join that view.", "Join it, or leave the field out with `fields`."),
        Code("orphaned-refinement", "A refinement decorates a field that the generated view lacks.", "Remove it, or give it `sql`.", "Looker takes it for a new field, which fails in a query."),
        Code("refined-after-final", "A refinement follows one that says `final: yes`.", "Include it earlier."),
        Code("circular-reference", "Fields, sets, derived tables or joins need each other, or views extend each other, or in a chain over 100 deep.", "Break the circle."),
        Code("unguarded-reader", "A field reads a [protected column](access.md#a-grant-covers-all-that-is-made-from-the-column) and lacks its grant.", "Give it the grant.", "This is a warning."),
    ),
    "Impact and drift": (
        Code("lookml-unread", "A [submodule or link](sync.md#what-it-fetches) could not be read, and might use something that is removed.", "Make it readable, or check it by hand.", cannot_be_ignored=True),
        Code("field-changed", "A generated field that you use changes its kind, or now comes from another column while its old one is still there.", "Check the numbers.", "A refinement that only sets a label, a format or the like is no such use. As drift, a column that SQL reads has another kind or a narrower type, or a wider one that alters a calculation, as when a whole number that is divided gains a fraction."),
        Code("name-collision", "A new generated field has the name or alias of one of yours, or a new view has the name of an imported one.", "Give one of them another name."),
        Code("removal-in-use", "`generate` removes something that Looker shows in use, or cannot tell of.", "Mend the dashboards and Looks that use it first."),
        Code("possible-rename", "One column, table or schema went, and a similar one arrived.", "If it is a rename, run [the command that it gives](../guides/changing.md), and if not, add `--ignore possible-rename`.", "Until then, `--fix` leaves whatever uses the old name."),
        Code("dropped-column", "SQL [reads](checks.md#how-sql-is-traced) a column or a table that was dropped, or whose letter case has changed where that matters.", "Change the SQL, or restore the column.", "Or it mentions the name and cannot be parsed, and the message says so."),
        Code("unknown-column", "SQL reads a column that the warehouse never had.", "Correct the name."),
        Code("unknown-table", "SQL reads a table that the warehouse never had.", "Correct the name, or check the login's grants."),
        Code("added-column", "A new column makes a bare name ambiguous or takes it over, as `region` in a join of two tables.", "Qualify the name, or list the columns.", "Or it widens a `*` that is read whole, as in a `UNION`."),
        Code("reordered-columns", "A `*` whose columns go by position now has them in another order.", "List the columns."),
        Code("lost-key", "A join, or a primary key under one, counts on columns that the warehouse no longer declares unique.", "Run `lookgen verify --keys`."),
        Code("schema-unwatched", "The login could not read a schema that only your SQL names, so its tables are not checked.", "Let the login read it.", "This is a warning."),
        Code("history-unread", "git could not read the project's history, as when another user owns the checkout.", "Let git read the repository.", "So lookgen cannot tell whether a new view takes a deleted one's name. This is a warning."),
        Code("rules-not-applied", "`diff` sees [rules that changed](diff.md) while the generated files did not.", "Run `lookgen generate`, and commit what it writes."),
        Code("file-not-included", "`diff` sees a change to a file that no model includes.", "Include it, if Looker is to see it."),
    ),
    "Verify": (
        Code("sql-failed", "The warehouse refused the SQL, and this is its message.", "Correct the SQL.", "A field that fails only through another is counted, but not listed."),
        Code("key-not-unique", "The primary key repeats or is NULL, in as many rows as it says.", "Mend the rows, or choose another key."),
        Code("key-not-proved", "Only Looker can render the key.", "Check it in Looker.", "This is a warning."),
        Code("fields-skipped", "Only Looker can render these fields or joins, because of Liquid, another view, `create_process`, or a timeframe other than `raw` and `date`.", "Check them in Looker.", "They never count as passed."),
    ),
    "Reading the warehouse": (
        Code(TABLE_UNREADABLE, "A table, schema or catalog could not be read, so its views are left as they are.", "Check the login's grants, or exclude it.", breaks_nothing=True, cannot_be_ignored=True),
        Code("column-unreadable", "The login has no grant on the column.", "Grant `SELECT` on it, or exclude it."),
        Code("tags-unreadable", "The tags cannot be read, so only its name tells that a column is secret.", "Check the login's grants."),
        Code("catalogs-left-out", "A foreign catalog mirrors another system, and is read only when named.", "To read it, name it in `catalogs`."),
        Code("columns-unconfirmed", "The catalog could not be compared with these tables, so a column that just came or went may be missed.", "Check the login's grants, or split the selection between jobs."),
        Code("wildcard-too-wide", "A wildcard over [date shards](warehouses.md#date-shards) would read another table, or one that is excluded or guarded.", "Do as the message says.", "A view that already has that wildcard filters the table out."),
    ),
    "dbt and Dataform": (
        Code("manifest-newer", "The manifest has a newer schema than lookgen knows.", "Upgrade lookgen."),
        Code("packages-left-out", "The models of installed packages are left out.", "To take them, name them in `packages`."),
        Code("packages-taken", "The project has no models of its own, so its packages' are taken.", "To choose among them, set `packages`."),
        Code("column-not-built", "A model documents a column that its table does not have.", "Build it, or mend its documentation."),
        Code("model-left-out", "A model with `access: private`, or the time spine, gets no new view.", "To have one, give it the rule `exclude: false`."),
        Code("meta-ignored", "`meta.lookgen` stands where it can do nothing, as on an ephemeral model or an exposure.", "Move it to a table, a column, a metric or a semantic model."),
        Code("dimension-skipped", "The `expr` of a semantic model's dimension cannot be used, and the message says why.", "Work it out in the model, or give the dimension a name of its own."),
        Code("metric-skipped", "A metric cannot be made a measure, and the message says why.", "Write the measure in a refinement."),
        Code("metriql-skipped", "A metriql annotation cannot be translated exactly, and the message says why.", "Write it in a refinement."),
        Code("meta-skipped", "Part of the `meta` for another tool is not carried over.", "Write it in a refinement."),
        Code("meta-withheld", "Another tool keeps it from some people, so it is left out.", "Give it a grant in a rule, or say `exclude` there."),
        Code("meta-unguarded", "Another tool keeps it from some people, but it is published already and stays open.", "Give it a grant in a rule, or say `exclude` there."),
        Code("table-not-in-dbt", "`exposures` finds that Looker reads a table that is no model or source.", "Declare it as a source, or give production's manifest."),
        Code("model-private", "`exposures` leaves out a model with `access: private`, since dbt would refuse the reference.", "Give it `access: protected`."),
        Code("exposure-incomplete", "Looker's keys are not set, or it did not describe another project's explore, so an exposure may be missing.", "Set the keys, or mend what the message names."),
    ),
    "Generating views and explores": (
        Code("table-skipped", "The table exists but cannot get a view now.", "Mend what the message names, or exclude it.", "A view that it has stays as it is."),
        Code(VIEW_HANDWRITTEN, "A hand-written view reads the table, or has its name.", "[Adopt the view](../guides/adopt.md), or give the generated one a `name` in a rule."),
        Code("view-not-included", "No model includes a new view.", "Add the line that it gives."),
        Code("nothing-to-explore", "Views arrive, but no model has an explore.", "Add the line that it gives."),
        Code("path-taken", "A file that is not lookgen's stands where the view would go.", "Move that file."),
        Code(HEADER_DISPLACED, "Something stands above the header of a generated file, so the file stays as it is.", "Remove what is above the header or, to keep the file as your own, the header.", breaks_nothing=True, cannot_be_ignored=True),
        Code("outside-selection", "Some generated views lie outside this run's selection.", "To delete them, give `--prune`."),
        Code("column-skipped", "The column's name holds `;;`, `${`, `@{`, `{{`, `{%` or a control character, which LookML cannot escape in SQL.", "Rename or unnest it in the warehouse, or exclude it.", "Or it is an array or a map in Redshift Spectrum."),
        Code("column-masked", "A field or a key is left out, because it would [go round a rule's `sql`](access.md#a-mask), or show an excluded path.", "Give it `sql` of its own, or exclude it."),
        Code("column-waiting", "Under [`new_columns: ask`](views.md#columns-that-arrive-later), new columns wait for a person to name them.", "Add the rule that it gives."),
        Code("column-handwritten", "A new column gets no field, because a view that extends the generated one [has its own](views.md#columns-that-arrive-later).", "To have both, give the column a `name` in a rule."),
        Code("unknown-type", "The column's type is unknown, so it is shown as text.", "Give it a type and `sql` in a rule."),
        Code("type-cut-short", "The warehouse printed only part of the type.", "Write any missing field in a refinement."),
        Code("key-left-out", "A column of the primary key is left out, so the view has no key.", "Keep the column, or give another `primary_key`."),
        Code("array-without-key", "The table has an array but no primary key, so Looker cannot sum or count it once the array is joined.", "Give it a `primary_key` in a rule."),
        Code("name-taken", "A rule asks for a name that something else has.", "Rename or exclude the other one too.", "The rule applies once the name is free."),
        Code("measure-unfit", "A rule asks for a measure that the column's kind cannot have.", "Mend the rule."),
        Code("join-skipped", "A join is left out, and the message says why.", "Mend the key or the rule that asks for it."),
        Code("history-unusable", "The valid-from or valid-to column is missing or is not a time, or it has no field, in which case a view with no key for each version shows only the current rows, and any other is held once if its measures come to add up every version.", "Leave both in, and name them in a `history` rule."),
        Code("rollup-partial", "A measure cannot roll up, so the roll-up is written without it.", "Take the measure out of the rule."),
        Code("rollup-broken", "The rule names something that no longer exists, so the roll-up is left out and the merge is held.", "Mend or remove the rule."),
        Code("explore-stale", "This run makes a join wrong in an explore that is outside its selection, so the merge is held.", "Run with both tables selected."),
    ),
    "Settings": (
        Code("rule-unused", "A rule with no wildcard matches nothing, or does not fit what it matches.", "Correct or remove it."),
        Code("include-unused", "A glob in `include` matches no table.", "Correct or remove it."),
        Code("template-unused", "A file in the templates folder has no template's name.", "Rename or remove it."),
        Code("unknown-code", "`ignore` has a code that is not on this page, so it silences nothing.", "Correct or remove it."),
        Code("setting-ignored", "The project's `lookgen.yml` has a setting that only the job may give.", "Give it to the job."),
        Code("setting-proposed", "`init` took a setting from the project, and says why.", "Check it in `lookgen.yml`."),
        Code("file-kept", "`init` found a file there already.", "Add to it any line that the finding gives."),
    ),
    "Sync and deploy": (
        Code("edit-overwritten", "A person edited a generated file on the branch, and it is written again.", "Make the change in a refinement or a rule."),
        Code("reviewer-skipped", "A reviewer cannot be found.", "Correct `reviewers`, or the token's [permissions](../guides/unattended.md#permissions)."),
        Code("label-skipped", "A label cannot be added.", "Create it, or widen the token's [permissions](../guides/unattended.md#permissions)."),
        Code("harmless-part-refused", "The service refused the [harmless branch](sync.md#two-lanes) or its merge.", "Let the token push and merge that branch, or set another `branch`."),
        Code("merge-not-recorded", "The token may not push to `refs/lookgen/merged/`, so a forced push over the merge would go unnoticed.", "Let it push there."),
        Code("waiting-too-long", "The pull request is still waiting after a week.", "See whether a check has failed."),
        Code("deploy-refused", "A LookML file or a dashboard on the target branch does not parse, or the webhook would deploy another branch than the target.", "Mend the file or the [settings](../guides/unattended.md#deploying), and the next run deploys.", "The run exits 3."),
        Code("deploy-unconfirmed", "The webhook answered 2xx, but not with Looker's JSON list of `operations`.", "Check `deploy_url`.", 'The run exits 0, but its result does not say "deployed", and each run calls the webhook again.'),
        Code("deploy-not-recorded", "The token may not push to `refs/lookgen/deployed/`, where lookgen remembers the last deployed commit.", "Let it push there.", "The run exits 0, but without that it cannot catch up."),
        Code("deploy-not-due", "This is the first run with `deploy_url`, and it merged nothing.", "Nothing is needed.", "The run exits 0."),
    ),
    "Commands that edit your files": (
        Code("fixed", "[`--fix`](../guides/changing.md#something-was-dropped) has mended this.", "Read the edit."),
        Code("rename-left", "`rename` left a mention of the old name as it is, and the message says why.", "Check it by eye."),
        Code("view-left", "`adopt` left a view as it is, and the message says why.", "Mend that and run it again, or keep the view by hand."),
        Code("column-missing", "A field of a view that `adopt` takes reads a column that the table does not have.", "Correct or remove the field."),
        Code("not-movable", "`migrate` [cannot move](edits.md#migrate) the table, and gives the line and the reason.", "Rewrite that line, or keep the table in Looker."),
        Code("model-exists", "The target project already has a model of that name, or the new model could replace a table that a view reads.", "Rename one or, if that table is in another schema, write its schema in the view."),
        Code("schedule", "Looker rebuilt the moved table at the times that this note gives.", "Schedule the model to match."),
        Code("increment-unbounded", "The moved SQL has no `incrementcondition`.", "If it limits itself to recent rows, have those cover all the periods that a run replaces."),
        Code("not-carried", "Something, such as `indexes`, has no counterpart in the model.", "Add it by hand, if it is needed."),
        Code("type-assumed", "No field gives the partition column a `datatype`, so lookgen assumes that it is a timestamp.", "If it is a date, mend the model's partition setting."),
        Code("not-split", "`--split` left the query whole, and the message says why.", "Split it by hand, or leave it."),
    ),
    "Holds": (
        Code("held-looks-secret", "A new column or table [looks secret](access.md#a-newcomer-that-looks-secret).", "Add the rule that the hold gives, or merge."),
        Code("held-was-withheld", "Something that was excluded or guarded [may now be published](access.md#a-protection-that-stops-applying).", "Add the rule that the hold gives, or merge."),
        Code("held-access-widened", "A grant or an access filter no longer applies, or something new [opens an easier path](access.md#no-easier-path).", "Review, and merge."),
        Code("held-breakage", "Your LookML would [newly break](checks.md#impact), or cannot be parsed.", "Commit the fix on the branch, and merge.", "This exits 3 without `--auto-merge` too."),
        Code("held-view-removed", "A view, explore, join or roll-up disappears.", "Check saved dashboards, and merge.", "`merge_removals` allows it, unless [Looker shows a use](../guides/looker.md)."),
        Code("held-fields-removed", "A field disappears.", "Check saved dashboards, and merge.", "`merge_removals` allows it, unless Looker shows a use."),
        Code("held-repointed", "A name points at another table or column, or an explore joins or filters in another way.", "Review, and merge."),
        Code("held-sql-changed", "A field reads the same columns, with other SQL or other filters.", "Review, and merge."),
        Code("held-kind-changed", "A field changes its kind, say from number to text.", "Review, and merge."),
        Code("held-type-changed", "A column's new type may give other numbers, as when a decimal becomes an integer or a timestamp loses its zone.", "Check the numbers, and merge.", "So may an integer that becomes a decimal, if your SQL calculates with it."),
        Code("held-key-changed", "A primary key changes or goes.", "Run `lookgen verify --keys`, and merge."),
        Code("held-key-added", "An existing view gets its first primary key.", "Run `lookgen verify --keys`, and merge."),
        Code("held-grant-undefined", "A grant is newly required, and a model is not seen to define it.", "Define it, or merge if an imported file does."),
        Code("held-parameter-changed", "Any other parameter changes, or something new has one that lookgen does not know.", "Review, and merge."),
        Code("held-import-changed", "The change involves an imported project, so its effect cannot be told.", "Review, and merge."),
        Code("held-unreadable", "The change involves an unreadable file, so its effect cannot be told.", "Review, and merge."),
        Code("held-schema-added", "Views come from a schema that a non-empty `base/` has not seen, such as a developer's own.", "Merge, or leave the schema out.", "Or nothing selects the schemas, and a first run finds several."),
        Code("held-declined", "A person [closed a pull request](sync.md#what-a-person-did-stands) that had this change.", "Add the rule or refinement that the hold gives, or merge."),
        Code("held-reverted", "A person reverted this change, deleted its file or force-pushed it away.", "Add the rule or refinement that the hold gives, or merge."),
        Code("held-edited", "A person edited the generated file, and this change would undo that.", "Add the rule or refinement that the hold gives, or merge."),
        Code("held-fixed", "[`--fix`](../guides/changing.md#something-was-dropped) has edited your own files.", "Read that commit, and merge."),
        Code("held-commit", 'A person has committed on the branch, which "Update branch" does too.', "Merge.", "It is left unsaid where `held-repointed` is the only other hold."),
        Code("held-looker-lookml", "Looker's [LookML validator](../guides/looker.md#validating-before-a-merge) reports a new error.", "Mend it, or merge."),
        Code("held-looker-content", "Looker's content validator reports a new error.", "Mend it, or merge."),
        Code("held-looker-unchecked", "A validator failed or skipped a model, or Looker was not on the pushed commit from start to end.", "Run again, or merge."),
        Code("held-draft", "A person has made the pull request a draft.", "Mark it as ready."),
        Code("held-policy", "A [branch policy](sync.md#merging) is not met, and the service may not merge it later.", "Meet the policy; then merge, or run again."),
        Code("held-target-moved", "In every attempt, the target branch moved during the run.", "Wait for the next run, which tries again."),
        Code("held-branch-moved", "In every attempt, lookgen's branch left the commit that the run had checked.", "Wait for the next run, which tries again."),
        Code("held-conflict", "In every attempt, the pull request conflicted with the target branch.", "Wait for the next run, which tries again."),
        Code("held-unsettled", "In every attempt, the service had not settled whether it can merge.", "Wait for the next run, which tries again."),
    ),
}
# fmt: on

CODES = {code.name: code for codes in CODES_BY_TOPIC.values() for code in codes}
NOT_BREAKAGE = frozenset(name for name, code in CODES.items() if code.breaks_nothing)
NOT_UNDERSTOOD = frozenset(name for name, code in CODES.items() if code.not_understood)


def can_be_ignored(name: str) -> bool:
    """Nobody can switch off a hold, or the news that something could not be read."""
    return not (name.startswith("held-") or (name in CODES and CODES[name].cannot_be_ignored))
