import type { Listener, TargetGroup } from '../../aws/elb.ts';
import type { WantedListener } from '../../plan/listeners.ts';

/** The API's default policy still takes TLS 1.0. */
const TLS_POLICY = 'ELBSecurityPolicy-TLS13-1-2-Res-2021-06';

type HealthCheck = Pick<TargetGroup, Extract<keyof TargetGroup, `Health${string}` | 'UnhealthyThresholdCount'>>;

export function healthCheckOf({ healthPath, exposure }: WantedListener): HealthCheck {
  const web = exposure && exposure.healthProtocol !== 'https' ? 'HTTP' : 'HTTPS';
  return {
    HealthCheckProtocol: healthPath ? web : 'TCP',
    ...(healthPath && { HealthCheckPath: healthPath }),
    ...(exposure && { HealthCheckPort: String(exposure.healthPort ?? 'traffic-port') }),
    HealthCheckIntervalSeconds: 10,
    HealthyThresholdCount: 2,
    UnhealthyThresholdCount: 2,
  };
}

export const hasHealthCheck = (group: TargetGroup, listener: WantedListener): boolean =>
  Object.entries(healthCheckOf(listener)).every(([field, value]) => group[field as keyof HealthCheck] === value);

export function attributesOf({ hairpin, exposure }: WantedListener): { Key: string; Value: string }[] {
  const attributes = {
    ...(hairpin && { 'preserve_client_ip.enabled': false }),
    ...(exposure && {
      // Otherwise a zone whose last node is taken out drops connections until clients' DNS caches have expired.
      'load_balancing.cross_zone.enabled': true,
      'deregistration_delay.timeout_seconds': exposure.drainTimeout,
      'deregistration_delay.connection_termination.enabled': true,
    }),
  };
  return Object.entries(attributes).map(([Key, value]) => ({ Key, Value: String(value) }));
}

type Forwarding = Required<Pick<Listener, 'Port' | 'Protocol' | 'DefaultActions'>> &
  Pick<Listener, 'Certificates' | 'SslPolicy'>;

export function forwardingOf({ port, exposure }: WantedListener, TargetGroupArn: string | undefined): Forwarding {
  const CertificateArn = exposure?.certificate;
  return {
    Port: port,
    Protocol: CertificateArn ? 'TLS' : 'TCP',
    ...(CertificateArn && { Certificates: [{ CertificateArn }], SslPolicy: TLS_POLICY }),
    DefaultActions: [{ Type: 'forward', TargetGroupArn }],
  };
}

export const forwardsAs = (found: Listener, wanted: Forwarding): boolean =>
  found.Protocol === wanted.Protocol &&
  found.DefaultActions?.[0]?.TargetGroupArn === wanted.DefaultActions?.[0]?.TargetGroupArn &&
  (!wanted.Certificates ||
    (found.SslPolicy === wanted.SslPolicy &&
      found.Certificates?.[0]?.CertificateArn === wanted.Certificates[0]?.CertificateArn));
