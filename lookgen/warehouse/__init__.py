"""Reads a warehouse's metadata in bulk. Nothing outside this package asks which warehouse it is."""
