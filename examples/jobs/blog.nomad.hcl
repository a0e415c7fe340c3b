job "blog" {
  group "web" {
    network {
      port "http" {}
    }

    service {
      name     = "blog"
      port     = "http"
      provider = "nomad"
      tags     = ["traefik.enable=true", "traefik.http.routers.blog.rule=Host(`blog.example.com`)"]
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
        data        = "the blog\n"
      }

      resources {
        cpu    = 50
        memory = 32
      }
    }
  }
}
