import * as z from 'zod';
import { OPERATION_KINDS } from './state/records.ts';

/** The environment variable in which the stack hands its settings to every Lambda, as JSON. */
export const SETTINGS_VARIABLE = 'DROVER_SETTINGS';

export const settingsSchema = z.object({
  /** Tells this stack's resources from another stack's in the same account. */
  stack: z.string(),
  partition: z.string(),
  region: z.string(),
  account: z.string(),
  table: z.string(),
  bucket: z.string(),
  /** The stack's own KMS key, for parameters and the bucket. */
  keyArn: z.string(),
  documents: z.object({ enroll: z.string(), actions: z.string() }),
  /** The state machines' ARNs. */
  workflows: z.record(z.enum(OPERATION_KINDS), z.string()),
  nodeRights: z.object({
    /** The instance profile of groups that need only the SSM agent's rights. */
    baseProfileArn: z.string(),
    /** A managed policy with those same rights, for the roles that Drover makes. */
    agentPolicyArn: z.string(),
    boundaryArn: z.string(),
    /** The IAM path of every role and instance profile that Drover makes. */
    path: z.string(),
  }),
  releases: z.object({
    /** Laid out like releases.hashicorp.com. */
    mirror: z.string(),
    signingKeyUrl: z.string(),
    signingKeyFingerprint: z.string(),
    /** Overrides, by program, of the default versions that are built in. */
    versions: z.record(z.string(), z.string()),
  }),
  /** Replacements for other download sites, by name. */
  mirrors: z.record(z.string(), z.string()).optional(),
});

export type Settings = z.infer<typeof settingsSchema>;

/** Every parameter of a stack is under this path, as `<path>/<cluster>/<cluster id>/<name>`. */
export const secretsPath = (stack: string): string => `/drover/${stack}/clusters`;
