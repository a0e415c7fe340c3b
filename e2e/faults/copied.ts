import { createReplyKey, loadReplyKey, unseal } from '@drover/core/crypto';
import { keyAt } from '@drover/core/testing';
import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import type { dataOf } from './data.ts';
import { NAME, type Judge } from './invariants.ts';
import type { Kind } from './kinds.ts';
import type { Drover } from './rig/drover.ts';
import { sleep } from './rig/time.ts';
import type { Operation } from './stages.ts';

const path = { name: NAME };
const { privateKey, certificate } = loadReplyKey(await createReplyKey());
const copyTo = { bucket: 'far', region: 'us-west-2', recipient: { parameter: '/shop/copies' } };

export const COPIED: Kind = {
  name: 'copies',
  stages: ['create', 'backup', 'copy', 'restore-copy', 'purge'],
  spared: ['create', 'backup', 'purge'],
  backedUp: ['consul', 'shop-server-1/data'],
  replaced: 'server-1',
  seeds: 1,
  stride: 2,
  furnish({ bucket, parameters }) {
    bucket.bucketTags.set(copyTo.bucket, [{ Key: 'drover:allow', Value: NAME }]);
    parameters.values.set('/shop/copies', new X509Certificate(Buffer.from(certificate, 'base64')).toString());
  },
  file: () => ({
    backups: { copyTo },
    groups: {
      server: { count: 1, roles: ['consul-server'], volumes: { data: { size: 1, mount: '/data', backup: true } } },
    },
  }),
};

/** The rig has one stack, so the copy is restored there once the cluster and all its backups are gone. */
export function copyOperations(
  drover: Drover,
  judge: Judge,
  data: ReturnType<typeof dataOf>,
): Record<string, Operation> {
  const { request, executions, bucket, ec2 } = drover;
  const copied = (name: string) =>
    [...bucket.objects].findLast(([key]) => key.startsWith('drover-copies/') && key.endsWith(`/${name}.cms`))![1];
  const seen = new Set<string>();
  return {
    copy: {
      async send() {
        for (let tries = 0; tries < 8; tries++) {
          await drover.check().catch(() => undefined);
          const [id, execution] = [...executions].at(-1)!;
          if (execution.stateMachine === 'copy' && !seen.has(id)) return (seen.add(id), { status: 202, body: { id } });
          await sleep(300_000);
        }
        return { status: 500, body: { code: 'NO_COPY', title: 'Eight checks have started no copy.' } };
      },
      async verify() {
        const [{ snapshots }] = (await request('GET /v1/clusters/{name}/backups', { path })).body.backups;
        const copies = [...ec2.snapshots.values()].filter(({ dataOf, state }) => dataOf && state === 'completed');
        assert.deepEqual(
          copies.map(({ dataOf }) => dataOf).sort(),
          snapshots.map(({ snapshotId }) => snapshotId).sort(),
        );
      },
    },
    'restore-copy': {
      async prepare() {
        await data.write('later');
        judge.forgetVolumes();
        const { body } = await request('DELETE /v1/clusters/{name}', { path, query: { deleteVolumes: 'true' } });
        await executions.get(body.id).ended;
      },
      async send() {
        const body = JSON.parse(unseal(copied('index'), privateKey).toString());
        const imported = await request('PUT /v1/clusters/{name}/import', { path, body });
        if (imported.status !== 200) return imported;
        for (const { name, url } of imported.body.uploads) bucket.objects.set(keyAt(url), copied(name));
        return request('POST /v1/clusters/{name}/restore', {
          path,
          query: { copy: 'true', allowReplace: 'true' },
          body,
        });
      },
      async verify() {
        await data.expect('backed up');
        for (const { volumeId } of (await request('GET /v1/clusters/{name}', { path })).body.volumes)
          assert.ok(ec2.snapshots.get(ec2.volumes.get(volumeId).snapshotId)?.dataOf, `${volumeId} is from no copy`);
      },
    },
  };
}
