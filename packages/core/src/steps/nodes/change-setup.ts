import type { Cluster, Member } from '../../model/cluster.ts';
import { isEmpty, setupChangeOf, setupHashesOf, type SetupChange } from '../../plan/setup-change.ts';
import { softwareOn } from '../../software/registry.ts';
import { setupOf, type Setup, type SetupFile } from '../../user-data/setup.ts';
import { situationOf } from '../operation/situation.ts';
import { ownNodes } from '../operation/unwell.ts';
import { linkTo, managedNodes, membersAmong, type NodeContext } from './context.ts';
import { runScript, type Call } from './live-script.ts';

const SECONDS = { file: 60, units: 600, packages: 1800 };

const piecesOf = (file: SetupFile | undefined): string =>
  (file?.pieces ?? [])
    .map(({ content, encoding, nodeEnv }) => {
      const bytes = Buffer.from(content, encoding === 'text' ? 'utf8' : encoding);
      return `${nodeEnv ? 'fill' : 'copy'} ${bytes.toString('base64')}\n`;
    })
    .join('');

/** Without `wanted`, the file goes. The node knows what it has appended since its launch. */
function fileCall({ path, appends }: SetupFile, launched: Setup, wanted?: SetupFile): Call {
  const { permissions = '', owner = '' } = wanted?.pieces.at(-1) ?? {};
  const [what, seconds] = [`write ${path}`, SECONDS.file];
  if (appends) {
    const stdin = `${piecesOf(launched.files.get(path))}\n${piecesOf(wanted)}`;
    return { what, seconds, words: ['append', path, permissions, owner], stdin };
  }
  if (wanted) return { what, seconds, words: ['write', path, permissions, owner], stdin: piecesOf(wanted) };
  return { what: `remove ${path}`, words: ['remove', path], seconds: SECONDS.packages };
}

/** Lists the packages and units that the node's roles need, whether the file lists them or not. */
const neededByRoles = (cluster: Cluster, node: Member): string[] =>
  softwareOn(node.spec, cluster.spec).flatMap(({ node: setup }) => [
    ...setup.units(cluster, node),
    ...setup.install(cluster, node).flatMap((action) => {
      if (action.do === 'unit') return action.name;
      return action.do === 'packages' ? [...action.apt, ...action.dnf].flatMap((names) => names.split('|')) : [];
    }),
  ]);

/** What goes comes first. The rest is in the order of a first boot, where a file may be what sets up a package source. */
function callsFor(change: SetupChange, launched: Setup, needed: readonly string[]): Call[] {
  const { write, remove, install, enable, restart } = change;
  const each = (verb: string, kind: 'units' | 'packages', names: readonly string[], call = verb): Call[] =>
    names.length > 0
      ? [{ what: `${verb} ${names.join(', ')}`, words: [`${call}_${kind}`, ...names], seconds: SECONDS[kind] }]
      : [];
  const unneeded = (names: readonly string[]): string[] => names.filter((name) => !needed.includes(name));
  const writes = (late: boolean): Call[] =>
    write.filter(({ isLate }) => isLate === late).map((file) => fileCall(file, launched, file));
  const refresh = { what: 'refresh its package lists', words: ['install_packages'], seconds: SECONDS.packages };
  const reload = { what: 'reload systemd', words: ['reload_units'], seconds: SECONDS.units };
  return [
    ...each('stop', 'units', unneeded(change.stop)),
    ...each('remove', 'packages', unneeded(change.uninstall)),
    ...remove.map((file) => fileCall(file, launched)),
    ...writes(false),
    ...(install?.length === 0 ? [refresh] : each('install', 'packages', install ?? [])),
    ...writes(true),
    ...([...write, ...remove].some(({ path }) => path.includes('/systemd/')) ? [reload] : []),
    ...each('enable', 'units', enable),
    ...each('restart', 'units', restart),
    ...each('restart', 'units', change.restartRemaining, 'restart_remaining'),
  ];
}

/** Brings the files, packages and services of the round's live nodes to what a new node would get. */
export async function changeSetup(context: NodeContext): Promise<void> {
  const { inventory, operation, store } = context;
  const records = managedNodes(context, ownNodes(context)).filter(
    (node) => node.phase !== 'ready' && setupHashesOf(node).some((hash) => hash !== operation.specHash),
  );
  if (records.length === 0) return;
  const situation = await situationOf(context);
  const due = records.filter((record) => !isEmpty(setupChangeOf(situation, record)));
  if (due.length === 0) return;
  // This is written first, so that the earlier file undoes a change that has broken off.
  const begun = due.filter((node) => !setupHashesOf(node).includes(operation.specHash));
  await inventory.save({
    nodes: begun.map((node) => ({ ...node, setUpWith: [...setupHashesOf(node), operation.specHash] })),
  });
  const link = await linkTo(context);
  const specs = new Map([...situation.specs, ...(await store.specs([operation.specHash]))]);
  await runScript(link, {
    label: 'change setup',
    script: 'change-setup',
    code: 'SETUP_FAILED',
    tasks: membersAmong(link, due).map((node) => {
      const record = inventory.node(node.name);
      const launched = setupOf(specs.get(record.launchedWith ?? '')?.groups[node.group]);
      const change = setupChangeOf({ ...situation, specs }, record);
      return { node, calls: callsFor(change, launched, neededByRoles(link.data, node)) };
    }),
    onOutputs: (outputs) =>
      inventory.save({
        nodes: outputs.map(([name]) => ({ ...inventory.node(name), setUpWith: [operation.specHash] })),
      }),
  });
}
