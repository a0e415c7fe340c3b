import type { Action } from '@drover/core/model';
import type { Mirror } from '../../../mirror/mirror.ts';
import type { Rig, TestNode } from '../rig.ts';

export interface Fixture {
  readonly mirror: Mirror;
  readonly rig: Rig;
  /** On Nitro. Both hosts have the bare image. */
  readonly node: TestNode;
  /** Where there is only one host, this is `node` again. */
  readonly xen: TestNode;
}

/**
 * Declares tests. With `real` they also check what simulated hosts lack: modes, processes, locks. With `isPair` they
 * also check what takes two hosts.
 */
export type Contract = (real: boolean, fixture: () => Fixture, isPair: boolean) => void;

export const AWKWARD = `it's "$(touch /x)" \`y\` \\n %s {{ tasks }} é 世界\r\n\ttwo lines\n\n`;

export const file = (path: string, content: string): Action => ({ do: 'file', path, content, mode: '0644' });
export const exec = (...argv: string[]) => ({ do: 'exec', argv, seconds: 120 }) as const;
export const shell = async (node: TestNode, text: string) => (await node.run(exec('sh', '-c', text)))[0];
