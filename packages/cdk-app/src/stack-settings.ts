import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import * as z from 'zod';

const webAddress = z.url({ protocol: /^https?$/ });

/** Context given with `cdk -c` is always text. */
const jsonOrText = <T extends z.ZodType>(schema: T) =>
  z.preprocess((value: z.input<T> | string) => {
    try {
      return typeof value === 'string' ? (JSON.parse(value) as unknown) : value;
    } catch {
      return value;
    }
  }, schema);

const retainedState = z.strictObject({
  table: z.string(),
  streamArn: z.string(),
  bucket: z.string(),
  keyArn: z.string(),
  baseProfileArn: z.string(),
  agentPolicyArn: z.string(),
  boundaryArn: z.string(),
});

/** What outlives the stack. */
export type RetainedState = z.infer<typeof retainedState>;

const schema = z.strictObject({
  /** Where releases come from. Laid out like releases.hashicorp.com. */
  releaseMirror: webAddress.transform((url) => url.replace(/\/+$/, '')).default('https://releases.hashicorp.com'),
  signingKeyUrl: webAddress.default('https://www.hashicorp.com/.well-known/pgp-key.txt'),
  signingKeyFingerprint: z
    .string()
    .transform((text) => text.replaceAll(' ', '').toUpperCase())
    .pipe(z.string().regex(/^([0-9A-F]{40}|[0-9A-F]{64})$/, 'must be the whole fingerprint, in hexadecimal'))
    .default('C874011F0AB405110D02105534365D9472D7468F'),
  /** By program, for clusters whose file names no version. */
  defaultVersions: jsonOrText(z.record(z.string(), z.string().regex(/^\d+\.\d+\.\d+/, 'must be like 1.2.3'))).default(
    {},
  ),
  /** Replacements for the sites that k3s and the Helm charts come from. */
  mirrors: jsonOrText(
    z.partialRecord(
      z.enum(['k3s', 'rancher-charts', 'aws-cloud-controller-manager', 'aws-ebs-csi-driver']),
      webAddress.transform((url) => url.replace(/\/+$/, '')),
    ),
  ).default({}),
  logRetentionDays: jsonOrText(z.enum(RetentionDays)).default(RetentionDays.THREE_MONTHS),
  /** Takes up what a destroyed stack of the same name left behind. */
  retainedState: jsonOrText(retainedState).optional(),
});

export type StackSettings = z.input<typeof schema>;

export const SETTING_NAMES = Object.keys(schema.shape);

export function parseStackSettings(settings: StackSettings): z.output<typeof schema> {
  const parsed = schema.safeParse(settings);
  if (!parsed.success) throw new Error(`Drover's stack settings are not valid:\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}
