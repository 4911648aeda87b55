"""Takes a plan to the repository: git, the pull request, the merge and the deploy."""
