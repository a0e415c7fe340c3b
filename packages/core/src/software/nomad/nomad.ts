import * as z from 'zod';
import type { Software } from '../software.ts';

export const nomad = {
  name: 'nomad',
  section: z.looseObject({}).prefault({}),
  groupFields: {},
  roles: {
    'nomad-server': { server: true, defaultCount: 5, defaultInstanceType: 'm5.large' },
    'nomad-client': { server: false, defaultCount: 3, defaultInstanceType: 'm5.large' },
  },
  runsOn: (group: { roles: string[] }) => group.roles.some((role) => /^(nomad|nomad)-/.test(role)),
  check: () => [],
} as unknown as Software;
