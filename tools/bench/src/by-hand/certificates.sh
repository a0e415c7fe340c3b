#!/bin/bash
# Makes a CA, and one key and certificate for each role, in the current folder.
set -euo pipefail

key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1)
openssl req -x509 "${key[@]}" -subj /CN=ca -keyout ca-key.pem -out ca.pem
for role in server client; do
  openssl req -x509 "${key[@]}" -subj "/CN=$role" -CA ca.pem -CAkey ca-key.pem -keyout "$role-key.pem" -out "$role.pem" \
    -addext basicConstraints=CA:FALSE -addext extendedKeyUsage=serverAuth,clientAuth \
    -addext "subjectAltName=DNS:$role.dc1.consul,DNS:$role.global.nomad,DNS:localhost,IP:127.0.0.1"
done
