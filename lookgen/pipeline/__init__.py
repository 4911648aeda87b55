"""Goes from settings to a plan. This is the only package that knows every stage."""
