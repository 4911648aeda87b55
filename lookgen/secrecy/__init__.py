"""Tells from its name or its tags that a column may hold a secret or personal data."""
