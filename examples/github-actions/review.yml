name: LookML review

on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  diff:
    runs-on: ubuntu-latest
    steps:
      # The whole history, to find where the pull request left its target branch.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install lookgen
        run: pip install "lookgen @ $LOOKGEN_SOURCE"
        env:
          LOOKGEN_SOURCE: ${{ vars.LOOKGEN_SOURCE }}

      - name: Comment on what changes in Looker
        run: |
          set -e
          lookgen diff "origin/$GITHUB_BASE_REF..." --markdown > "$RUNNER_TEMP/comment.md" || [ $? -eq 3 ]
          gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/comment.md" --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
