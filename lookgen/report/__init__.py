"""Words for people: on the terminal, and in a pull request."""
