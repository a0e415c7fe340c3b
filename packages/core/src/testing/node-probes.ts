import { mountUnitName } from '../model/systemd.ts';
import type { FakeAws } from './aws/fake-aws.ts';

const BLOCKS_IN_GIB = 2 ** 18;

/** What the check document would print. The units from a file run unless they have failed. */
export function answerProbe({ units, failed, files, mounts, used }, [kind, name]: string[]) {
  if (kind === 'reboot') return { output: files.has('/run/reboot-required') ? 'due' : '' };
  if (kind === 'api') return { output: '200 yes' };
  if (kind !== 'mount') {
    const state = failed.has(name) ? 'failed' : kind === 'service' || units.has(name) ? 'active' : 'inactive';
    return { output: `LoadState=loaded\nActiveState=${state}` };
  }
  if (name !== '/' && !mounts.has(name)) return { status: 1 };
  const blocks = (mounts.get(name)?.Size ?? 8) * BLOCKS_IN_GIB;
  const free = blocks - (used.get(name) ?? 0) * BLOCKS_IN_GIB;
  return { output: `rw ${blocks} ${free} ${free} 4096 1000 900` };
}

/** Restarts a unit, or mounts again what the node has had mounted. */
export function systemctl({ store }: FakeAws, { args }, node) {
  const unit = args.at(-1);
  node.failed.delete(unit);
  node.units.add(unit);
  for (const [path, id] of node.mountUnits) if (mountUnitName(path) === unit) node.mounts.set(path, store.get(id));
  return {};
}
