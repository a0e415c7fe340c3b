import * as z from 'zod';
import type { Refused } from '../../model/change-rules.ts';
import type { Cluster } from '../../model/cluster.ts';
import { mergeConfig, type Config } from '../kit/extra-config.ts';
import { hasRevision, type Revision } from '../kit/revisions.ts';
import { atLeast } from '../kit/versions.ts';
import { isNomadServer } from './roles.ts';

/** The release that brought introduction tokens. */
const SINCE = '1.11.0';

const strict = z.object({ client_introduction: z.object({ enforcement: z.literal('strict') }) });

export const INTRODUCTIONS: Revision = {
  name: 'nomad-introductions',
  gives: 'a Nomad that admits only the clients which were introduced to it',
  appliesTo: (group, _, versions) => isNomadServer(group) && atLeast(versions['nomad'] ?? '0', SINCE),
};

export const hasIntroductions = ({ pins }: Pick<Cluster, 'pins'>): boolean =>
  atLeast(pins.releases['nomad']?.version ?? '0', SINCE);

/** Servers take a client that they know without a token, so they remember one that is down for 90 days, not one. */
export const introductionConfig = (cluster: Pick<Cluster, 'pins'>): Config =>
  hasIntroductions(cluster) && hasRevision(cluster, INTRODUCTIONS.name)
    ? { client_introduction: { enforcement: 'strict' }, node_gc_threshold: '2160h' }
    : {};

export function tooOldToJoin(version: string, host: Pick<Cluster, 'spec' | 'pins'>): Refused {
  const { server } = mergeConfig({ server: introductionConfig(host) }, host.spec.nomad.config);
  if (atLeast(version, SINCE) || !strict.safeParse(server).success) return undefined;
  return {
    message: `would be ${version}, whose clients cannot show the introduction token that ${host.spec.name} asks for`,
    hint: `Use ${SINCE} or later, or set nomad.config.server.client_introduction.enforcement to warn in ${host.spec.name}.`,
  };
}
