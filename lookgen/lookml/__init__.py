"""Turns tables into views: naming, escaping and rendering. It reads nothing but templates."""
