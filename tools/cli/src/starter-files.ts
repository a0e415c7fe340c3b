const NETWORK = `network:
  vpc: default # or a VPC's id or Name tag, or "create: {}" in its place for a new one
  allowedInboundCidrs: [] # who may reach the APIs, such as [203.0.113.7/32]`;

const servers = (roles: string): string => `  server:
    count: 3 # an odd number; five outlive the loss of two
    roles: [${roles}]
    volumes:
      state: { size: 20, mount: /opt/data } # follows a server that is replaced`;

/** What `drover init` writes after the cluster's name, by kind. */
export const STARTER_FILES: Readonly<Record<string, string>> = {
  nomad: `${NETWORK}
groups:
${servers('consul-server, nomad-server')}
  client:
    count: 2
    roles: [nomad-client] # with Docker and a Consul client
    instanceType: m5.large
# nomad:
#   csi: { ebs: {} } # EBS volumes for jobs
#   jobs: [{ file: web.nomad.hcl }]
`,
  machines: `${NETWORK}
groups:
  app:
    count: 2
    image: ubuntu-24.04 # or ubuntu-22.04, al2023, debian-13, an AMI id
    instanceType: t3.medium # or a list, in order of preference
    volumes:
      data: { size: 20, mount: /srv/data } # kept when its node goes, unless "retain: false"
    cloudInit:
      runcmd: # once the volumes are mounted
        - mkdir -p /srv/data/app
`,
  vault: `${NETWORK}
groups:
${servers('vault-server')}
`,
  rancher: `${NETWORK}
defaults:
  instanceType: m5.xlarge
  rootVolume: { size: 64 }
rancher:
  hostname: rancher.example.com # a name, never an address
  clusters:
    main: {} # an RKE2 cluster
groups:
  rancher:
    count: 1 # or 3, behind a load balancer
    roles: [rancher-server]
  node:
    count: 3
    roles: [k8s-etcd, k8s-control-plane, k8s-worker]
    kubernetes: { cluster: main }
`,
};
