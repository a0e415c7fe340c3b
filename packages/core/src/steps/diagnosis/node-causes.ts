import type { ActionResult } from '../../model/actions.ts';
import type { Fault } from '../../model/health.ts';
import { hintIn } from '../../model/log-hints.ts';
import { linesThatMatter } from '../../model/log-lines.ts';
import type { Cause } from '../../model/diagnosis.ts';

export interface UnitProbe {
  readonly name: string;
  /** Of `systemctl is-active`. */
  readonly state: ActionResult;
  readonly log: string;
  /** One of the file's `services` may have done its work and ended. */
  readonly mayEnd: boolean;
}

export interface Probes {
  readonly userDataFailure: ActionResult;
  /** Whether user-data has run to its end. It repeats what cloud-init has failed at, so that is no fault then. */
  readonly booted: boolean;
  readonly cloudInit: ActionResult;
  /** Of `df --output=pcent,target`. */
  readonly disks: ActionResult;
  readonly units: readonly UnitProbe[];
  /** What the scheduled check finds on the node. It sees more than these probes, but only on a node that has been ready. */
  readonly faults: readonly Fault[];
}

const NO_SUCH_COMMAND = 127;
const UNIT_HINT = 'Fix what its log shows and apply, or use `drover replace`.';

/** The hint follows from the log, if that shows a known cause. */
function causeWith(cause: string, whole: string, usualHint: string): Cause {
  const log = linesThatMatter(whole);
  return { cause, hint: hintIn(log) ?? usualHint, log };
}

function bootCauses({ userDataFailure, booted, cloudInit }: Probes): Cause[] {
  const hint = "Fix the group's cloudInit, and apply.";
  if (userDataFailure.status === 0) {
    const [what, ...log] = userDataFailure.output.split('\n');
    return [causeWith(`User-data failed at: ${what}`, log.join('\n'), hint)];
  }
  const errors = /^errors:\n((?:\s.*\n)*)/m.exec(cloudInit.output)?.[1] ?? '';
  const hasFailed = !booted && /^status: error/m.test(cloudInit.output);
  return hasFailed ? [causeWith('cloud-init ended with an error.', errors, hint)] : [];
}

function unitCauses({ name, state: { status, output }, log, mayEnd }: UnitProbe, bootFailed: boolean): Cause[] {
  const state = output.trim();
  if (status === 0 || status === NO_SUCH_COMMAND) return [];
  // After a failed boot, a unit is inactive because nothing has started it.
  if (state === 'inactive' && (mayEnd || bootFailed)) return [];
  const cause = state === 'activating' ? `${name} keeps restarting, or is slow to start.` : `${name} is ${state}.`;
  return [causeWith(cause, log, UNIT_HINT)];
}

function causeOfFault({ kind, reason, remedies }: Fault, units: readonly UnitProbe[]): Cause {
  const cause = `${reason.replace(/^its /, 'Its ')}.`;
  if (kind === 'full') return { cause, hint: 'Free some space, or make that edit.' };
  const unit = kind === 'unit' && units.find(({ name }) => name === remedies?.[0]?.unit);
  if (unit) return causeWith(cause, unit.log, UNIT_HINT);
  return { cause, hint: 'The next check repairs it within 5 minutes, or else `drover status` says why not.' };
}

/** Lists a node's faults in the order of a boot, as the earlier ones tend to cause the later. */
export function causesOn(probes: Probes): Cause[] {
  const { faults, units } = probes;
  const full = [...probes.disks.output.matchAll(/^ *(?:9[89]|100)% +(.+)$/gm)].map(([, path]) => ({
    cause: `The disk at ${path} is full.`,
    hint: 'Free some space, or raise its size and apply.',
  }));
  const isOfDisk = ({ kind }: Fault): boolean => kind === 'full' || kind === 'mount';
  const boot = bootCauses(probes);
  const unchecked = units.filter(
    ({ name }) => !faults.some((one) => one.kind === 'unit' && one.remedies?.[0]?.unit === name),
  );
  return [
    ...(faults.some(({ kind }) => kind === 'full') ? [] : full),
    ...faults.filter(isOfDisk).map((fault) => causeOfFault(fault, units)),
    ...boot,
    ...faults.filter((fault) => !isOfDisk(fault)).map((fault) => causeOfFault(fault, units)),
    ...unchecked.flatMap((unit) => unitCauses(unit, boot.length > 0)),
  ];
}
