"""Changes people's own files: first in a draft, and then all at once or not at all."""
