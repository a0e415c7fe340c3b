job "traefik" {
  # The load balancer checks every client, so every client runs one.
  type = "system"

  group "traefik" {
    network {
      port "http" {
        static = 8000
      }
    }

    task "traefik" {
      driver = "docker"

      # Traefik lists Nomad's services through the task's own socket, with the task's own token.
      identity {
        env = true
      }

      config {
        image        = "traefik:v3.7"
        network_mode = "host"
        args = [
          "--global.checkNewVersion=false",
          "--global.sendAnonymousUsage=false",
          "--entryPoints.web.address=:${NOMAD_PORT_http}",
          "--ping.entryPoint=web",
          "--providers.nomad.endpoint.address=unix:///secrets/api.sock",
          "--providers.nomad.exposedByDefault=false",
          "--providers.nomad.refreshInterval=5s",
        ]
      }

      resources {
        cpu    = 100
        memory = 256
      }
    }
  }
}
