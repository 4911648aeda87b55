#!/bin/sh
# A nightly job:  0 3 * * *  . ~/.lookgen-secrets && sync.sh https://dev.azure.com/acme/bi/_git/looker
# The selection and the rules come from lookgen.yml in that repository. Further flags pass through.
set -eu
: "${LOOKGEN_WAREHOUSE:?export it, as a SQLAlchemy URL}" "${LOOKGEN_REPO_TOKEN:?export it}"

exec lookgen sync --auto-merge --repo "$@"
