"""What the user asked for: flags, the environment and lookgen.yml, checked and merged."""
