# Three servers run Vault beside Consul and Nomad, and Nomad's jobs read their secrets from it.
version: 1
name: secrets
network:
  vpc: default
  allowedInboundCidrs: [203.0.113.0/24]
groups:
  server:
    count: 3
    roles: [consul-server, nomad-server, vault-server]
    volumes:
      state: { size: 20, mount: /opt/data }
  client:
    count: 1
    roles: [nomad-client]
