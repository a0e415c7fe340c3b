import { EC2 } from '@aws-sdk/client-ec2';
import { expect, onTestFailed } from 'vitest';
import { asOperator, fileOf, ok } from './clusters.ts';
import type { Sandbox } from './sandbox.ts';

/** One BusyBox task on the host network. `group` and `task` are further HCL for those blocks. */
export const busyboxGroup = (name: string, script: string, { group = '', task = '' } = {}) => `group "${name}" {
    ${group}
    update {
      min_healthy_time = "1s"
    }
    task "main" {
      driver       = "docker"
      kill_timeout = "1s"
      config {
        image        = "busybox:1.37"
        network_mode = "host"
        args         = ["sh", "-c", ${JSON.stringify(script)}]
      }
      resources {
        cpu    = 20
        memory = 32
      }
      ${task}
    }
  }`;

/** A job of one such group. `job` is further HCL for its block. */
export const busyboxJob = (id: string, script: string, { job = '', group = '', task = '' } = {}) => `job "${id}" {
  ${job}
  ${busyboxGroup('main', script, { group, task })}
}`;

/** Notes each node that it starts on in a CSI volume, and serves that list as the Consul service of its own name. */
export const journalJob = (id: string, volume: string) =>
  busyboxJob(id, 'echo ${node.unique.name} >>/data/index.html; exec httpd -f -p ${NOMAD_PORT_http} -h /data', {
    group: `
      volume "data" {
        type            = "csi"
        source          = "${volume}"
        access_mode     = "single-node-writer"
        attachment_mode = "file-system"
      }
      network {
        port "http" {}
      }
      service {
        name = "${id}"
        port = "http"
      }`,
    task: `
      volume_mount {
        volume      = "data"
        destination = "/data"
      }`,
  });

const NOMAD_API = 'curl -fsS --cacert $NOMAD_CACERT -H "X-Nomad-Token: $NOMAD_TOKEN" $NOMAD_ADDR';
const TASK_EVENTS = `${NOMAD_API}'/v1/allocations?namespace=*' | grep -oE '"(Name|NodeName|ClientStatus|DisplayMessage)":"([^"\\\\]|\\\\.)+"' | cut -d: -f2- | tr '\\n' ' ' | tail -c 6000`;
const CONTAINER_LOGS =
  'for id in $(docker ps -aq); do docker logs --tail 15 $id 2>&1; done; journalctl -n 20 -o cat -u nomad';

/** An operator of a Nomad cluster on container hosts, at the shell of its first server. */
export async function nomadOperator(sandbox: Sandbox, cluster: string) {
  const on = await asOperator(sandbox, cluster);
  const run = (script: string, input?: string) => on(`${cluster}-server-1`, script, input);
  const get = async (path: string) => JSON.parse(await ok(run(`${NOMAD_API}'${path}'`)));
  return {
    on,
    run,
    get,
    submit: (job: string) => ok(run('nomad job run -detach -', job)),

    /** The versions of the jobs that are not stopped. */
    async jobs() {
      const live = (await get('/v1/jobs')).filter(({ Stop }) => !Stop);
      return Object.fromEntries(
        await Promise.all(live.map(async ({ ID }) => [ID, (await get(`/v1/job/${ID}`)).Version])),
      );
    },

    /** Stops a job, and waits until Nomad has taken its volume back. */
    async release(job: string, volume: string) {
      await ok(run(`nomad job stop -detach ${job}`));
      const writers = async () => (await get('/v1/volumes?type=csi')).find(({ ID }) => ID === volume).CurrentWriters;
      await expect.poll(writers, { timeout: 60_000, interval: 500 }).toBe(0);
    },

    /** Waits for a job's service to be registered, on a node other than `except`. */
    async serviceOf(id: string, except?: string) {
      const catalog = `curl -fsS --cacert $CONSUL_CACERT -H "X-Consul-Token: $CONSUL_HTTP_TOKEN" $CONSUL_HTTP_ADDR/v1/catalog/service/${id}`;
      const find = async () => JSON.parse(await ok(run(catalog))).find(({ Node }) => Node !== except);
      await expect.poll(find, { timeout: 90_000, interval: 500 }).toBeDefined();
      const { Node, ServiceAddress, ServicePort } = await find();
      return { node: Node, port: ServicePort, url: `http://${ServiceAddress}:${ServicePort}/` };
    },

    showLogsOnFailure: (client: string) =>
      onTestFailed(async () => console.log((await run(TASK_EVENTS)).stdout, (await on(client, CONTAINER_LOGS)).stdout)),
  };
}

/** The standard error of an apply that must fail. */
export async function failedApply(sandbox: Sandbox, spec: Parameters<typeof fileOf>[1], expectedStatus = 1) {
  const { status, stderr } = await sandbox.drover(['apply', fileOf(sandbox, spec), '--yes']);
  expect(status, stderr).toBe(expectedStatus);
  return stderr;
}

/** The volumes that the CSI driver has made. */
export async function csiVolumes(sandbox: Sandbox) {
  const Filters = [{ Name: 'tag-key', Values: ['CSIVolumeName'] }];
  return (await new EC2(sandbox.aws).describeVolumes({ Filters })).Volumes!;
}
