import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { dependenciesOf, resolveIntrinsics, STACK_NAME, type Lookup, type Template } from './template.ts';

export interface Created<Properties> {
  readonly ref: string;
  readonly attributes?: Readonly<Record<string, string>>;
  /** Properties that can change in place, and how. Any other change needs a new sandbox. */
  readonly update?: {
    readonly properties: readonly string[];
    readonly apply: (properties: Properties) => unknown;
  };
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
type Properties = Readonly<Record<string, unknown>>;

function physicalName(logicalId: string): string {
  const suffix = createHash('sha256').update(logicalId).digest('hex').slice(0, 12);
  return `${STACK_NAME}-${logicalId.slice(0, 40)}-${suffix}`;
}

/** Every resource after those that it depends on. Refuses what cannot be deployed, before anything is. */
function orderOf(template: Template, types: ResourceTypes): Map<string, Set<string>> {
  const order = new Map<string, Set<string>>();
  function visit(id: string, path: readonly string[]): void {
    if (order.has(id)) return;
    const resource = template.Resources[id];
    if (!resource) throw new Error(`${path.at(-1)} refers to ${id}, which is not a resource of the template.`);
    if (path.includes(id)) throw new Error(`Circular dependency between resources: ${[...path, id].join(' -> ')}`);
    if (!(resource.Type in types)) throw new Error(`The sandbox cannot deploy ${id}: unknown type ${resource.Type}.`);
    if (resource.Condition) throw new Error(`The sandbox cannot deploy ${id}: it has a condition.`);
    const dependencies = dependenciesOf(resource);
    for (const dependency of dependencies) visit(dependency, [...path, id]);
    order.set(id, dependencies);
  }
  for (const id of Object.keys(template.Resources)) visit(id, []);
  return order;
}

/** Returns a function that deploys a template, and from its second call on brings the same stack up to date. */
export function createDeployer(types: ResourceTypes): (template: Template) => Promise<Outputs> {
  const deployed = new Map<string, Created<never> & { properties: Properties }>();

  const lookup: Lookup = (id, attribute) => {
    const value = attribute ? deployed.get(id)?.attributes?.[attribute] : deployed.get(id)?.ref;
    if (value === undefined) throw new Error(`The sandbox has no value for ${id}.${attribute ?? 'Ref'}.`);
    return value;
  };

  async function deployResource(template: Template, id: string): Promise<void> {
    const { Type = '', Properties = {} } = template.Resources[id] ?? {};
    const properties = resolveIntrinsics(Properties, lookup) as Properties;
    const existing = deployed.get(id);
    if (!existing) {
      const created = await types[Type]?.(properties as never, physicalName(id));
      if (created) deployed.set(id, { ...created, properties });
      return;
    }
    const changed = Object.keys({ ...existing.properties, ...properties }).filter(
      (key) => !isDeepStrictEqual(existing.properties[key], properties[key]),
    );
    const fixed = changed.find((key) => !existing.update?.properties.includes(key));
    if (fixed) throw new Error(`${fixed} cannot change in a running sandbox. Take it down and up again.`);
    if (changed.length > 0) await existing.update?.apply(properties as never);
    existing.properties = properties;
  }

  return async (template) => {
    const order = orderOf(template, types);
    const removed = [...deployed.keys()].find((id) => !order.has(id));
    if (removed) throw new Error(`${removed} cannot be removed from a running sandbox. Take it down and up again.`);

    const work = new Map<string, Promise<void>>();
    for (const [id, dependencies] of order) {
      const ready = Promise.all([...dependencies].flatMap((dependency) => work.get(dependency) ?? []));
      const explain = (cause: Error) =>
        Promise.reject(new Error(`Could not deploy ${id}: ${cause.message}`, { cause }));
      work.set(
        id,
        ready.then(() => deployResource(template, id).catch(explain)),
      );
    }
    const failure = (await Promise.allSettled(work.values())).find((result) => result.status === 'rejected');
    if (failure) throw failure.reason;

    const outputs = Object.entries(template.Outputs ?? {});
    return Object.fromEntries(outputs.map(([key, { Value }]) => [key, String(resolveIntrinsics(Value, lookup))]));
  };
}
