import { randomInt } from 'node:crypto';
import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import { liveInstances, type LoadBalancer } from '../ec2/model.ts';
import { letsIn, wayOut, type Caller } from '../ec2/reachability.ts';
import type { Elb, Listener, Target } from './model.ts';

// Unlike AWS's, this balancer has one private address and not one in each zone, even if it is public. An application
// load balancer applies no rules, and passes TCP on to its default target group.

/** As on AWS, a target still gets new connections for a while after it is deregistered. */
const DEREGISTRATION_LAG_MS = 1_500;
/** Stands for a NAT gateway's address. */
const NAT_ADDRESS = '198.18.0.1';

/** A public balancer sees a host as the internet does. Undefined for a host that has no way out. */
export async function callerAt({ ec2 }: Elb, balancer: LoadBalancer, address = ''): Promise<Caller | undefined> {
  const instance = liveInstances(ec2).find(({ vpcId, privateIp }) => vpcId === balancer.vpcId && privateIp === address);
  if (!instance || !balancer.isPublic) return instance;
  const isOut = (await wayOut(ec2.topology)).reachesInternet(instance);
  return isOut ? { privateIp: instance.publicIp ?? NAT_ADDRESS, groupIds: [] } : undefined;
}

/** With no healthy target, a balancer tries the unhealthy ones. */
function chooseTarget({ targetGroups }: Elb, { targetGroupArn = '' }: Listener): Target | undefined {
  const all = [...(targetGroups.get(targetGroupArn)?.targets.values() ?? [])].filter(
    ({ drainingSince = Infinity }) => Date.now() - drainingSince < DEREGISTRATION_LAG_MS,
  );
  const { healthy, unhealthy } = Object.groupBy(all, ({ health }) => health);
  const pool = healthy ?? unhealthy;
  return pool?.[randomInt(pool.length)];
}

async function connectThrough(elb: Elb, listener: Listener, client: Socket, caller: Caller | undefined) {
  const { topology, loadBalancers, instances } = elb.ec2;
  const groupIds = loadBalancers.get(listener.balancerArn)?.groupIds ?? [];
  if (!caller || (groupIds.length > 0 && !(await letsIn(topology, groupIds, listener.port, caller)))) return undefined;
  const target = chooseTarget(elb, listener);
  const address = instances.get(target?.id ?? '')?.privateIp;
  if (!target || !address || client.destroyed) return undefined;
  target.connections.add(client.on('close', () => target.connections.delete(client)));
  return elb.interfaces.get(listener.balancerArn)?.connect(address, target.port);
}

/** Passes one connection on to a target. What cannot be passed on is reset, and never tried on another. */
export async function relay(
  elb: Elb,
  listener: Listener,
  client: Socket,
  caller: Promise<Caller | undefined>,
): Promise<void> {
  client.pause().on('error', () => undefined).allowHalfOpen = true;
  const inner = await connectThrough(elb, listener, client, await caller).catch(() => undefined);
  if (!inner || client.destroyed) {
    inner?.destroy();
    return void (client.destroyed || client.resetAndDestroy());
  }
  const pair = elb.certificates.get(elb.tls.get(listener.arn)?.Certificates[0].CertificateArn ?? '');
  const outer = pair ? new TLSSocket(client, { isServer: true, cert: pair.cert, key: pair.key }) : client;
  inner.allowHalfOpen = true;
  outer.setNoDelay().pipe(inner.setNoDelay()).pipe(outer);
  outer.on('error', () => undefined).on('close', () => (client.destroy(), inner.destroy()));
  inner.on('error', () => outer.destroy());
}
