import * as z from 'zod';
import { required } from '../../errors.ts';
import { NotYet } from '../../model/progress.ts';
import { succeeded, type Request } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import { read, refusal, VaultApi } from './api.ts';
import { AUDIT_LOG } from './audit-log.ts';
import { initialise } from './initialise.ts';
import { AUTH_PATH, servesNomad, STORE_PATH, workloadLogin } from './nomad-access.ts';
import { replaceTokens } from './replace-tokens.ts';
import { ensureOwnToken } from './tokens.ts';

const mounts = z.object({ data: z.record(z.string(), z.object({ accessor: z.string().optional() })) });

interface Mount {
  readonly table: 'audit' | 'auth' | 'mounts';
  readonly path: string;
  readonly body: object;
}

const AUDIT: Mount = { table: 'audit', path: 'file', body: { type: 'file', options: { file_path: AUDIT_LOG } } };
const LOGIN: Mount = { table: 'auth', path: AUTH_PATH, body: { type: 'jwt', description: "Nomad's workloads" } };
const STORE: Mount = { table: 'mounts', path: STORE_PATH, body: { type: 'kv', options: { version: '2' } } };

const list = ({ table }: Mount): Request => ({ what: `list sys/${table}`, path: `/v1/sys/${table}` });
const enable = ({ table, path, body }: Mount): Request => ({
  what: `enable sys/${table}/${path}`,
  method: 'POST',
  path: `/v1/sys/${table}/${path}`,
  body,
});

/** Vault refuses to enable what is there already, which it leaves as it is. The listing decides. */
async function setUp(session: Session, api: VaultApi): Promise<true | NotYet> {
  const wanted = servesNomad(session.spec) ? [AUDIT, LOGIN, STORE] : [AUDIT];
  const answers = await api.ask('mounts', [...wanted.map(enable), ...wanted.map(list)]);
  if (answers instanceof NotYet) return answers;
  const found = wanted.map(({ path }, index) => {
    const mount = read(answers[wanted.length + index], mounts).data[`${path}/`];
    if (!mount) throw refusal(required(answers[index], "Vault's answer"));
    return mount;
  });
  const accessor = found[wanted.indexOf(LOGIN)]?.accessor;
  if (accessor === undefined) return true;
  const written = await api.ask('login', workloadLogin(session, accessor));
  if (written instanceof NotYet) return written;
  const refused = written.find((answer) => !succeeded(answer));
  if (refused) throw refusal(refused);
  return true;
}

export async function bootstrapVault(session: Session): Promise<void> {
  await session.once('initialised', () => initialise(session).then(() => true));
  const api = new VaultApi(session);
  await ensureOwnToken(session, api);
  await replaceTokens(session, api);
  await session.poll('set up', 300, () => setUp(session, api));
}
