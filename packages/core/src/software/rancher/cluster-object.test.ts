import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { rancher } from './rancher.ts';
import { fileWith, World } from './testing/world.ts';

const demo = (fields) => fileWith({ clusters: { demo: fields } });
const rkeConfig = (world) => world.server.clusters.get('demo').spec.rkeConfig;
const manifest = (world) => parseAllDocuments(rkeConfig(world).additionalManifest).map((one) => one.toJS());
const tagIn = (world) => JSON.parse(manifest(world)[0].spec.valuesContent).image.tag;

async function running(file) {
  const world = new World();
  await world.apply(file);
  return world;
}

test.each([
  ['v1.36.3+rke2r1', 'v1.36.1'],
  ['v1.35.6+rke2r1', 'v1.35.2'],
  ['v1.34.9+rke2r1', 'v1.34.3'],
])('Kubernetes %s gets the published cloud controller %s', async (kubernetesVersion, tag) => {
  expect(tagIn(await running(demo({ awsCloudProvider: true, kubernetesVersion })))).toBe(tag);
});

test('an install of an AWS chart that was interrupted is tried again', async () => {
  const charts = manifest(await running(demo({ awsCloudProvider: true, ebsCsi: true })));
  expect(charts.map(({ spec }) => spec.failurePolicy)).toEqual(['reinstall', 'reinstall']);
});

test('the S3 settings of etcd go where Rancher reads them, and leave with the file', async () => {
  const config = { 'etcd-s3': true, 'etcd-s3-bucket': 'b', 'etcd-s3-folder': 'f', 'etcd-s3-retention': 7 };
  const world = await running(demo({ config }));
  expect(rkeConfig(world).etcd.s3).toEqual({ bucket: 'b', folder: 'f', retention: 7 });
  expect(rkeConfig(world).machineGlobalConfig).toEqual({ cni: 'canal' });
  await world.apply(demo({ config: { ...config, 'etcd-s3': false } }));
  expect(rkeConfig(world).etcd.s3).toBeUndefined();
});

test('a key that Rancher would drop is refused, and is not sent', async () => {
  const world = await running(demo({}));
  await expect(world.apply(demo({ config: { 'max-pods': 50 } }))).rejects.toThrow(/would drop .*max-pods/);
  expect(rkeConfig(world).machineGlobalConfig).toEqual({ cni: 'canal' });
});

test('an update keeps what was added in Rancher, and takes out what has left the file', async () => {
  const chartValues = { 'rke2-coredns': { replicaCount: 3 }, 'rke2-canal': { a: 1 } };
  const world = await running(demo({ ebsCsi: true, config: { debug: true }, chartValues }));
  rkeConfig(world).machineGlobalConfig['tls-san'] = ['k8s.example.com'];
  rkeConfig(world).chartValues['rke2-coredns'].nodelocal = { enabled: true };
  rkeConfig(world).additionalManifest += '---\nkind: Namespace\nmetadata:\n  name: theirs';
  await world.apply(demo({ ebsCsi: true }));
  expect(rkeConfig(world).machineGlobalConfig).toEqual({ cni: 'canal', 'tls-san': ['k8s.example.com'] });
  expect(rkeConfig(world).chartValues).toEqual({ 'rke2-coredns': { nodelocal: { enabled: true } } });
  expect(manifest(world).map(({ metadata }) => metadata.name)).toEqual(['aws-ebs-csi-driver', 'theirs']);
});

test('a renewal mends the cluster that release 0.1.0 wrote, once, and keeps what was added since', async () => {
  const file = demo({ awsCloudProvider: true, config: { debug: true } });
  const world = await running(file);
  delete world.server.clusters.get('demo').metadata.annotations['drover.io/fields'];
  rkeConfig(world).additionalManifest = rkeConfig(world).additionalManifest.replace(/v1\.36\.\d/, 'v1.36.0');
  rkeConfig(world).machineGlobalConfig.profile = 'cis';
  await rancher.rotation.renew(world.session(file));
  await rancher.rotation.renew(world.session(file));
  expect([tagIn(world), rkeConfig(world).machineGlobalConfig.profile]).toEqual(['v1.36.1', 'cis']);
  expect(world.sent.filter(({ method, url }) => method === 'PUT' && url.includes('/clusters/demo'))).toHaveLength(1);
});
