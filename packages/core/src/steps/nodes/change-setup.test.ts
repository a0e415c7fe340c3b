import { expect, test } from 'vitest';
import { deployWith } from '../../testing/deploy.ts';
import { consulCluster, database } from '../../testing/files.ts';
import { failure } from '../../testing/node-actions.ts';

const withSetup = (cloudInit: object, group = {}) => database({}, { cloudInit, ...group });
const conf = (content: string, more = {}) => ({ configFiles: { '/etc/db.conf': { content, ...more } } });
const callsIn = (log: string[]) => log.flatMap((line) => /change-setup (.*)/.exec(line)?.[1] ?? []);
const nodeLines = ({ changes }) => changes.flatMap(({ kind, action }) => (kind === 'node' ? action : []));

test('a change comes in the order of a first boot, after what goes', async () => {
  const { apply, nodes, aws } = await deployWith(
    withSetup({ packages: ['old=1', 'kept'], services: ['old'], configFiles: { '/data/old': '' }, runcmd: ['once'] }),
  );
  const configFiles = { '/data/late': { content: '', restart: ['db'] }, '/etc/systemd/system/new.service': '' };
  await apply(withSetup({ packages: ['kept', 'new'], services: ['new'], configFiles, runcmd: ['once'] }));
  expect(callsIn(nodes.log)).toEqual([
    'stop_units old.service',
    'remove_packages old',
    'remove /data/old',
    'write /etc/systemd/system/new.service 0644 root:root',
    'install_packages new',
    'write /data/late 0644 root:root',
    'reload_units',
    'enable_units new.service',
    'restart_units db.service new.service',
  ]);
  expect(aws.store.of('i')).toHaveLength(1);
});

test('a failure names what could not be done, and the earlier file undoes it', async () => {
  const { tryApply, apply, nodes } = await deployWith(withSetup(conf('good'), { count: 2 }));
  const mend = nodes.on(/restart_units/, failure('COMMAND_FAILED', 'It ended with status 1.', 'bad line 1'));
  expect((await tryApply(withSetup(conf('bad', { restart: ['db'] }), { count: 2 }))).failure).toMatchObject({
    code: 'SETUP_FAILED',
    message: 'shop-db-1 could not restart db.service.',
    log: 'bad line 1',
  });
  mend();
  nodes.log.length = 0;
  await apply(withSetup(conf('good'), { count: 2 }));
  expect(callsIn(nodes.log)).toEqual(['write /etc/db.conf 0644 root:root', 'restart_remaining_units db.service']);
});

test('a role keeps a unit that the file no longer lists', async () => {
  const { apply, nodes } = await deployWith(consulCluster({}, { cloudInit: { services: ['consul', 'mine'] } }));
  await apply(consulCluster());
  expect(callsIn(nodes.log)).toEqual(['stop_units mine.service']);
});

test.each([
  ['only names a unit', conf('a', { restart: ['db'] }), {}, []],
  ['moves a file to another field', { writeFiles: [{ path: '/etc/db.conf', content: 'a' }] }, {}, []],
  ['restarts a unit', conf('b', { restart: ['db'] }), {}, ['restart']],
  ['appends to what was written over', { writeFiles: [{ path: '/etc/db.conf', append: true }] }, {}, ['replace']],
  ['has no agent to carry it out', conf('b'), { ssm: false, volumes: {} }, ['replace']],
])('the plan of an edit that %s', async (_name, cloudInit, group, expected) => {
  const { plan } = await deployWith(withSetup(conf('a'), group));
  expect(nodeLines(await plan(withSetup(cloudInit, group)))).toEqual(expected);
});

test('healthCheck is tried again until it passes, and stops the rounds if it does not', async () => {
  const file = (content: string) =>
    withSetup(conf(content), { count: 2, healthCheck: ['ping'], healthCheckTimeout: 60 });
  const { apply, tryApply, nodes } = await deployWith(file('a'));
  let failures = 2;
  nodes.on(/exec ping/, () => ({ status: Number(failures-- > 0), output: 'no answer' }));
  await apply(file('b'));
  [failures, nodes.log.length] = [Infinity, 0];
  expect((await tryApply(file('c'))).failure).toMatchObject({ code: 'HEALTH_CHECK_FAILED', node: 'shop-db-1' });
  expect(nodes.log.filter((line) => line.startsWith('shop-db-2'))).toEqual([]);
});
