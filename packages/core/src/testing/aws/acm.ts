import { fail } from './backend.ts';

export function acm() {
  /** By ARN. Each has its `Status`, `SubjectAlternativeNames` and `Tags`. */
  const certificates = new Map();
  const get = (arn: string) => certificates.get(arn) ?? fail('ResourceNotFoundException');
  const calls = {
    DescribeCertificate: ({ CertificateArn }) => ({ Certificate: get(CertificateArn) }),
    ListTagsForCertificate: ({ CertificateArn }) => ({ Tags: get(CertificateArn).Tags }),
  };
  return { calls, certificates };
}
