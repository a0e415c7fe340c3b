import * as z from 'zod';
import type { Software } from '../software.ts';

export const consul = {
  name: 'consul',
  section: z.looseObject({}).prefault({}),
  groupFields: {},
  roles: {
    'consul-server': { server: true, defaultCount: 5, defaultInstanceType: 'm5.large' },
    'consul-client': { server: false, defaultCount: 3, defaultInstanceType: 'm5.large' },
  },
  runsOn: (group: { roles: string[] }) => group.roles.some((role) => /^(consul|nomad)-/.test(role)),
  check: () => [],
} as unknown as Software;
