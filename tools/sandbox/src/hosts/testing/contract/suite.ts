import { describe } from 'vitest';
import { boot } from './boot.ts';
import { disks } from './disks.ts';
import type { Contract } from './fixture.ts';
import { installing } from './installing.ts';
import { tasks } from './tasks.ts';
import { units } from './units.ts';

/** Declares what every kind of host must do. The tests run in this order, and later ones build on earlier ones. */
export const describeContract: Contract = (...given) => {
  for (const [name, contract] of Object.entries({ boot, tasks, units, installing, disks })) {
    describe(name, () => contract(...given));
  }
};
