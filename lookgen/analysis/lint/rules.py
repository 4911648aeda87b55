"""Every lint rule, in the order in which they run. docs/explanation/architecture.md shows how to add one."""

from lookgen.analysis.lint import (
    circles,
    dashboards,
    declarations,
    derived_tables,
    explores,
    files,
    language,
    text,
    values,
    views,
)
from lookgen.analysis.lint.rule import LintPass, LintRule, On

RULES: list[LintRule | LintPass] = [
    LintPass(On.FILE, files.check_readable, stock_passes=True),
    LintRule("malformed-sql", On.FILE, text.malformed_sql, stock_passes=True),
    LintRule("unknown-constant", On.FILE, text.unknown_constants, stock_passes=True),
    LintRule("liquid-error", On.FILE, text.faulty_liquid, stock_passes=True),
    LintRule("invalid-substitution", On.FILE, text.broken_substitutions, stock_passes=True),
    LintPass(On.FILE, files.follow_references_of_model, stock_passes=True),
    LintRule("missing-include", On.FILE, files.missing_includes, stock_passes=True),
    LintPass(On.FILE, language.check_file, stock_passes=True),
    LintRule("duplicate-view", On.DECLARATION, declarations.duplicate_views, stock_passes=True),
    LintRule("duplicate-explore", On.DECLARATION, declarations.duplicate_explores, stock_passes=True),
    LintRule("duplicate-definition", On.DECLARATION, declarations.duplicate_definitions, stock_passes=True),
    LintRule("refined-after-final", On.DECLARATION, declarations.refinements_after_final, stock_passes=True),
    LintPass(On.DECLARATION, declarations.follow_references, stock_passes=True),
    LintRule("duplicate-field", On.VIEW, views.duplicate_fields, stock_passes=True),
    LintRule("two-primary-keys", On.VIEW, views.several_primary_keys, stock_passes=True),
    LintRule("invalid-filter", On.VIEW, values.invalid_default_filters, stock_passes=True),
    LintRule("unfit-value", On.VIEW, values.unfit_values, stock_passes=True),
    LintRule("circular-reference", On.VIEW, circles.of_fields, stock_passes=True),
    LintPass(On.VIEW, views.note_refined_fields, stock_passes=True),
    LintRule("orphaned-refinement", On.VIEW, views.orphaned_refinements, stock_passes=True),
    LintRule("missing-parameter", On.VIEW, views.generated_measures_without_sql, stock_passes=True),
    LintRule("missing-parameter", On.VIEW, derived_tables.missing_placeholders, stock_passes=True),
    LintRule("conflicting-parameters", On.VIEW, derived_tables.persisted_but_varying, stock_passes=True),
    LintPass(On.VIEW, language.check_view, stock_passes=True),  # which keeps quiet about an orphaned refinement
    LintPass(On.VIEW, views.follow_own_references, stock_passes=True),
    LintRule("circular-reference", On.VIEW_IN_MODEL, circles.of_derived_tables, stock_passes=True),
    LintPass(On.VIEW_IN_MODEL, views.follow_outward_references, stock_passes=True),
    LintRule("circular-reference", On.EXPLORE, circles.of_joined_fields, stock_passes=True),
    LintRule("circular-reference", On.EXPLORE, circles.of_joins, stock_passes=True),
    LintPass(On.EXPLORE, explores.follow_references, stock_passes=True),
    LintRule("unknown-view", On.EXPLORE, explores.abstract_views, stock_passes=True),
    LintRule("duplicate-join", On.EXPLORE, explores.duplicate_joins, stock_passes=True),
    LintRule("missing-parameter", On.EXPLORE, explores.foreign_keys_to_no_key, stock_passes=True),
    LintRule("filters-not-bindable", On.EXPLORE, explores.unbindable_filters, stock_passes=True),
    LintRule("unfit-value", On.EXPLORE, explores.no_fields_offered, stock_passes=True),
    LintRule("view-not-joined", On.EXPLORE, explores.views_not_joined, stock_passes=True),
    LintPass(On.EXPLORE, language.check_explore, stock_passes=True),
    LintPass(On.TEST, explores.follow_references_of_test, stock_passes=True),
    LintPass(On.DATAGROUP, declarations.follow_references_of_datagroup, stock_passes=True),
    LintRule("duplicate-definition", On.DASHBOARD, dashboards.duplicate_elements, stock_passes=True),
    LintRule("unfit-value", On.DASHBOARD, dashboards.missing_parts, stock_passes=True),
    LintRule("missing-parameter", On.DASHBOARD, dashboards.filters_without_a_field, stock_passes=True),
    LintPass(On.DASHBOARD, dashboards.follow_references, stock_passes=True),
    LintRule("circular-reference", On.MODEL, circles.of_extends, stock_passes=True),
]


def stock_passes_all() -> bool:
    """Whether a run may skip the files that it writes from lookgen's own templates, since no rule could fault them."""
    return all(rule.stock_passes for rule in RULES)
