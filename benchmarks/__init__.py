"""Times whole processes side by side. `make bench` runs it."""
