#!/bin/sh
# Runs a command that comes from outside. This shell has the host's namespaces, but only its children are among the
# host's processes. It forks in place of nsenter, which stops whenever its child does: a shutdown stops every process
# for a moment, and would then wait for ever for the child to be collected.

# What the shell itself says of a killed child is not the command's output.
exec 3>&2 2>/dev/null
(
  exec 2>&3 3>&-
  # logind serves no caller outside the host's cgroups. The kernel may refuse the move from within their namespace.
  echo 0 >/sys/fs/cgroup/init.scope/cgroup.procs || exit
  exec /usr/bin/nsenter --cgroup=/proc/1/ns/cgroup -- "$@"
)
# Were the subshell the last command, a shell could run it without forking.
exit $?
