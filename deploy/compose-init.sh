#!/bin/sh
# Makes the cluster's secrets once, and copies to each service's volume only what it needs.
# Usage: compose-init.sh FOLDER_OF_THE_VOLUMES OWNER [BUS_HOST]
set -eu
umask 077
cd "$1"
keys=keys/cluster

secret() { [ -s "$1" ] || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' >"$1"; }

if [ -f $keys/cluster.json ]; then
    covey cluster renew --dir $keys
else
    covey cluster init --dir $keys --host "${3:-nats}" --alias localhost --sync
fi
cp $keys/server/* nats/

for role in coordinator planner reasoning search indexer executor; do
    cp $keys/credentials/$role.json $role/credentials.json
done

cp $keys/credentials/operator.json web/credentials.json
covey cluster certify web --dir $keys --host localhost --host 127.0.0.1
cp $keys/certificates/web/* web/
secret web/token

covey cluster certify qdrant --dir $keys --host qdrant
cp $keys/certificates/qdrant/* qdrant/
secret keys/qdrant-key
cat >qdrant/config.yaml <<END
telemetry_disabled: true
service: {api_key: "$(cat keys/qdrant-key)", enable_tls: true, grpc_port: null}
tls: {cert: /run/covey/tls.pem, key: /run/covey/tls-key.pem}
END
for role in search indexer; do
    cat /etc/ssl/certs/ca-certificates.crt $keys/server/ca.pem >$role/authorities.pem
    [ -f $role/config.toml ] || cat >$role/config.toml <<END
[knowledge]
qdrant_url = "https://qdrant:6333"
qdrant_key = "$(cat keys/qdrant-key)"
END
done

chown -R "$2" coordinator planner reasoning search indexer executor web
