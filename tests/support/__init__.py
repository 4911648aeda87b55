"""Real engines, a stand-in service, and independent readers of what lookgen writes."""
