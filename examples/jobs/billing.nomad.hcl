# First: vault kv put -mount=secret default/billing/database password=...
job "billing" {
  type = "batch"

  group "report" {
    task "report" {
      driver = "docker"

      vault {}

      config {
        image        = "busybox:1.37"
        network_mode = "host"
        command      = "sh"
        args         = ["-c", "echo The password has $(wc -c </secrets/password) characters"]
      }

      template {
        destination = "secrets/password"
        data        = "{{ with secret \"secret/data/default/billing/database\" }}{{ .Data.data.password }}{{ end }}"
      }

      resources {
        cpu    = 50
        memory = 32
      }
    }
  }
}
