"""Reads people's LookML and resolves it as Looker does: for lint, for impact, and for verify."""
