# Scrapes every agent from a node of `metrics.groups`. Leave out the jobs of software that the cluster does not run.
scrape_configs:
  - job_name: consul
    scheme: https
    metrics_path: /v1/agent/metrics
    params: { format: [prometheus] }
    authorization: { credentials_file: /etc/drover/metrics/consul.token }
    tls_config: { ca_file: /etc/drover/metrics/consul-ca.pem }
    file_sd_configs: [{ files: [/etc/drover/metrics/consul.json] }]
  - job_name: nomad
    scheme: https
    metrics_path: /v1/metrics
    params: { format: [prometheus] }
    tls_config: { ca_file: /etc/drover/metrics/nomad-ca.pem }
    file_sd_configs: [{ files: [/etc/drover/metrics/nomad.json] }]
  - job_name: vault
    scheme: https
    metrics_path: /v1/sys/metrics
    params: { format: [prometheus] }
    tls_config: { ca_file: /etc/drover/metrics/vault-ca.pem }
    file_sd_configs: [{ files: [/etc/drover/metrics/vault.json] }]
