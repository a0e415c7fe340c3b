import { liveInstances } from '@drover/sandbox/gateway/ec2/model';
import assert from 'node:assert/strict';
import { NAME } from './invariants.ts';
import type { Drover } from './rig/drover.ts';
import { sleep } from './rig/time.ts';
import type { Operation } from './stages.ts';

const ROUTE = 'POST /v1/credentials/{name}/release';
const path = { name: NAME };

/** A release as the CLI makes it. However it goes, the user has the secrets before Drover drops them. */
export function releaseOf({ request, ec2, keys, network, parameters, table, bucket, check }: Drover): Operation {
  let [before, secrets, written] = [undefined, undefined, undefined];
  const account = () => ({
    instances: liveInstances(ec2).map(({ id }) => id),
    volumes: [...ec2.volumes.values()].filter(({ root }) => !root).map(({ id }) => id),
    snapshots: [...ec2.snapshots.keys()],
    groups: network.store.of('sg').flatMap(({ id, Tags }) => (Tags?.length ? id : [])),
    keys: keys.usable(),
    aliases: [...keys.aliases.keys()],
  });
  return {
    async prepare() {
      before ??= account();
      secrets ??= (await request('GET /v1/credentials/{name}', { path })).body;
    },
    async send() {
      const started = await request(ROUTE, { path });
      if (started.status !== 202) return started;
      const ask = () => request(`${ROUTE}/files`, { path, query: { operation: started.body.id } });
      let reply;
      while ((reply = await ask()).body.stage === 'listing') await sleep(1000);
      if (reply.status !== 200) return reply;
      if (reply.body.stage === 'over') return started;
      written = reply.body;
      return request(ROUTE, { path, query: { receipt: written.receipt } });
    },
    async verify() {
      await sleep(3_600_000);
      await check();
      assert.deepEqual(account(), before, 'The released resources have changed');
      assert.deepEqual(written?.credentials, secrets, 'The user does not have the credentials');
      const missing = Object.values(before)
        .flat()
        .filter((id) => !written.files['terraform/imports.tf'].includes(`"${id}"`));
      assert.deepEqual(missing, [], `No import for ${missing}`);
      const left = [
        ...parameters.values.keys(),
        ...table.keys().filter((key) => /^(clusters |backups |kept |inventory#|software#)/.test(key)),
        ...[...bucket.objects.keys()].filter((key) => /^(clusters|backups)\//.test(key)),
      ];
      assert.deepEqual(left, [], `Drover still has ${left}`);
    },
  };
}
