import { agentPackage } from '../cloudwatch-agent/package.ts';
import type { HostKind } from '../programs/host-kinds.ts';
import type { Signer } from './releases.ts';
import type { Site } from './site.ts';

const PACKAGE =
  /^\/cloudwatch-agent\/(?:ubuntu|amazon_linux)\/a(?:md|rm)64\/([\d.b]+)\/amazon-cloudwatch-agent\.(deb|rpm)(\.sig)?$/;

/** The stand-in for the CloudWatch agent, laid out like AWS's bucket. Only a real host's Debian package can be installed. */
export const cloudWatchAgentSite =
  (hosts: HostKind, signer: Signer): Site =>
  async ({ path }) => {
    if (path === '/cloudwatch-agent/assets/amazon-cloudwatch-agent.gpg') return { body: signer.publicKey };
    const [, version, kind, isSignature] = PACKAGE.exec(path) ?? [];
    if (!version) return undefined;
    const isReal = kind === 'deb' && hosts !== 'simulated';
    const body = isReal ? await agentPackage(version) : Buffer.from(`A stand-in for the ${kind} of ${version}`);
    return { body: isSignature ? await signer.sign(body) : body };
  };
