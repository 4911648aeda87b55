"""Goes from tables to files: flatten, apply rules, name, render."""
