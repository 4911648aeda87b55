"""Calls a web service, and tries again after a fault that may pass."""
