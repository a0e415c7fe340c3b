import { refuse } from './agent.ts';
import type { Registered } from './nomad-scheduler.ts';

const TRACKED_VERSIONS = 6;

/** A version that differs only in its counts updates the allocations in place. */
function addVersion(entry: Registered, counts: Readonly<Record<string, number>>): object {
  const { scaled, version } = entry;
  entry.scaled = { [version]: {}, ...scaled, [version + 1]: counts };
  entry.version++;
  return { JobModifyIndex: entry.version + 1 };
}

export function scale(entry: Registered, body: string, deployment: string | undefined): object {
  const { Count, Target, JobModifyIndex } = JSON.parse(body) as {
    Count: number;
    Target: { Group: string };
    JobModifyIndex?: number;
  };
  if (!entry.job.TaskGroups.some(({ Name }) => Name === Target.Group)) refuse(400, 'task group does not exist in job');
  if (deployment === 'running') refuse(400, 'job scaling blocked due to active deployment');
  if (JobModifyIndex && JobModifyIndex !== entry.version + 1) refuse(500, 'conflicting job modify index');
  return addVersion(entry, { ...entry.scaled?.[entry.version], [Target.Group]: Count });
}

/** Reverts to a version from which only scaling has led to the present one. */
export function rescale(entry: Registered, body: string): object {
  const { version, scaled } = entry;
  const { JobVersion, EnforcePriorVersion = version } = JSON.parse(body) as {
    JobVersion: number;
    EnforcePriorVersion?: number;
  };
  if (JobVersion === version) refuse(400, "can't revert to current version");
  const counts = version - JobVersion < TRACKED_VERSIONS ? scaled?.[JobVersion] : undefined;
  if (EnforcePriorVersion !== version)
    refuse(500, `Current job has version ${version}; enforcing version ${EnforcePriorVersion}`);
  return addVersion(entry, counts ?? refuse(404, `job at version ${JobVersion} not found`));
}
