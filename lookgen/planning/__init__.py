"""Works out what a run would write and delete, checks that, and carries it out."""
