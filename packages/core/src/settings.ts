import * as z from 'zod';
import { OPERATION_KINDS } from './operation-kinds.ts';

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
  documents: z.object({ enroll: z.string(), actions: z.string(), check: z.string() }),
  /** The state machines' ARNs. */
  workflows: z.record(z.enum(OPERATION_KINDS), z.string()),
  nodeRights: z.object({
    /** The instance profile of groups that need only the SSM agent's rights. */
    baseProfileArn: z.string(),
    /** A managed policy with those same rights, for the roles that Drover makes. */
    agentPolicyArn: z.string(),
    /** Drover's own, or the company's. */
    boundaryArn: z.string(),
    /** Under the company's boundary: a managed policy with all that Drover's own boundary denies. */
    guardArn: z.string().optional(),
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
  company: z
    .object({
      /** The default key of volumes. */
      keyArn: z.string().optional(),
      tags: z.record(z.string(), z.string()).optional(),
      /** The keys of tags that every cluster file must set. */
      requiredTags: z.array(z.string()).optional(),
      /** The ARNs of the roles that a group's `instanceProfile` may hold. */
      instanceRoles: z.array(z.string()).optional(),
    })
    .optional(),
});

export type Settings = z.infer<typeof settingsSchema>;

/** Every parameter of a stack is under this path, as `<path>/<cluster>/<cluster id>/<name>`. */
export const secretsPath = (stack: string): string => `/drover/${stack}/clusters`;

/** This Session Manager document forwards the ports of the software's APIs, and no others. */
export const tunnelDocumentName = (stack: string): string => `${stack}-tunnel`;
