import { AwsError } from '../aws-error.ts';
import type { Reply } from '../types.ts';
import { fromXml } from '../wire.ts';
import { queryReply, type Elb, type Tls } from './model.ts';

const PLAIN: Readonly<Record<string, string | undefined>> = { TLS: 'TCP', HTTPS: 'HTTP' };
const CERTIFICATE = 'Certificates.member.1.CertificateArn';

/** Takes the TLS settings out of the form of a call that creates or changes a listener. */
export function takeTls({ certificates }: Elb, form: URLSearchParams): Tls | undefined {
  const [Protocol, CertificateArn] = [form.get('Protocol') ?? '', form.get(CERTIFICATE) ?? ''];
  const [plain, SslPolicy] = [PLAIN[Protocol], form.get('SslPolicy') ?? 'ELBSecurityPolicy-2016-08'];
  if (!plain) return undefined;
  if (!certificates.has(CertificateArn))
    throw new AwsError('CertificateNotFound', `Certificate '${CertificateArn}' not found`);
  form.set('Protocol', plain);
  for (const name of [CERTIFICATE, 'SslPolicy']) form.delete(name);
  return { Protocol, SslPolicy, Certificates: [{ CertificateArn }] };
}

/** Puts them back into moto's answer about listeners. `given` has those of a call that has set a listener's protocol. */
export function withTls(elb: Elb, action: string, reply: Reply, given?: { readonly tls?: Tls }): Reply {
  type Answer = Record<string, Record<string, { Listeners?: { ListenerArn: string }[] } | undefined> | undefined>;
  const result = (fromXml(reply.body) as Answer)[`${action}Response`]?.[`${action}Result`];
  const Listeners = (result?.Listeners ?? []).map((listener) => {
    if (given?.tls) elb.tls.set(listener.ListenerArn, given.tls);
    else if (given) elb.tls.delete(listener.ListenerArn);
    return { ...listener, ...elb.tls.get(listener.ListenerArn) };
  });
  return queryReply(action, { ...result, Listeners });
}
