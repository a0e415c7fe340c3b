import { randomUUID, X509Certificate } from 'node:crypto';
import { execute } from '../../programs/execute.ts';
import { arnOf } from '../account.ts';
import { AwsError } from '../aws-error.ts';
import type { Guard } from '../iam/guard.ts';
import type { ServiceHandler } from '../types.ts';
import { jsonOf, jsonReply } from '../wire.ts';

type Tags = { Key: string; Value?: string }[];

/** By ARN. The certificate and its key are in PEM. */
export type Certificates = Map<string, { readonly cert: string; readonly key: string; tags: Tags }>;

type Input = Partial<
  Record<'CertificateArn' | 'Certificate' | 'CertificateChain' | 'PrivateKey' | 'DomainName', string>
> & {
  SubjectAlternativeNames?: string[];
  Tags?: Tags;
};

const decoded = (blob = ''): string => Buffer.from(blob, 'base64').toString();

async function selfSigned(names: readonly string[]): Promise<{ cert: string; key: string }> {
  if (!names.every((name) => /^(\*\.)?[\w.-]+$/.test(name)))
    throw new AwsError('ValidationException', 'A domain name is invalid.');
  const pem = await execute([
    ...['openssl', 'req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', '-'],
    ...['-subj', '/CN=sandbox', '-addext', `subjectAltName=${names.map((name) => `DNS:${name}`).join()}`],
  ]);
  const at = pem.indexOf('-----BEGIN CERTIFICATE');
  return { cert: pem.slice(at), key: pem.slice(0, at) };
}

function describe(CertificateArn: string, cert: string): object {
  const { subjectAltName = '', subject, validToDate } = new X509Certificate(cert);
  const names = subjectAltName.match(/(?<=DNS:)[^,]+/g) ?? subject.match(/(?<=^CN=).*/gm) ?? [];
  const Status = validToDate.getTime() < Date.now() ? 'EXPIRED' : 'ISSUED';
  return { CertificateArn, DomainName: names[0], SubjectAlternativeNames: names, Status };
}

/** A stand-in for ACM. A requested certificate is issued at once, and signed by its own key. */
export function acmService(certificates: Certificates, { guard }: { guard: Guard }): ServiceHandler {
  function add(pair: { cert: string; key: string }, { Tags = [] }: Input): object {
    const CertificateArn = arnOf('acm', `certificate/${randomUUID()}`);
    certificates.set(CertificateArn, { ...pair, tags: Tags });
    return { CertificateArn };
  }

  async function answer(action: string, input: Input): Promise<object> {
    const { CertificateArn = '', DomainName = '', SubjectAlternativeNames = [], Tags = [] } = input;
    if (action === 'RequestCertificate') return add(await selfSigned([DomainName, ...SubjectAlternativeNames]), input);
    if (action === 'ImportCertificate') {
      const cert = [input.Certificate, input.CertificateChain].map(decoded).join('\n');
      return add({ cert, key: decoded(input.PrivateKey) }, input);
    }
    const found = certificates.get(CertificateArn);
    if (!found) throw new AwsError('ResourceNotFoundException', `Could not find certificate ${CertificateArn}.`);
    if (action === 'DescribeCertificate') return { Certificate: describe(CertificateArn, found.cert) };
    if (action === 'GetCertificate') return { Certificate: found.cert };
    if (action === 'ListTagsForCertificate') return { Tags: found.tags };
    if (!/^(AddTagsTo|RemoveTagsFrom)Certificate$/.test(action))
      throw new AwsError('UnknownOperationException', `The sandbox does not have ${action}.`);
    const others = found.tags.filter(({ Key }) => !Tags.some((tag) => tag.Key === Key));
    found.tags = action.startsWith('Add') ? [...others, ...Tags] : others;
    return {};
  }

  return async (request) => {
    const input = jsonOf(request) as Input;
    await guard.check(request, () => [{ action: `acm:${request.action}`, resource: input.CertificateArn ?? '*' }]);
    return jsonReply(await answer(request.action, input));
  };
}
