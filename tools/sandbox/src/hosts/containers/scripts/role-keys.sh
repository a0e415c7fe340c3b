#!/bin/bash
# Prints the keys of the node's role as AWS's SDKs expect them from a credential process.
set -eu

# shellcheck source=/dev/null
. /run/sandbox/aws.env
printf '{"Version":1,"AccessKeyId":"%s","SecretAccessKey":"%s"}\n' "$AWS_ACCESS_KEY_ID" "$AWS_SECRET_ACCESS_KEY"
