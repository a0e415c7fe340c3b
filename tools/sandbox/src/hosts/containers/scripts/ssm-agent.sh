#!/bin/sh
# A stand-in for the SSM agent. The sandbox runs commands while this file is there, with the environment that it holds.
set -eu

env -0 >/run/sandbox/agent.new
mv /run/sandbox/agent.new /run/sandbox/agent
exec sleep infinity
