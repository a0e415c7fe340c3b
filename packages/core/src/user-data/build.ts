import { InvalidSpecError } from '../errors.ts';
import { checkCloudInit } from '../spec/checks/cloud-init.ts';
import { sshPublicKey } from '../spec/fields/access.ts';
import { type CloudInit, cloudInitFields } from '../spec/fields/cloud-init.ts';
import { absolutePath } from '../spec/fields/linux.ts';
import { noProxyEntry, proxy, trustedCa } from '../spec/fields/network.ts';
import { validate } from '../spec/issues.ts';
import { boolean, listOf, section } from '../spec/scalars.ts';
import type { Machine } from './machine.ts';
import { renderUserData } from './render.ts';

const inputSchema = section({
  ...cloudInitFields,
  managed: boolean.default(false),
  ssmAgent: boolean.default(false),
  volumeMounts: listOf(absolutePath).default([]),
  sshPublicKey: sshPublicKey.optional(),
  proxy: proxy.optional(),
  noProxy: listOf(noProxyEntry).default([]),
  trustedCas: listOf(trustedCa).default([]),
});

/** The fields of `cloudInit`, in any spelling that a cluster file may use, and what is known of the machine. */
export type UserDataInput = Partial<Record<keyof CloudInit, unknown> & Machine>;

/** User-data with no cluster file. The same input gives the same bytes; bad input throws an InvalidSpecError. */
export function buildUserData(input: UserDataInput): Buffer {
  const { value, problems } = validate(inputSchema, input);
  if (value) problems.push(...checkCloudInit(value, true));
  if (!value || problems.length > 0) throw new InvalidSpecError(problems);
  return renderUserData(value, value);
}
