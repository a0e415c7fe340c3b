import { AwsError, tolerate } from '../../aws/errors.ts';
import { globalRegion } from '../../aws/services.ts';
import type { Problem } from '../../errors.ts';
import { withCommas } from '../../model/limits.ts';
import { atBound, autoscales } from '../../model/spec.ts';
import type { CostAws } from './deadline.ts';
import { USAGE_CHECKS, type Demand, type UsageCheck } from './demands.ts';
import { sum } from './footprint.ts';
import type { Quota } from './quota-codes.ts';

export interface QuotaCheck {
  readonly problems: Problem[];
  /** What could not be checked. */
  readonly notes: string[];
}

/** Service Quotas has an account's own value for only some quotas. */
async function limitOf(aws: CostAws, { service, code, scale = 1 }: Quota): Promise<number | undefined> {
  const calls = service === 'iam' ? aws.globalQuotas : aws.quotas;
  const query = { ServiceCode: service, QuotaCode: code };
  const { Quota: found } =
    (await tolerate(calls.GetServiceQuota(query), 'not-found')) ?? (await calls.GetAWSDefaultServiceQuota(query));
  return found?.Value === undefined ? undefined : found.Value * scale;
}

const neededFor = ({ asked }: Demand): number => sum(asked.map(({ count }) => count));

function excess(demand: Demand, limit: number, region: string): Problem {
  const { quota, asked, others } = demand;
  const { path } = asked.reduce((most, one) => (one.count > most.count ? one : most));
  const elsewhere = others > 0 ? `, of which ${withCommas(others)} are in use elsewhere` : '';
  const raise = `aws service-quotas request-service-quota-increase --service-code ${quota.service} --quota-code ${quota.code}`;
  const value = Math.ceil((neededFor(demand) + others) / (quota.scale ?? 1));
  return {
    path,
    message: `the cluster needs ${withCommas(neededFor(demand))} ${quota.what}, and the account's quota is ${withCommas(limit)}${elsewhere}`,
    hint: `Ask for less, or raise it: ${raise} --desired-value ${value} --region ${region}`,
  };
}

/** Refuses only growth, so that an account which is over a quota can still repair and shrink its clusters. */
export async function checkQuotas(survey: UsageCheck): Promise<QuotaCheck> {
  const [problems, notes] = [[] as Problem[], new Set<string>()];
  const { partition, region } = survey.cluster.aws;
  const limits = new Map<string, Promise<number | undefined>>();

  async function check(demand: Demand): Promise<void> {
    const { quota, own, others } = demand;
    if (neededFor(demand) <= own) return;
    const unchecked = (why: string): undefined =>
      void notes.add(
        `The quota ${quota.service}/${quota.code} (${quota.what.replace(/,.*/, '')}) was not checked: ${why}.`,
      );
    const reading =
      limits.get(quota.code) ??
      limitOf(survey.aws, quota).then(
        (limit) => limit ?? unchecked('it has no value'),
        (error: unknown) => unchecked(reasonOf(error)),
      );
    limits.set(quota.code, reading);
    const limit = await reading;
    if (limit === undefined || neededFor(demand) + others <= limit) return;
    problems.push(excess(demand, limit, quota.service === 'iam' ? globalRegion(partition, region) : region));
  }

  await Promise.all(
    Object.entries(USAGE_CHECKS).map(async ([subject, list]) => {
      try {
        await Promise.all((await list(survey)).map(check));
      } catch (error) {
        notes.add(`The quotas on ${subject} were not checked: ${reasonOf(error)}.`);
      }
    }),
  );
  return { problems: problems.sort((a, b) => a.message.localeCompare(b.message)), notes: [...notes].sort() };
}

/** Tells of the quotas that autoscaled groups would meet before their `max`. They may never grow so far, so it refuses nothing. */
export async function quotasAtMax({ cluster, ...survey }: UsageCheck): Promise<string[]> {
  if (!autoscales(cluster.spec)) return [];
  const { problems } = await checkQuotas({ ...survey, cluster: { ...cluster, spec: atBound(cluster.spec, 'max') } });
  return problems.map(({ message, hint }) => `With its groups at their max, ${message}. ${hint}`);
}

function reasonOf(error: unknown): string {
  if (error instanceof AwsError) return `${error.call} gave ${error.code}`;
  throw error;
}
