import { DroverError, TransientError, type Problem } from '../../errors.ts';
import type { Architecture, Pins, ReleasePin } from '../../model/pins.ts';
import type { ClusterSpec, GroupSpec } from '../../model/spec.ts';
import type { Settings } from '../../settings.ts';
import { SOFTWARE, softwareIn } from '../../software/registry.ts';
import { pinPackages } from './packages.ts';
import { pinRelease, pinUnsigned } from './releases.ts';

/** Finds a program's release on its own download site, or else on the stack's mirror. */
export function findRelease(
  settings: Settings,
  program: string,
  version: string,
  architectures: readonly Architecture[],
): Promise<ReleasePin> {
  const { site, packages } = SOFTWARE.find(({ name }) => name === program)?.release ?? {};
  if (packages) return pinPackages(settings, packages, version, architectures);
  if (!site) return pinRelease(settings.releases, program, version, architectures);
  return pinUnsigned((architecture) => site.locate(version, architecture, settings.mirrors), version, architectures);
}

export function architecturesOf(
  spec: ClusterSpec,
  placements: Pins['placements'],
  test: (group: GroupSpec) => boolean,
): Architecture[] {
  const groups = Object.entries(spec.groups).filter(([, group]) => test(group));
  return [...new Set(groups.flatMap(([name]) => placements[name]?.image.architecture ?? []))];
}

/** Looks for each release that an apply would have to pin. A site that does not answer is left for the apply to try. */
export async function checkReleases(
  settings: Settings,
  spec: ClusterSpec,
  { placements, releases }: Pick<Pins, 'placements' | 'releases'>,
  versions: Readonly<Record<string, string>>,
): Promise<{ problems: Problem[]; notes: string[] }> {
  const [problems, notes]: [Problem[], string[]] = [[], []];
  // Verifying a package means downloading it whole, and its version is the stack's choice, not the file's.
  const listed = softwareIn(spec).filter(({ release }) => !release?.packages);
  const checks = listed.map(async (software) => {
    const { name } = software;
    const [version, pinned] = [versions[name], releases[name]];
    const used = architecturesOf(spec, placements, (group) => software.runsOn(group, spec));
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
