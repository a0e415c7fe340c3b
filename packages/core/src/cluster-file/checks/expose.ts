import type { Problem } from '../../errors.ts';
import { exposuresOf, type Exposure } from '../../model/exposures.ts';
import { problem, repeats, under, type Findings } from '../../model/findings.ts';
import { fieldName } from '../../model/paths.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { SOFTWARE } from '../../software/registry.ts';

/** AWS does not raise this limit. */
const LISTENERS_PER_BALANCER = 50;

function* checkEntry(exposure: Exposure, all: readonly Exposure[]): Findings {
  const { name, scheme, cidrs, hostname, hostedZone, healthPath, healthProtocol } = exposure;
  if (SOFTWARE.some((software) => software.name === name)) {
    yield problem([], `has the name under which \`status\` lists ${name} itself`, 'Choose another name.');
  }
  if (scheme === 'public' && !cidrs) {
    yield problem([], 'is public, but names nobody who may connect', 'Add `cidrs`: [0.0.0.0/0] admits everyone.');
  }
  if (hostedZone && !hostname) yield problem(['hostedZone'], 'has no `hostname` to hold', 'Add one, or remove this.');
  if (healthProtocol && !healthPath) {
    yield problem(['healthProtocol'], 'has no `healthPath` to ask for', 'Add one, or remove this for a TCP check.');
  }
  const first = all.find((other) => other.hostname === hostname);
  if (hostname && first && (first.scheme !== scheme || first.hostedZone !== hostedZone)) {
    const message = `is also that of ${fieldName(first.path)}, which has another \`scheme\` or \`hostedZone\``;
    yield problem(['hostname'], message, 'Give both the same, or choose another name.');
  }
  if (all.filter((other) => other.scheme === scheme).indexOf(exposure) === LISTENERS_PER_BALANCER) {
    const message = `is one too many: the ${scheme} load balancer takes ${LISTENERS_PER_BALANCER} ports`;
    yield problem([], message, 'Expose one proxy that routes by host name.');
  }
}

export function checkExpose(spec: ClusterSpec): Problem[] {
  const all = exposuresOf(spec);
  return [
    ...all.flatMap((exposure) => under(exposure.path, checkEntry(exposure, all))),
    ...repeats(
      all.map(({ name, path }) => ({ value: name, path })),
      'Give each exposed port a name of its own.',
    ),
    ...repeats(
      all.map(({ port, path }) => ({ value: String(port), path: [...path, 'port'] })),
      'Expose each port once. `targetPort` can lead another port to the same one on the nodes.',
    ),
  ];
}
