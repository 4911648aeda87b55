"""Renames a column, a table, a schema, a field or a view, in every place that names it."""
