"""Reads what dbt and Dataform projects already know about their tables."""
