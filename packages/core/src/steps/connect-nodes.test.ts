import { expect, test } from 'vitest';
import { deploy, deployWith } from '../testing/deploy.ts';
import { consulCluster } from '../testing/files.ts';

test('a node keeps its Elastic IP through a replacement', async () => {
  const { aws, succeed, status } = await deployWith({ groups: { edge: { count: 1, elasticIp: true } } });
  await succeed('POST /v1/clusters/shop/nodes/shop-edge-1/replace?allowReplace=true');
  const [{ instanceId, publicIp }] = (await status()).nodes;
  expect(aws.store.of('eipalloc')).toMatchObject([{ InstanceId: instanceId, PublicIp: publicIp }]);
  expect(aws.inputsOf('AllocateAddress')).toEqual([]);
});

test('the load balancer gets the servers and no client', async () => {
  const { aws, nodes } = await deployWith(consulCluster({ count: 1 }, {}, { loadBalancer: 'public' }));
  expect(aws.store.of('tg')).toMatchObject([{ targets: [{ Id: nodes.named('shop-server-1').instanceId }] }]);
});

test('a cluster without agents becomes ready with no command', async () => {
  const { aws, apply, status } = deploy();
  await apply({ groups: { box: { count: 1, ssm: false } } });
  expect([(await status()).state, aws.inputsOf('SendCommand')]).toEqual(['ready', []]);
});
