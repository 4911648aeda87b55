"""Reads the `meta` that dbt2looker, looker-gen and Lightdash read, as lookgen's own rules, columns and metrics."""
