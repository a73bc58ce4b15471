#!/bin/sh
# Writes covey-cluster/ beside the manifests. It holds every secret, and git ignores it.
set -eu
umask 077
cd "$(dirname "$0")"
covey cluster init --host nats-0.nats --host nats-1.nats --host nats-2.nats --alias localhost --sync
covey cluster certify web --host web --host localhost
od -An -N24 -tx1 /dev/urandom | tr -d ' \n' >covey-cluster/token
