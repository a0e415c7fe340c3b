import { ACM } from '@aws-sdk/client-acm';
import { Route53 } from '@aws-sdk/client-route-53';
import { get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { text } from 'node:stream/consumers';
import type { Sandbox } from './sandbox.ts';

export const allowing = (cluster: string) => [{ Key: 'drover:allow', Value: cluster }];

/** A public zone and a certificate for all its names, which the cluster may use. */
export async function createDomain(sandbox: Sandbox, cluster: string, Name: string) {
  const [acm, route53, Tags] = [new ACM(sandbox.aws), new Route53(sandbox.aws), allowing(cluster)];
  const { CertificateArn } = await acm.requestCertificate({ DomainName: `*.${Name}`, Tags });
  const { HostedZone } = await route53.createHostedZone({ Name, CallerReference: Name });
  const hostedZone = HostedZone.Id.replace('/hostedzone/', '');
  await route53.changeTagsForResource({ ResourceType: 'hostedzone', ResourceId: hostedZone, AddTags: Tags });
  return {
    fields: { certificate: CertificateArn, hostedZone, hostname: `*.${Name}` },
    pem: (await acm.getCertificate({ CertificateArn })).Certificate,
    async recordTypes() {
      const { ResourceRecordSets } = await route53.listResourceRecordSets({ HostedZoneId: hostedZone });
      return ResourceRecordSets.map(({ Type }) => Type).sort();
    },
  };
}

/** One request on a connection of its own, with no second try. Gives the page, or what went wrong. */
export const askOnce = (url: string, host?: string): Promise<string> =>
  new Promise<string>((resolve, reject) => {
    const options = { agent: false, signal: AbortSignal.timeout(20_000), headers: host ? { host } : {} };
    get(url, options, (response) =>
      resolve(response.statusCode === 200 ? text(response) : `failed: ${response.statusCode}`),
    ).on('error', reject);
  }).catch((error) => `failed: ${error.message}`);

/** Sends five requests a second for as long as the work takes, and gives all their answers. */
export async function answersDuring(url: string, work: () => Promise<unknown>): Promise<string[]> {
  const answers: Promise<string>[] = [];
  let isWorking = true;
  const sending = (async () => {
    for (; isWorking; await sleep(200)) answers.push(askOnce(url));
  })();
  await work().finally(() => (isWorking = false));
  await sending;
  return Promise.all(answers);
}
