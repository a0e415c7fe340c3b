job "shop" {
  group "web" {
    network {
      port "http" {}
    }

    service {
      name     = "shop"
      port     = "http"
      provider = "nomad"
      tags     = ["traefik.enable=true", "traefik.http.routers.shop.rule=Host(`shop.example.com`)"]
    }

    task "server" {
      driver = "docker"

      config {
        image        = "busybox:1.37"
        network_mode = "host"
        command      = "httpd"
        args         = ["-f", "-p", "${NOMAD_PORT_http}", "-h", "/local"]
      }

      template {
        destination = "local/index.html"
        data        = "the shop\n"
      }

      resources {
        cpu    = 50
        memory = 32
      }
    }
  }
}
