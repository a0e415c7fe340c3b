import { expect, test } from 'vitest';
import { clusterOf, member } from '../../software/kit/testing/cluster.ts';
import { openStore } from '../../state/open-store.ts';
import { deployWith } from '../../testing/deploy.ts';
import { safeguardsOf } from './safeguards.ts';

const PATH = '/etc/needrestart/conf.d/drover.conf';
const FILE = { groups: { server: { count: 1, roles: ['consul-server'] }, plain: {} } };

test('needrestart is told to leave the agents alone, and only them', async () => {
  const { nodes } = await deployWith(FILE);
  expect(nodes.named('shop-server-1').files.get(PATH)).toBe('$nrconf{override_rc}{qr(^consul\\.service$)} = 0;\n');
  expect(nodes.named('shop-plain-1').files.has(PATH)).toBe(false);
});

test('a node of an earlier Drover gets the safeguards once, with no plan and no restart', async () => {
  const { aws, nodes, plan, apply } = await deployWith(FILE);
  const store = openStore(aws, aws.services);
  const inventory = await store.inventory((await store.cluster('shop')).data.id);
  await inventory.save({ nodes: [{ ...inventory.node('shop-server-1'), safeguards: undefined }] });
  const start = nodes.log.length;
  expect((await plan(FILE)).changes).toEqual([]);
  await apply(FILE);
  await apply(FILE);
  expect(nodes.log.slice(start).filter((line) => / (file|unit) /.test(line))).toEqual([`shop-server-1 file ${PATH}`]);
});

test('a Nomad client on Arm gets dmidecode, unless the file gives its speed', () => {
  const installs = (architecture: string, name: string, config = {}) => {
    const cluster = clusterOf({ nomad: { config } });
    return safeguardsOf(cluster, { ...member(cluster, name), architecture }).flatMap(({ apt = [] }) => apt);
  };
  expect(installs('arm64', 'client-1')).toEqual(['dmidecode']);
  expect([installs('amd64', 'client-1'), installs('arm64', 'server-1')].flat()).toEqual([]);
  expect(installs('arm64', 'client-1', { client: { cpu_total_compute: 5000 } })).toEqual([]);
});

test('a Vault server gets the timer that rotates its audit log', () => {
  const cluster = clusterOf({ groups: { vault: { count: 1, roles: ['vault-server'] } } });
  const started = safeguardsOf(cluster, member(cluster, 'vault-1')).filter((action) => action.do === 'unit');
  expect(started).toEqual([{ do: 'unit', name: 'drover-audit-log.timer', state: 'started' }]);
});
