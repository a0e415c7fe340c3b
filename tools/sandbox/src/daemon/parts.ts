import { buildAssembly, type Assembly } from '../cloud/assembly.ts';
import { adminConfig } from '../cloud/client-config.ts';
import type { Cloud } from '../cloud/cloud.ts';
import { startGateway } from '../gateway/gateway.ts';
import type { Gateway } from '../gateway/types.ts';
import type { Hosts, RealHosts } from '../hosts/hosts.ts';
import { startMirror, type Mirror } from '../mirror/mirror.ts';
import { ECR_HOST } from '../mirror/registry.ts';
import { TRAEFIK_IMAGE, traefikImage } from '../mirror/traefik.ts';
import type { Log } from '../programs/execute.ts';
import { pathsIn, type DaemonOptions } from './directory.ts';

const CSI_DRIVER = 'public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.64.0';

export interface Parts {
  readonly gateway: Gateway;
  readonly cloud: Cloud;
  readonly mirror: Mirror;
  /** Undefined for simulated hosts. */
  readonly realHosts?: RealHosts;
  /** Deploys a second stack, which takes the first one's place in Step Functions and CloudFormation. */
  startStack(name: string): Promise<Cloud>;
}

/** Takes charge of closing a part. Parts of a lower rank are closed first. */
export type Keep = <T extends { close(): unknown }>(part: T, rank: number) => T;

/** Starts everything that a sandbox is made of, side by side where it can, and deploys the stack. */
export async function startParts(options: DaemonOptions, keep: Keep, log: Log): Promise<Parts> {
  const { hosts: kind, latency, rateLimits, hostile, lambdas: isolation, concurrency } = options;
  const paths = pathsIn(options.directory);
  const { events = true } = options;
  let hosts: Hosts;
  // The gateway starts first, and reports to the cloud once that is there.
  const later: { bus?: Cloud['events'] } = {};

  function onStateChange(instanceId: string, state: string): void {
    const detail = { 'instance-id': instanceId, state };
    const event = { source: 'aws.ec2', 'detail-type': 'EC2 Instance State-change Notification', detail };
    if (events) later.bus?.publish(event).catch((error: unknown) => log(`events: ${String(error)}`));
  }

  async function startHosts(): Promise<Pick<Parts, 'mirror' | 'realHosts'>> {
    const mirror = keep(await startMirror({ hosts: kind, log }), 3);
    if (kind === 'simulated') {
      const { simulatedHosts } = await import('../hosts/simulated/index.ts');
      const { createPrograms } = await import('../hosts/simulated/programs/index.ts');
      const { EC2Client } = await import('@aws-sdk/client-ec2');
      const programs = createPrograms(async () => new EC2Client(adminConfig((await starting[1]).url)));
      hosts = keep(simulatedHosts({ log, programs }), 2);
      return { mirror };
    }
    const start =
      kind === 'vms'
        ? (await import('../hosts/vms/index.ts')).vmHosts
        : (await import('../hosts/containers/index.ts')).containerHosts;
    const realHosts = keep(await start({ mirrorUrl: mirror.url, log }), 2);
    hosts = realHosts;
    return { mirror, realHosts };
  }

  const starting = [
    buildAssembly(log, { checkout: options.stack }),
    startGateway({
      directory: paths.gateway,
      hosts: () => hosts,
      log,
      latency,
      rateLimits,
      hostile,
      onStateChange,
    }).then((it) => keep(it, 1)),
    startHosts(),
    // Its AWS clients load while moto starts.
    import('../cloud/cloud.ts'),
  ] as const;
  // Even after a failure, a part can be closed only once it has started.
  await Promise.allSettled(starting);
  const [assembly, gateway, { mirror, realHosts }, { startCloud }] = await Promise.all(starting);

  mirror.requireLogin(ECR_HOST, gateway.ecrAdmits);
  await realHosts?.useGateway(gateway.port);
  if (kind === 'containers') {
    mirror.addImage(TRAEFIK_IMAGE, () => traefikImage(log));
    mirror.addImage(CSI_DRIVER, async () => {
      const { csiDriverImage } = await import('../csi/image.ts');
      return csiDriverImage(`http://127.0.0.1:${gateway.port}`, log);
    });
  }
  const folders = { codeFolder: paths.code, logFolder: paths.lambdaLogs };
  async function deploy(built: Assembly, stackName?: string): Promise<Cloud> {
    const { releases } = mirror;
    const starting = startCloud({
      gateway,
      releases,
      ...folders,
      schedules: events,
      isolation,
      concurrency,
      stackName,
    });
    const cloud = keep(await starting, 0);
    await cloud.deploy(built);
    later.bus = cloud.events;
    return cloud;
  }
  const startStack = async (stackName: string): Promise<Cloud> =>
    deploy(await buildAssembly(log, { stackName }), stackName);
  return { gateway, cloud: await deploy(assembly), mirror, realHosts, startStack };
}
