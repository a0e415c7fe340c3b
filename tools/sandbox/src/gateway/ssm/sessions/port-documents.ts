import { AwsError } from '../../aws-error.ts';
import { checkParameters, filler, type Parameters, type Values } from '../documents.ts';

/** A session document that forwards a port of the node. */
export interface PortDocument {
  readonly name: string;
  readonly content: string;
  readonly parameters: Parameters;
  readonly properties: { readonly type: string; readonly portNumber: string; readonly localPortNumber?: string };
}

export function parsePortDocument(name: string, content: string): PortDocument {
  const parsed = JSON.parse(content) as Partial<PortDocument> & { schemaVersion?: string; sessionType?: string };
  const { schemaVersion, sessionType, parameters = {}, properties } = parsed;
  if (schemaVersion !== '1.0' || sessionType !== 'Port' || properties?.type !== 'LocalPortForwarding')
    throw new AwsError('InvalidDocumentContent', 'The sandbox takes only session documents that forward a port.');
  checkParameters(parameters, properties);
  return { name, content, parameters, properties };
}

const port = (fallback: string) => ({ type: 'String', allowedPattern: '^[0-9]{1,5}$', default: fallback });

export const PORT_FORWARDING = parsePortDocument(
  'AWS-StartPortForwardingSession',
  JSON.stringify({
    schemaVersion: '1.0',
    sessionType: 'Port',
    parameters: { portNumber: port('80'), localPortNumber: port('0') },
    properties: {
      type: 'LocalPortForwarding',
      portNumber: '{{ portNumber }}',
      localPortNumber: '{{ localPortNumber }}',
    },
  }),
);

export function portsFor(document: PortDocument, values: Values): [remote: string, local: string] {
  const { fill } = filler(document.parameters, values);
  const ports: [string, string] = [
    fill(document.properties.portNumber),
    fill(document.properties.localPortNumber ?? '0'),
  ];
  if (ports.some((one) => Number(one) > 65_535)) throw new AwsError('InvalidParameters', 'A port is out of range.');
  return ports;
}
