import { X509Certificate } from 'node:crypto';
import type { Cluster } from '../model/cluster.ts';
import { certificatesIn } from '../model/fields/network.ts';
import type { ClusterRecord, NodeRecord } from '../model/records.ts';
import type { Listing } from '../model/release.ts';
import { firstExpiry } from '../plan/renewal.ts';
import type { Settings } from '../settings.ts';
import { softwareIn } from '../software/registry.ts';
import type { ReleaseNotes } from './contract.ts';

interface Facts {
  readonly record: ClusterRecord;
  readonly cluster: Cluster;
  readonly nodes: readonly NodeRecord[];
  readonly caCertificate: string;
  readonly listing: Listing;
}

const ENDED = [
  'Checking health, raising alarms, and repairing or replacing nodes, also spot instances that EC2 takes back.',
  'Scaling, patching and upgrading.',
  "Taking backups. The EBS snapshots stay and no longer expire. Drover's copies of the software's state are deleted.",
  'Renewing certificates and rotating secrets. Every token stays as it is, those that Drover used among them.',
  "Setting up new nodes, and telling the others of a new server. The instances' user-data waits for Drover, so it is no template.",
  'Keeping security groups, DNS records and target groups in step with the nodes.',
];

function expiries({ nodes, caCertificate }: Facts): ReleaseNotes['expiries'] {
  const certified = nodes.filter((node) => firstExpiry([node]) < Infinity);
  const first = certified.find((node) => firstExpiry([node]) === firstExpiry(certified));
  return [
    ...(first ? [{ what: `The first node certificate, on ${first.name}`, at: new Date(firstExpiry([first])) }] : []),
    ...certificatesIn(caCertificate).map((pem) => ({ what: 'The CA', at: new X509Certificate(pem).validToDate })),
  ].map(({ what, at }) => ({ what, at: at.toISOString() }));
}

function needs({ nodeRights, keyArn }: Settings, { listing: { uses } }: Facts): ReleaseNotes['needs'] {
  const { baseProfileArn, agentPolicyArn, boundaryArn, guardArn = '' } = nodeRights;
  const hasBaseRole = uses.includes(baseProfileArn);
  const all = [
    {
      arn: baseProfileArn,
      why: 'Nodes have this instance profile and its role, by which Systems Manager reaches them.',
    },
    { arn: agentPolicyArn, why: "The nodes' roles have this policy for the SSM agent." },
    { arn: boundaryArn, why: "This is the permissions boundary of the cluster's roles." },
    { arn: guardArn, why: "This policy keeps the cluster's roles away from other clusters." },
    { arn: keyArn, why: 'This key encrypts the volumes, and any log groups.' },
  ];
  return all.filter(({ arn }) => uses.includes(arn) || (arn === agentPolicyArn && hasBaseRole));
}

/** Says what the user takes on with the cluster. */
export function releaseNotes(settings: Settings, facts: Facts): ReleaseNotes {
  const { cluster, record } = facts;
  const ofHosts = (record.joins ?? []).map(
    (host) =>
      `It still depends on ${host}, which signed its certificates. Drover keeps the ports between them open, but tells ` +
      `it of no new server, token or guest there. Release ${host} too, or neither rotate nor delete it.`,
  );
  const ofSoftware = softwareIn(cluster.spec).flatMap(({ access }) => access.handover?.notes(cluster) ?? []);
  const ofTags = "Keep the drover: tags. The roles' rights rest on them, and so does any joining by tag.";
  return {
    ended: ENDED,
    expiries: expiries(facts),
    needs: needs(settings, facts),
    advice: [ofTags, ...ofSoftware, ...ofHosts],
  };
}
