import { blocksOf, parseHcl, type Block, type Body } from './hcl.ts';

export interface Service {
  Name: string;
  PortLabel?: string;
  Tags?: string[];
}

export interface Task {
  Name: string;
  Driver: string;
  Config?: Record<string, unknown>;
  Resources?: { MemoryMB?: number };
  Services?: Service[];
  Templates?: { DestPath: string; EmbeddedTmpl: string }[];
  CSIPluginConfig?: { ID: string; Type: string };
}

export interface Group {
  Name: string;
  Count?: number;
  Constraints?: Constraint[];
  Services?: Service[];
  Volumes?: Record<string, { Type: string; Source: string }>;
  Networks?: { Mode?: string }[];
  Tasks: Task[];
}

export interface Constraint {
  LTarget?: string;
  RTarget?: string;
  Operand?: string;
}

/** The fields of a job that the model acts on. */
export interface Job {
  ID: string;
  Namespace?: string | null;
  Type?: string;
  Datacenters?: string[];
  NodePool?: string;
  Meta?: Record<string, string>;
  Constraints?: Constraint[];
  TaskGroups: Group[];
}

const services = (body: Body): object[] =>
  blocksOf(body, 'service').map(({ attributes }) => ({
    Name: attributes['name'],
    PortLabel: attributes['port'],
    Tags: attributes['tags'],
  }));

const constraints = (body: Body): object[] =>
  blocksOf(body, 'constraint').map(({ attributes }) => ({
    LTarget: attributes['attribute'],
    RTarget: attributes['value'],
    Operand: attributes['operator'] ?? '=',
  }));

const task = (block: Block): object => ({
  Name: block.label,
  Driver: block.attributes['driver'],
  Config: blocksOf(block, 'config')[0]?.attributes,
  Resources: { MemoryMB: blocksOf(block, 'resources')[0]?.attributes['memory'] },
  Services: services(block),
  Templates: blocksOf(block, 'template').map(({ attributes }) => ({
    DestPath: attributes['destination'],
    EmbeddedTmpl: attributes['data'],
  })),
});

const group = (block: Block): object => ({
  Name: block.label,
  Count: Number(block.attributes['count'] ?? 1),
  Constraints: constraints(block),
  Services: services(block),
  Networks: blocksOf(block, 'network').map(({ attributes }) => ({ Mode: attributes['mode'] })),
  Volumes: Object.fromEntries(
    blocksOf(block, 'volume').map(({ label = '', attributes }) => [
      label,
      { Type: attributes['type'], Source: attributes['source'] },
    ]),
  ),
  Tasks: blocksOf(block, 'task').map(task),
});

export function parseJob(hcl: string, variables: string): object {
  const given = parseHcl(variables).attributes;
  const declared = new Map(
    blocksOf(parseHcl(hcl), 'variable').map((block) => [block.label, block.attributes['default']]),
  );
  const undeclared = Object.keys(given).find((name) => !declared.has(name));
  if (undeclared) throw new Error(`Undefined variable; "${undeclared}" was set but is not declared`);
  const body = parseHcl(hcl, (name) => {
    const value = given[name] ?? declared.get(name);
    if (value === undefined) throw new Error(`Unset variable "${name}"`);
    return value;
  });
  const [job] = blocksOf(body, 'job');
  if (!job?.label) throw new Error('input.hcl: Missing job block');
  return {
    ID: job.attributes['id'] ?? job.label,
    Name: job.label,
    Namespace: job.attributes['namespace'] ?? null,
    Type: job.attributes['type'],
    Datacenters: job.attributes['datacenters'],
    NodePool: job.attributes['node_pool'],
    Meta: blocksOf(job, 'meta')[0]?.attributes ?? null,
    Constraints: constraints(job),
    TaskGroups: blocksOf(job, 'group').map(group),
  };
}
