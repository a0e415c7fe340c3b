import type { Aws } from '../../aws/services.ts';
import { exposuresOf, type Exposure } from '../../model/exposures.ts';
import type { GroupPlacement } from '../../model/pins.ts';
import { TAG, tagValue } from '../../tags.ts';
import { forEach } from '../eventual-consistency.ts';
import { zoneProblem } from '../route53/users-zone.ts';
import { ifVisible } from './account.ts';
import { checkAllowTag, listed, type Lookup, type Path } from './lookup.ts';

export type ExposureAws = Aws<'acm' | 'elb' | 'route53'>;

/** A wildcard stands for one label. */
const covers = (name: string, hostname: string): boolean =>
  [hostname, hostname.replace(/^[^.]+/, '*')].includes(name.toLowerCase());

async function checkCertificate({ acm }: ExposureAws, lookup: Lookup, exposure: Exposure): Promise<void> {
  const { certificate: CertificateArn, hostname } = exposure;
  if (!CertificateArn) return;
  const path = [...exposure.path, 'certificate'];
  const found = (await ifVisible(acm.DescribeCertificate({ CertificateArn })))?.Certificate;
  if (!found) {
    const hint = 'Request or import one in the region of the stack, and give its ARN.';
    return lookup.refuse(path, `ACM has no such certificate in ${lookup.settings.region}`, hint);
  }
  const { Tags } = await acm.ListTagsForCertificate({ CertificateArn });
  checkAllowTag(lookup, path, CertificateArn, tagValue(Tags, TAG.allow));
  if (found.Status !== 'ISSUED')
    lookup.refuse(path, `the certificate is ${found.Status}, not ISSUED`, 'Validate or renew it, or give another.');
  const names = found.SubjectAlternativeNames ?? [];
  if (hostname && !names.some((name) => covers(name, hostname))) {
    lookup.refuse(
      path,
      `the certificate is for ${listed(names)}, and not for ${hostname}`,
      'Give one that has that name.',
    );
  }
}

async function checkZone(aws: ExposureAws, lookup: Lookup, { hostedZone, hostname, path }: Exposure): Promise<void> {
  if (!hostedZone || !hostname) return;
  const problem = await zoneProblem(aws, lookup.spec.name, { zoneId: hostedZone, name: hostname, isAlias: true });
  if (problem) lookup.refuse([...path, 'hostedZone'], problem.message, problem.hint);
}

async function checkTargetGroup(
  { elb }: ExposureAws,
  lookup: Lookup,
  { path, arn, placement }: { path: Path; arn: string; placement?: GroupPlacement },
): Promise<void> {
  const found = (await ifVisible(elb.DescribeTargetGroups({ TargetGroupArns: [arn] })))?.TargetGroups?.[0];
  if (!found) return lookup.refuse(path, `${lookup.settings.region} has no such target group`, 'Check the ARN.');
  const { TagDescriptions } = await elb.DescribeTags({ ResourceArns: [arn] });
  checkAllowTag(lookup, path, arn, tagValue(TagDescriptions?.[0]?.Tags, TAG.allow));
  if (found.TargetType !== 'instance') {
    const message = `the target group takes targets of the type ${found.TargetType}`;
    return lookup.refuse(path, message, 'Give one whose target type is instance.');
  }
  if (!placement) return;
  const tags = (await lookup.account.vpcs()).find(({ VpcId }) => VpcId === found.VpcId)?.Tags;
  if (placement.created ? tagValue(tags, TAG.cluster) === lookup.spec.name : placement.vpcId === found.VpcId) return;
  const message = `the target group is in ${found.VpcId}, and the group's nodes are not`;
  lookup.refuse(path, message, "Give a target group of the nodes' VPC.");
}

/** Checks what `expose` and `targetGroups` refer to. Only a plan does, so that an expired certificate stops no repair. */
export async function checkExposure(
  aws: ExposureAws,
  lookup: Lookup,
  placements: Readonly<Record<string, GroupPlacement | undefined>>,
): Promise<void> {
  const exposures = exposuresOf(lookup.spec);
  const targetGroups = Object.entries(lookup.spec.groups).flatMap(([name, group]) =>
    group.targetGroups.map((arn, index) => ({
      arn,
      path: ['groups', name, 'targetGroups', index],
      placement: placements[name],
    })),
  );
  await Promise.all([
    forEach(exposures, (exposure) => checkCertificate(aws, lookup, exposure)),
    forEach(exposures, (exposure) => checkZone(aws, lookup, exposure)),
    forEach(targetGroups, (wanted) => checkTargetGroup(aws, lookup, wanted)),
  ]);
}
