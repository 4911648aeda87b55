"""Holds the public API: one function per command. Each returns a result, prints nothing and never exits."""
