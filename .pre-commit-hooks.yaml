- id: lookgen-lint
  name: lookgen lint
  description: Checks the Looker project's LookML, offline.
  entry: lookgen lint
  language: python
  # A deleted file can break the others, and pre-commit does not count it as changed.
  always_run: true
  pass_filenames: false
