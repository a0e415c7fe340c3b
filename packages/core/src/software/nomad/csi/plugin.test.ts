import { describe, expect, it } from 'vitest';
import { DroverError } from '../../../errors.ts';
import { NotYet } from '../../../model/progress.ts';
import { ServerApi } from '../../hashicorp/api.ts';
import { clusterOf, secrets } from '../../kit/testing/cluster.ts';
import { NOMAD } from '../agent.ts';
import { startPlugin } from './plugin.ts';
import { checkVolumesCanMove } from './volumes.ts';

/** A Nomad that answers by the end of the path, and a deadline that passes at once. */
function nomadWith(ebs: object, answers: Record<string, unknown>) {
  const cluster = clusterOf({ nomad: { csi: { ebs } } });
  const answer = ({ url }) => Object.entries(answers).find(([end]) => new URL(url).pathname.endsWith(end))?.[1] ?? [];
  const session = {
    ...{ ...cluster, secrets, report: async () => undefined, reachable: async (nodes) => nodes },
    pins: { ...cluster.pins, workloadRoles: { 'nomad.csi': { arn: 'arn', externalId: 'id' } } },
    once: (_label, work) => work(),
    run: async (_label, [{ actions }]) => [
      actions.map((one) => ({ status: 200, output: JSON.stringify(answer(one)) })),
    ],
    async poll(_label, _seconds, attempt) {
      const result = await attempt();
      if (result instanceof NotYet) throw new DroverError(await result.failure());
      return result;
    },
  };
  return [new ServerApi(session, NOMAD), cluster.spec.nomad.csi.ebs] as const;
}

const ledgerOf = (entries = {}) => ({ jobs: [], volumes: [], save: async () => undefined, ...entries });

describe("the wait for the plugin's health", () => {
  const [first, second] = [1, 2].map((n) => secrets.uuid('nomad', 'client/client-id', `shop-client-${n}`));
  const running = { JobVersion: 0, TaskGroup: 'plugin', DesiredStatus: 'run', ClientStatus: 'running' };

  async function wait({ secondIs = 'ineligible', reporting = 'new' }) {
    const instances = { [first]: { AllocID: reporting, Healthy: true } };
    const [api, ebs] = nomadWith(
      {},
      {
        '/v1/nodes': [{ ID: second, SchedulingEligibility: secondIs }],
        '/allocations': [{ ...running, ID: 'new', NodeID: first, NodeName: 'shop-client-1' }],
        '/plugin/csi/aws-ebs': { Controllers: instances, Nodes: instances },
        '-aws-ebs': { Version: 0, Type: 'service' },
      },
    );
    await (
      await startPlugin(api, ledgerOf(), ebs)
    )();
  }

  it('wants a plugin on every client but a drained one', async () => {
    await expect(wait({ secondIs: 'eligible' })).rejects.toThrow('no healthy instance on shop-client-2');
    await expect(wait({})).resolves.toBeUndefined();
  });

  it('does not take the health of the job that is being replaced for that of the new one', async () => {
    await expect(wait({ reporting: 'old' })).rejects.toThrow('no healthy controller');
  });
});

describe("a new pluginId while a user's volume is held", () => {
  const check = (options: object) => {
    const held = { ID: 'own', Namespace: 'default', PluginID: 'old', CurrentWriters: 1 };
    const [api, ebs] = nomadWith(options, { '/v1/volumes': [held] });
    const jobs = [{ namespace: 'default', id: 'mounter', role: 'node' }];
    return checkVolumesCanMove(api, ledgerOf({ plugin: { id: 'old' }, jobs }), ebs);
  };

  it.each([{}, { deregisterOnIdChange: false, node: { jobName: 'mounter' } }])('is refused with %j', (options) =>
    expect(check(options)).rejects.toThrow('own is in use under the plugin old'),
  );

  it('goes ahead if the old plugin stays', () =>
    expect(check({ deregisterOnIdChange: false })).resolves.toBeUndefined());
});
