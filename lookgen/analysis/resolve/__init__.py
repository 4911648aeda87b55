"""Turns files into models, by their includes, constants, refinements, `extends` and defaults."""
