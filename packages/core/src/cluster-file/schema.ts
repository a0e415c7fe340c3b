import type * as z from 'zod';
import { clusterFields } from '../model/fields/cluster.ts';
import { groupFields } from '../model/fields/group.ts';
import { explained, label, listOf, mapOf, oneOf, section, text } from '../model/fields/scalars.ts';
import { SOFTWARE } from '../software/registry.ts';

const roleNames = SOFTWARE.flatMap((software) => Object.keys(software.roles));

export const groupSchema: z.ZodType = section({
  ...groupFields,
  roles: listOf(oneOf(roleNames)).default([]).describe('The software that its nodes run. None makes plain machines.'),
  ...Object.fromEntries(SOFTWARE.flatMap((software) => Object.entries(software.settings.groupFields))),
});

/** A whole cluster file, as it is written. */
export const fileSchema: z.ZodType = section({
  // The reader takes this field out, so only a request to the API can still have it.
  extends: text
    .refine(() => false, explained('refers to a file that was not read', 'Send what `drover validate --json` prints.'))
    .optional()
    .describe('A file that this one is [merged over](#several-environments), relative to this one.'),
  ...clusterFields,
  ...Object.fromEntries(SOFTWARE.map((software) => [software.name, software.settings.section])),
  defaults: groupSchema.optional().describe('Fields for every group. Maps merge key by key; lists are replaced.'),
  groups: mapOf(label(40), groupSchema).describe('Sets of like nodes, by name.'),
});
