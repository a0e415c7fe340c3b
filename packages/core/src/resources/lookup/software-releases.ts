import { DroverError, TransientError, type Problem } from '../../errors.ts';
import type { Architecture, Pins, ReleasePin } from '../../model/pins.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import type { Settings } from '../../settings.ts';
import type { Software } from '../../software/kit/software.ts';
import { SOFTWARE, softwareIn } from '../../software/registry.ts';
import { pinRelease, pinUnsigned } from './releases.ts';

/** Finds a program's release on its own download site, or else on the stack's mirror. */
export function findRelease(
  settings: Settings,
  program: string,
  version: string,
  architectures: readonly Architecture[],
): Promise<ReleasePin> {
  const site = SOFTWARE.find(({ name }) => name === program)?.release?.site;
  if (!site) return pinRelease(settings.releases, program, version, architectures);
  return pinUnsigned((architecture) => site.locate(version, architecture, settings.mirrors), version, architectures);
}

export const architecturesOf = (
  software: Software,
  spec: ClusterSpec,
  placements: Pins['placements'],
): Architecture[] => [
  ...new Set(
    Object.entries(spec.groups)
      .filter(([, group]) => software.runsOn(group, spec))
      .flatMap(([name]) => placements[name]?.image.architecture ?? []),
  ),
];

/** Looks for each release that an apply would have to pin. A site that does not answer is left for the apply to try. */
export async function checkReleases(
  settings: Settings,
  spec: ClusterSpec,
  { placements, releases }: Pick<Pins, 'placements' | 'releases'>,
  versions: Readonly<Record<string, string>>,
): Promise<{ problems: Problem[]; notes: string[] }> {
  const [problems, notes]: [Problem[], string[]] = [[], []];
  const checks = softwareIn(spec).map(async (software) => {
    const { name } = software;
    const [version, pinned, used] = [versions[name], releases[name], architecturesOf(software, spec, placements)];
    if (!version || (pinned?.version === version && used.every((one) => pinned.archives[one]))) return;
    try {
      await findRelease(settings, name, version, used);
    } catch (error) {
      if (error instanceof TransientError)
        notes.push(`Whether ${name} ${version} exists is unknown: ${error.message}.`);
      else if (!(error instanceof DroverError)) throw error;
      else if (error.failure.code !== 'RELEASE_NOT_FOUND') notes.push(error.message);
      else problems.push({ path: [name, 'version'], message: error.message, hint: error.failure.hint });
    }
  });
  await Promise.all(checks);
  return { problems, notes };
}
