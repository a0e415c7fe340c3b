import { set, type EditedNode, type Effect, type Rule } from '../model/change-rules.ts';
import type { BaseClusterSpec } from '../model/spec.ts';
import { scrapes } from '../software/kit/metrics.ts';
import { softwareOn } from '../software/registry.ts';

/** A node gains or loses the scraper's files, which a Nomad client also offers as a host volume. */
function ofScrapers({ record, is, files: { ready, wanted } }: EditedNode): Effect {
  if (scrapes(ready, record.group) === scrapes(wanted, record.group) || !is.ssm) return 'cluster';
  return is.roles.includes('nomad-client') ? 'restart' : 'update';
}

const isScraped = ({ is, files }: EditedNode): boolean => softwareOn(is, files.wanted).some(({ metrics }) => metrics);

export const METRICS: Rule<BaseClusterSpec['metrics'], Omit<BaseClusterSpec, 'groups'>> = {
  effect: (node) => (isScraped(node) ? 'restart' : ofScrapers(node)),
  fields: { groups: set(ofScrapers), cidrs: set('cluster') },
};
