#!/bin/sh
# Runs a command that comes from outside in one of the host's own cgroups: logind serves no caller that it cannot place.
# The move comes first, because the kernel may refuse it from within the cgroup namespace.
set -eu

echo $$ >/sys/fs/cgroup/init.scope/cgroup.procs
exec /usr/bin/nsenter --cgroup=/proc/1/ns/cgroup -- "$@"
