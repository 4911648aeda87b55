"""The Looker project on disk: what it holds now, what would change, and making that change."""
