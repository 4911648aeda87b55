"""Tells dbt what in Looker reads its models, as exposures."""
