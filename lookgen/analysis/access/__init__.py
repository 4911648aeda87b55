"""Who can see each column, and whether a change lets anybody see more."""
