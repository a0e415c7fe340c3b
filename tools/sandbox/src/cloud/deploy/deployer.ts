import { required } from '@drover/core';
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { orderOf } from './order.ts';
import { checkUpdate, customName, replacingProperty } from './replacement.ts';
import {
  resolveIntrinsics,
  STACK_NAME,
  type Lookup,
  type Properties,
  type Resource,
  type Template,
} from './template.ts';

export interface Created<Properties> {
  readonly ref: string;
  readonly attributes?: Readonly<Record<string, string>>;
  /** Takes properties that change in place. A resource of which the sandbox keeps only the name needs neither method. */
  readonly update?: (properties: Properties) => unknown;
  readonly remove?: () => unknown;
}

/** `name` is the one that CloudFormation would make up, for a resource whose properties give none. */
export type ResourceType<Properties> = (
  properties: Properties,
  name: string,
) => Created<Properties> | Promise<Created<Properties>>;

/** By CloudFormation type. CDK has checked the properties' shapes, so each type takes its own on trust. */
export type ResourceTypes = Readonly<Record<string, (properties: never, name: string) => Creation>>;
type Creation = Created<never> | Promise<Created<never>>;

export type Outputs = Readonly<Record<string, string>>;

interface Deployed extends Created<never> {
  readonly id: string;
  resource: Resource;
  properties: Properties;
}

function physicalName(stack: string, logicalId: string, generation: number): string {
  const suffix = createHash('sha256').update(`${logicalId} ${generation}`).digest('hex').slice(0, 12);
  return `${stack}-${logicalId.slice(0, 40)}-${suffix}`;
}

async function explained(what: string, work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (cause) {
    throw new Error(`Could not ${what}: ${(cause as Error).message}`, { cause });
  }
}

/**
 * Returns a function that deploys a template, and from its second call on updates the same stack. As in CloudFormation,
 * what is removed or replaced goes only after all else has succeeded. There is no rollback: the next call goes on.
 */
export function createDeployer(types: ResourceTypes, stack = STACK_NAME): (template: Template) => Promise<Outputs> {
  const deployed = new Map<string, Deployed>();
  /** Also holds what waits to be removed. Each resource stands after those that it depends on. */
  const existing = new Set<Deployed>();
  /** Counts how often each resource was made, so that a replacement gets a name of its own. */
  const generations = new Map<string, number>();

  const lookup: Lookup = (id, attribute) => {
    const value = attribute ? deployed.get(id)?.attributes?.[attribute] : deployed.get(id)?.ref;
    if (value === undefined) throw new Error(`The sandbox has no value for ${id}.${attribute ?? 'Ref'}.`);
    return value;
  };

  async function create(id: string, resource: Resource, properties: Properties): Promise<Deployed> {
    const { Type } = resource;
    const name = customName(Type, properties);
    const owner = [...existing].find((one) => one.resource.Type === Type && customName(Type, one.properties) === name);
    if (name && owner) throw new Error(`${JSON.stringify(name)} already exists, as ${owner.id}. Give it another name.`);
    const generation = generations.get(id) ?? 0;
    generations.set(id, generation + 1);
    const created = await types[Type]?.(properties as never, physicalName(stack, id, generation));
    return { ...required(created, `the type ${Type}`), id, resource, properties };
  }

  async function deployResource(id: string, resource: Resource): Promise<void> {
    const properties = resolveIntrinsics(resource.Properties ?? {}, lookup) as Properties;
    let current = deployed.get(id);
    if (!current || replacingProperty(resource.Type, current.properties, properties)) {
      current = await create(id, resource, properties);
    } else if (!isDeepStrictEqual(current.properties, properties)) await current.update?.(properties as never);
    deployed.set(id, Object.assign(current, { resource, properties }));
    existing.delete(current);
    existing.add(current);
  }

  async function cleanUp({ Resources }: Template): Promise<void> {
    for (const old of [...existing].reverse()) {
      const isReplaced = deployed.get(old.id) !== old;
      if (!isReplaced && old.id in Resources) continue;
      const policy = isReplaced ? Resources[old.id]?.UpdateReplacePolicy : old.resource.DeletionPolicy;
      if (!policy?.startsWith('Retain')) await explained(`remove ${old.id}`, () => old.remove?.());
      existing.delete(old);
      if (!isReplaced) deployed.delete(old.id);
    }
  }

  return async (template) => {
    const order = orderOf(template, Object.keys(types));
    for (const { id, resource } of deployed.values()) checkUpdate(id, resource, template);

    const work = new Map<string, Promise<void>>();
    for (const [id, dependencies] of order) {
      const ready = Promise.all([...dependencies].flatMap((dependency) => work.get(dependency) ?? []));
      const deploy = () => deployResource(id, required(template.Resources[id], id));
      work.set(
        id,
        ready.then(() => explained(`deploy ${id}`, deploy)),
      );
    }
    const failure = (await Promise.allSettled(work.values())).find((result) => result.status === 'rejected');
    if (failure) throw failure.reason;
    await cleanUp(template);

    const outputs = Object.entries(template.Outputs ?? {});
    return Object.fromEntries(outputs.map(([key, { Value }]) => [key, String(resolveIntrinsics(Value, lookup))]));
  };
}
