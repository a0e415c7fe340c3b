import type { Socket } from 'node:net';
import type { NetworkInterface } from '../../hosts/hosts.ts';
import type { Ec2 } from '../ec2/model.ts';
import type { Certificates } from '../services/acm.ts';
import type { Reply } from '../types.ts';
import { xmlReply } from '../wire.ts';

export const SERVICE = 'elasticloadbalancing';

export interface Target {
  readonly id: string;
  readonly port: number;
  /** The outcome of its checks so far. */
  health: 'initial' | 'healthy' | 'unhealthy';
  /** When it was deregistered, in milliseconds since the epoch. */
  drainingSince?: number;
  readonly connections: Set<Socket>;
}

export interface TargetGroup {
  port: number;
  check: { readonly protocol: string; readonly port: string; readonly path: string };
  readonly attributes: Map<string, string>;
  /** By id and port. */
  readonly targets: Map<string, Target>;
}

export interface Listener {
  readonly arn: string;
  readonly balancerArn: string;
  readonly port: number;
  readonly targetGroupArn?: string;
}

/** moto cannot change a listener that ends TLS, so it is told of a plain one, and the rest is kept here. */
export interface Tls {
  readonly Protocol: string;
  readonly SslPolicy?: string;
  readonly Certificates: readonly [{ readonly CertificateArn: string }];
}

/** moto holds the balancers' settings, of which this has a copy. Targets and traffic exist only here. Keys are ARNs. */
export interface Elb {
  readonly ec2: Ec2;
  readonly certificates: Certificates;
  readonly targetGroups: Map<string, TargetGroup>;
  listeners: readonly Listener[];
  readonly tls: Map<string, Tls>;
  /** Only container hosts have a network that a balancer can be plugged into. */
  readonly interfaces: Map<string, NetworkInterface>;
}

export function queryReply(action: string, result: object): Reply {
  const reply = xmlReply(`${action}Response`, { [`${action}Result`]: result });
  return { ...reply, body: reply.body.toString().replace(/<(\/?)item>/g, '<$1member>') };
}
