"""Moves derived tables out of Looker, into dbt or Dataform."""
