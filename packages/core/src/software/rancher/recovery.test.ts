import { expect, test } from 'vitest';
import { recoverK3s } from './recovery.ts';
import { fileWith, SERVER, World } from './testing/world.ts';

test('the last server is reset, and then restored from its own snapshot, so that those that join get all its data', async () => {
  const world = new World();
  const file = fileWith({}, { server: { ...SERVER, count: 3 } });
  await world.apply(file);
  world.sent = [];
  const session = world.session(file);
  const [survivor, ...others] = session.members.filter(({ group }) => group === 'server');
  const absent = others.map((node) => ({ ...node, standing: 'dead' }));
  await recoverK3s({ ...session, members: [{ ...survivor, adopted: true, standing: 'new' }, ...absent], absent });

  const path = '/var/lib/drover/snapshots/rancher/drover-shop-server-1-1';
  const commands = world.sent.flatMap(({ argv }) => (/^(server|etcd-snapshot|-d)$/.test(argv?.[1]) ? [argv] : []));
  expect(commands.map((argv) => argv.slice(1, 4).join(' '))).toEqual([
    '-d /var/lib/rancher/k3s/server/db/etcd',
    'server --cluster-reset',
    'etcd-snapshot save --name=drover',
    `server --cluster-reset --cluster-reset-restore-path=${path}`,
  ]);
  expect(world.sent.at(-1)).toMatchObject({ do: 'remove', path });
});
