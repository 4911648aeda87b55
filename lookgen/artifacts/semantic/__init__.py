"""Reads dbt's semantic layer, in either form of its YAML: entities, dimensions and metrics."""
