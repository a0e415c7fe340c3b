import { entryOf, fieldsOf, fileSchema, itemOf } from '@drover/core/testing';
import { HANDLERS } from '@drover/sandbox/hosts/simulated/actions';
import assert from 'node:assert/strict';
import { gunzipSync } from 'node:zlib';
import { hashicorp } from './fields/hashicorp.ts';
import { machines } from './fields/machines.ts';
import { rancher } from './fields/rancher.ts';
import { startOperator } from './operator.ts';

const ANYTHING = { allowReplace: 'true', allowRemove: 'true', allowDowntime: 'true', deleteVolumes: 'true' };
/** Drover's own records and all questions say nothing of what an edit has done. */
const NO_EFFECT = /^(Describe|List|Get|Query|Head|BatchWrite|Transact|PutObject|StartExecution|SendCommand)/;

/** The paths of the schema's fields, with `*` for a name of the user's and `0` for a list's item. */
function fieldsUnder(schema, path: string[]): string[] {
  const fields = fieldsOf(schema);
  // A reference to a secret is one value, which has two spellings.
  if (fields && !fields.secret) return Object.entries(fields).flatMap(([key, one]) => fieldsUnder(one, [...path, key]));
  const [entry, item] = [entryOf(schema), itemOf(schema)];
  if (entry && fieldsOf(entry)) return fieldsUnder(entry, [...path, '*']);
  return item && fieldsOf(item) ? fieldsUnder(item, [...path, '0']) : [path.join('.')];
}

/** In a sample's path, a name of the user's is in brackets. */
const keysOf = (path: string) => path.match(/\[[^\]]+\]|[^.[\]]+/g)!.map((key) => key.replace(/[[\]]/g, ''));
const fieldOf = (path: string) => path.replace(/\[[^\]]+\]/g, '.*');
const valueAt = (file, path: string) => keysOf(path).reduce((parent, key) => parent?.[key], file);

function edited(file, edits: object) {
  const copy = structuredClone(file);
  for (const [path, value] of Object.entries(edits)) {
    const keys = keysOf(path);
    keys.slice(0, -1).reduce((parent, key) => (parent[key] ??= {}), copy)[keys.at(-1)!] = structuredClone(value);
  }
  return copy;
}

/** All that AWS and the nodes are told. */
const sent: string[] = [];
const userData: string[] = [];

function listen({ action, input }, proceed) {
  if (!NO_EFFECT.test(action)) sent.push(`${action} ${JSON.stringify(input)}`);
  if (action === 'RunInstances') {
    const bytes = Buffer.from(input.UserData ?? '', 'base64');
    userData.push(String(bytes[0] === 0x1f ? gunzipSync(bytes) : bytes));
  }
  return proceed();
}

const listeners = new WeakSet();

/** Each new account puts a handler of its own in the place of `mount`. */
function listenToNodes() {
  for (const [name, handler] of Object.entries(HANDLERS).filter(([, one]) => !listeners.has(one)))
    listeners.add((HANDLERS[name] = (turn, given) => (sent.push(`${name} ${given.join(' ')}`), handler(turn, given))));
}

const covered = new Set<string>();

async function tryEach(clusterWith) {
  const { drover, put, ended, apply, ask, view } = await startOperator('shop', listen);
  listenToNodes();
  const { file: first, samples } = await clusterWith(drover);
  let file = { name: 'shop', ...first };
  await apply(file);
  const instances = async () => (await view()).nodes.map(({ instanceId }) => instanceId);
  const faults: string[] = [];

  async function tryOne(path: string, { value, outcome, trace = String(value), along = {} }) {
    const next = edited(file, { ...along, [path]: value });
    assert.notDeepEqual(valueAt(file, path), value, 'The sample is no edit');
    const [before, booted] = [await instances(), userData.at(-1)];
    sent.length = 0;
    const reply = await put(next, ANYTHING);
    const { failure } = reply.id ? await ended(reply) : { failure: reply };
    if (outcome === 'refused') {
      // What only the running software can judge is refused by the operation.
      if (reply.id) await apply(file, ANYTHING);
      assert.match(JSON.stringify(failure ?? 'It was accepted'), new RegExp(trace));
      return assert.deepEqual(await instances(), before);
    }
    if (failure && reply.id) await apply(file, ANYTHING);
    assert.ok(!failure, JSON.stringify(failure));
    file = next;
    assert.deepEqual((await ask('POST /v1/clusters/{name}/plan', { body: file })).changes, []);
    if (outcome === 'boots') assert.notEqual(userData.at(-1), booted, 'No node has booted with other user-data');
    if (outcome === 'sends') assert.ok(new RegExp(trace).test(sent.join('\n')), `Nothing was told ${trace}`);
    if (outcome === 'later') assert.deepEqual(valueAt(await ask('GET /v1/files/{name}'), path), value);
  }

  for (const [path, sample] of Object.entries(samples)) {
    covered.add(fieldOf(path));
    await tryOne(path, sample).catch((error) => faults.push(`${path}: ${error.message.slice(0, 600)}`));
  }
  assert.ok(faults.length === 0, faults.join('\n'));
}

/** A cluster that runs can start or stop joining another in no way, so one sample speaks for all fields of these. */
const AS_A_WHOLE = /^(consul|nomad)\.(join|federation)/;

export function startParts() {
  const clusters = Object.entries({ machines, hashicorp, rancher });
  return {
    ...Object.fromEntries(clusters.map(([name, cluster]) => [`the fields of ${name}`, () => tryEach(cluster)])),
    async 'no field of the schema is left out'() {
      // The name says which cluster is meant, the reader resolves `extends`, and `defaults` has the fields of a group.
      const fields = fieldsUnder(fileSchema, []).filter((path) => !/^(name$|extends$|defaults\.)/.test(path));
      assert.deepEqual(
        fields.filter((path) => !covered.has(AS_A_WHOLE.exec(path)?.[0] ?? path)),
        [],
      );
    },
  };
}
