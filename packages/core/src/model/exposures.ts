import type { ExposedPort } from './fields/expose.ts';
import type { Path } from './paths.ts';
import type { ClusterSpec } from './spec.ts';

/** One entry of a group's `expose`. */
export interface Exposure extends ExposedPort {
  readonly name: string;
  readonly group: string;
  readonly path: Path;
  readonly targetPort: number;
}

export const exposuresOf = (spec: ClusterSpec): Exposure[] =>
  Object.entries(spec.groups).flatMap(([group, { expose }]) =>
    Object.entries(expose).map(([name, exposed]) => ({
      ...exposed,
      name,
      group,
      path: ['groups', group, 'expose', name],
      targetPort: exposed.targetPort ?? exposed.port,
    })),
  );
