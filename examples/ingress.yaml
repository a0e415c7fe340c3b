# One way in for many jobs: a load balancer leads to Traefik on every client, which routes by host name.
version: 1
name: ingress
network:
  vpc: default
nomad:
  jobs:
    - file: jobs/traefik.nomad.hcl
    - file: jobs/shop.nomad.hcl
    - file: jobs/blog.nomad.hcl
groups:
  server:
    count: 3
    roles: [consul-server, nomad-server]
    volumes:
      state: { size: 20, mount: /opt/data, retain: false }
  client:
    count: 2
    roles: [nomad-client]
    expose:
      # For HTTPS under your own names, give port 443 and add `certificate`, `hostedZone` and `hostname: '*.example.com'`.
      sites: { port: 80, targetPort: 8000, scheme: public, cidrs: [0.0.0.0/0], healthPath: /ping }
