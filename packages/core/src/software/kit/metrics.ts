import type { ClusterSpec } from '../../model/spec.ts';
import { onePort, type PortRule } from './aws-needs.ts';
import { groupsWhere, type GroupTest } from './groups.ts';
import type { ClusterSecrets } from './secrets.ts';

/** The nodes of `metrics.groups` find here what a scraper needs. */
export const SCRAPER_DIRECTORY = '/etc/drover/metrics';

/** The Prometheus endpoint that the software has on each of its nodes while the file has `metrics`. */
export interface Metrics {
  readonly port: number;
  /** The software's own command reads the CA and the token from these variables. */
  readonly variables: { readonly ca: string; readonly token: string };
  ca(spec: ClusterSpec, secrets: ClusterSecrets): string;
  /** Gives the token of a group's nodes, or without one that of scrapers elsewhere, if the endpoint asks for a token. */
  token?(secrets: ClusterSecrets, group?: string): string;
}

export const scrapes = (spec: ClusterSpec | undefined, group: string): boolean =>
  spec?.metrics?.groups.includes(group) ?? false;

/** Opens the endpoint to those whom `metrics` names. */
export function scraperPorts(spec: ClusterSpec, port: number, listens: GroupTest): PortRule[] {
  if (!spec.metrics) return [];
  const groups = groupsWhere(spec, listens);
  const rule = { description: 'Metrics', protocol: 'tcp', ports: onePort(port), groups } as const;
  return [
    { ...rule, sources: spec.metrics.groups },
    { ...rule, sources: { cidrs: spec.metrics.cidrs } },
  ];
}
