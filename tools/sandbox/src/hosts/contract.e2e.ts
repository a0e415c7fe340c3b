import { parseSpec } from '@drover/core/cluster-file';
import { nodeUserData } from '@drover/core/user-data';
import { afterAll, beforeAll, describe } from 'vitest';
import { startMirror, type Mirror } from '../mirror/mirror.ts';
import { containerHosts, whyNoContainers } from './containers/index.ts';
import { simulatedHosts } from './simulated/index.ts';
import { describeContract } from './testing/contract/suite.ts';
import { echoModel } from './testing/echo.ts';
import { createRig, type Rig, type TestNode } from './testing/rig.ts';

const log = () => undefined;

for (const kind of ['simulated', 'containers'] as const) {
  const real = kind === 'containers';

  describe.skipIf(real && whyNoContainers() && !process.env.CI)(`${kind} hosts`, () => {
    let mirror: Mirror, rig: Rig, node: TestNode, xen: TestNode;

    beforeAll(async () => {
      mirror = await startMirror({ hosts: kind, log });
      const containers = real ? await containerHosts({ mirrorUrl: mirror.url, log }) : undefined;
      rig = await createRig(containers ?? simulatedHosts({ programs: [echoModel()] }));
      await containers?.expose(rig.port);
      const userData = nodeUserData(parseSpec({ name: 'contract', groups: { web: { count: 1 } } }), 'web');
      [node, xen] = await Promise.all([rig.enroll({ userData }), rig.enroll({ userData, bus: 'xen' })]);
    });

    afterAll(async () => {
      await rig?.close();
      await mirror?.close();
    });

    describeContract(real, () => ({ mirror, rig, node, xen }), true);
  });
}
