import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs, promisify } from 'node:util';
import { EC2Client } from '@aws-sdk/client-ec2';
import { Server, ServerCredentials, status, type handleUnaryCall, type ServiceDefinition } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { controllerService, firstZone } from './controller.ts';
import { credentialsFor } from './credentials.ts';
import { thisInstance } from './instance.ts';
import { nodeService } from './node.ts';
import { tagIn } from './parameters.ts';
import { features, Refusal, type Service } from './protocol.ts';

// This stand-in for the EBS CSI driver takes `controller`, `node` or `all`, `--endpoint` and `--extra-tags`. It ignores
// the real driver's logging and metadata flags, and fails on any other. It serves ext4 and xfs volumes with a single
// writer, by default 100 GiB of ext4 in the region's first zone. The controller is healthy while
// DescribeAvailabilityZones succeeds, and neither mode starts off the host network.

const QUIET = /^Probe$|Get/;

const handlerFor =
  (method: string, work: Service[string]): handleUnaryCall<unknown, object> =>
  ({ request }, reply) => {
    if (!QUIET.test(method)) console.error(method, JSON.stringify(request));
    Promise.resolve(request as never)
      .then(work)
      .then(
        (answer) => reply(null, answer),
        (error: Error) => {
          const details = error instanceof Refusal ? error.message : String(error);
          console.error(`${method} failed: ${details}`);
          reply({ code: error instanceof Refusal ? error.code : status.INTERNAL, details });
        },
      );
  };

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    endpoint: { type: 'string', default: 'unix://tmp/csi.sock' },
    'extra-tags': { type: 'string', default: '' },
    'metadata-sources': { type: 'string' },
    logtostderr: { type: 'boolean' },
    v: { type: 'string' },
  },
});
const [mode = 'all'] = positionals;
if (!['controller', 'node', 'all'].includes(mode)) throw new Error(`The mode ${mode} is not controller, node or all.`);
console.error(`A stand-in for the EBS CSI driver, in ${mode} mode`);

const instance = await thisInstance();
const region = process.env['AWS_REGION'] ?? instance.zone.slice(0, -1);
const ec2 = mode === 'node' ? undefined : new EC2Client({ region, credentials: credentialsFor(instance, region) });
const extraTags = Object.fromEntries(values['extra-tags'].split(',').filter(Boolean).map(tagIn));

const services: Record<string, Service> = {
  Identity: {
    GetPluginInfo: () => ({ name: 'ebs.csi.aws.com', version: 'stand-in' }),
    GetPluginCapabilities: () => features({ controller: 1, topology: 2 }),
    async Probe() {
      if (ec2) await firstZone(ec2);
      return { ready: { value: true } };
    },
  },
  ...(ec2 && { Controller: controllerService(ec2, extraTags) }),
  ...(mode !== 'controller' && { Node: nodeService(instance) }),
};

const definitions = loadSync(join(import.meta.dirname, 'csi.proto'), { longs: Number, defaults: true });
const server = new Server();
for (const [name, service] of Object.entries(services)) {
  const handlers = Object.entries(service).map(([method, work]) => [method, handlerFor(method, work)] as const);
  server.addService(definitions[`csi.v1.${name}`] as ServiceDefinition, Object.fromEntries(handlers));
}

const socket = join('/', values.endpoint.replace(/^unix:/, ''));
rmSync(socket, { force: true });
await promisify(server.bindAsync.bind(server))(`unix://${socket}`, ServerCredentials.createInsecure());
// As process 1 it would otherwise ignore the signal.
process.on('SIGTERM', () => process.exit(0));
