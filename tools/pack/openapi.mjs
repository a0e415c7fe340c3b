// The OpenAPI document, from the routes' comments and the types in the API's contract.
import { VERSION } from '@drover/core';
import { clusterFileSchema } from '@drover/core/cluster-file';
import { ROUTES } from '@drover/core/contract';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createGenerator } from 'ts-json-schema-generator';

const ROOT = join(import.meta.dirname, '..', '..');
const CONTRACT = join(ROOT, 'packages/core/src/api/contract.ts');
const CHANGE_FLAGS = ['upgrade', 'allowReplace', 'allowRemove', 'allowDowntime', 'deleteVolumes'];
const WITH_FILE = ['POST /v1/clusters', 'PUT /v1/clusters/{name}', 'POST /v1/clusters/{name}/plan'].flatMap((route) => [
  route,
  route.replace('/v1/', '/v1/prefixes/{prefix}/'),
]);

const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const content = (type, name) => ({ [type]: { schema: ref(name) } });

/** Each route's comment starts with its status and the type of its answer, and names its parameters as `?name=`. */
function describe(route, source) {
  const before = source.slice(0, source.indexOf(`'${route}':`));
  const comment = before
    .slice(before.lastIndexOf('/**'))
    .replace(/\/\*\*|\*\/|\n\s*\*?/g, ' ')
    .trim();
  const [, status, type, rest] = /^(\d{3}) (\w+)[.,]?\s*(.*)$/.exec(comment) ?? [];
  if (!type) throw new Error(`The comment on ${route} must start with a status and a type.`);
  const query = new Set([
    ...[...rest.matchAll(/\?(\w+)=/g)].map(([, name]) => name),
    ...(/paged/i.test(rest) ? ['limit', 'after'] : []),
    ...(WITH_FILE.includes(route) || /flags of apply/.test(rest) ? CHANGE_FLAGS : []),
  ]);
  return { status, type, rest, query };
}

function operation(route, { status, type, rest, query }) {
  const [method, path] = route.split(' ');
  const words = path
    .split('/')
    .slice(2)
    .map((part) => part.replace(/^\{(.)(.*)\}$/, (_, a, b) => `By${a.toUpperCase()}${b}`));
  const parameter = (where) => (name) => ({ name, in: where, required: where === 'path', schema: { type: 'string' } });
  return {
    operationId: method.toLowerCase() + words.map((word) => word[0].toUpperCase() + word.slice(1)).join(''),
    description: rest,
    parameters: [
      ...[...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => name).map(parameter('path')),
      ...[...query].map(parameter('query')),
    ],
    ...(WITH_FILE.includes(route) && {
      requestBody: { required: true, content: content('application/json', 'ClusterSpec') },
    }),
    responses: {
      [status]: { description: type, content: content('application/json', type) },
      default: { description: 'A problem', content: content('application/problem+json', 'ProblemDocument') },
    },
  };
}

export function openApiDocument() {
  const source = readFileSync(CONTRACT, 'utf8');
  const generator = createGenerator({
    path: CONTRACT,
    skipTypeCheck: true,
    additionalProperties: true,
    expose: 'export',
  });
  const paths = {};
  const types = new Set(['ProblemDocument']);
  for (const route of Object.keys(ROUTES)) {
    const [method, path] = route.split(' ');
    const described = describe(route, source);
    types.add(described.type);
    (paths[path] ??= {})[method.toLowerCase()] = operation(route, described);
  }
  types.delete('ClusterSpec');
  const { $schema, definitions, ...file } = clusterFileSchema();
  const schemas = Object.assign(
    { ClusterSpec: file },
    definitions,
    ...[...types].map((type) => generator.createSchema(type).definitions),
  );
  const sigv4 = { type: 'apiKey', in: 'header', name: 'Authorization', 'x-amazon-apigateway-authtype': 'awsSigv4' };
  const document = {
    openapi: '3.1.0',
    info: { title: 'Drover', version: VERSION },
    security: [{ sigv4: [] }],
    paths,
    components: { schemas, securitySchemes: { sigv4 } },
  };
  return JSON.parse(JSON.stringify(document).replaceAll('#/definitions/', '#/components/schemas/'));
}
