import { InvalidSpecError, type Problem } from '../../errors.ts';
import { nodeUserData } from '../../user-data/node.ts';
import type { ClusterSpec } from '../cluster.ts';
import { checkCloudInit } from './cloud-init.ts';
import { inEachGroup, under } from './findings.ts';

/** The size is known only by building it. */
export const checkUserData = (spec: ClusterSpec): Problem[] =>
  inEachGroup(spec, function* (group, name) {
    if (group.cloudInit === 'none') return;
    yield* under(['cloudInit'], checkCloudInit(group.cloudInit, group.ssm));
    try {
      nodeUserData(spec, name);
    } catch (error) {
      if (!(error instanceof InvalidSpecError)) throw error;
      yield* under(['cloudInit'], error.problems);
    }
  });
