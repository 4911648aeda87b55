"""Works out, for `init`, the settings that suit a Looker project or a dbt project."""
