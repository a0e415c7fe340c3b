import { expect } from 'vitest';
import { eventually, type asOperator } from './clusters.ts';

type On = Awaited<ReturnType<typeof asOperator>>;

/** The stand-in for Envoy is a program on the node, so it needs this in `nomad.config`. */
export const RAW_EXEC = { plugin: { raw_exec: { config: { enabled: true } } } };

/**
 * Consul's own proxy stands in for Envoy. It speaks to the agent's HTTPS API, for which Nomad gives a socket only to a
 * group that has a native service. Its ports are flags, since by its registration it would listen on the node's address.
 */
const sidecar = (id: string, proxy: string) => `
    service {
      name = "${id}-socket"
      port = "81"
      task = "${id}"
      connect {
        native = true
      }
    }
    service {
      name = "${id}"
      port = "80"
      connect {
        sidecar_service {
          ${proxy}
        }
        sidecar_task {
          driver = "raw_exec"
          config {
            command = "/usr/local/bin/consul"
            args = [
              "connect", "proxy", "-token-file=\${NOMAD_SECRETS_DIR}/si_token",
              "-service=${id}", "-service-addr=127.0.0.1:80", "-listen=0.0.0.0:\${NOMAD_PORT_connect_proxy_${id}}",
              ${proxy && '"-upstream=stock:${NOMAD_UPSTREAM_PORT_stock}",'}
            ]
          }
          env {
            CONSUL_HTTP_ADDR       = "unix://\${NOMAD_ALLOC_DIR}/tmp/consul_http.sock"
            CONSUL_HTTP_SSL        = "true"
            CONSUL_TLS_SERVER_NAME = "localhost"
            CONSUL_CACERT          = "/etc/consul.d/tls/ca.pem"
          }
        }
      }
    }`;

/** The task listens on loopback alone, so only its sidecar can reach it. */
const meshJob = (id: string, node: string, proxy = '') => `job "${id}" {
  constraint {
    attribute = "\${node.unique.name}"
    value     = "${node}"
  }
  group "main" {
    network {
      mode = "bridge"
    }
    update {
      min_healthy_time = "1s"
    }
    ${sidecar(id, proxy)}
    task "${id}" {
      driver       = "docker"
      kill_timeout = "1s"
      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "echo from ${id} >/tmp/index.html; exec httpd -f -p 127.0.0.1:80 -h /tmp"]
      }
      resources {
        cpu    = 20
        memory = 32
      }
    }
  }
}`;

const UPSTREAM = `proxy {
            upstreams {
              destination_name = "stock"
              local_bind_port  = 9000
            }
          }`;

/** `cart` on the first node has `stock`, on the second, as its upstream. */
export const meshJobs = (caller: string, called: string) => [
  { content: meshJob('cart', caller, UPSTREAM) },
  { content: meshJob('stock', called) },
];

export const CART_TO_STOCK = { source: 'cart', destination: 'stock' };

/** Runs a command in the container of a task. */
export const inTask = (task: string, command: string) => `docker exec $(docker ps -qf name=^${task}-) ${command}`;

const CALL = inTask('cart', 'wget -T 3 -qO- 127.0.0.1:9000');
const DENIALS =
  'cat /var/lib/nomad/alloc/*/alloc/logs/connect-proxy-stock.std* | grep -c "authz call denied" || true';

export async function expectCallAnswered(on: On, caller: string) {
  expect(await eventually(() => on(caller, CALL), 60)).toBe('from stock\n');
}

/** The call must get as far as the other sidecar, and be turned away there. */
export async function expectCallRefused(on: On, caller: string, called: string) {
  const denials = async () => Number((await on(called, DENIALS)).stdout);
  const before = await denials();
  const call = async () => ({ answer: (await on(caller, CALL)).stdout, denied: (await denials()) > before });
  await expect.poll(call, { timeout: 60_000, interval: 500 }).toEqual({ answer: '', denied: true });
}
