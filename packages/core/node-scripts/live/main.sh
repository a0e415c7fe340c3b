# shellcheck shell=bash
# Calls the function that the arguments name. Drover joins the files of this folder into one script, with this one last.
set -euo pipefail
umask 022
# shellcheck disable=SC2034 # user-data/files.sh reads it.
NODE_ENV=/etc/drover/node.env
SCRATCH=$(mktemp -d /run/drover/live.XXXXXX)
trap 'rm -rf "$SCRATCH"' EXIT
"$@"
