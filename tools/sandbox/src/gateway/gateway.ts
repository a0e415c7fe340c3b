import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { ADMIN_CREDENTIALS } from './account.ts';
import { motoBackend, type Backend } from './backend.ts';
import { startBackground } from './background.ts';
import { createLag } from './ec2/lag.ts';
import type { Ec2 } from './ec2/model.ts';
import { networkSync } from './ec2/reachability.ts';
import { ec2Service } from './ec2/service.ts';
import { motoTopology, seedDefaultVpc } from './ec2/topology.ts';
import { elbService } from './elb/service.ts';
import { createFaults } from './faults.ts';
import { makeHostile } from './hostile.ts';
import { createGuard, type Guard } from './iam/guard.ts';
import { motoIdentities } from './iam/identities.ts';
import { createKeyring } from './iam/keyring.ts';
import { loadSimulator } from './iam/simulator.ts';
import { startMoto } from './moto.ts';
import { addOtherRegion } from './other-region/other-region.ts';
import { rateLimiter } from './rate-limits.ts';
import { route53Service } from './route53/service.ts';
import { requestListener } from './server.ts';
import { acmService, type Certificates } from './services/acm.ts';
import { cloudWatchLogsService } from './services/cloudwatch-logs.ts';
import { dynamodbService } from './services/dynamodb.ts';
import { ecrService } from './services/ecr.ts';
import { iamService, stsService } from './services/iam.ts';
import { kmsService, motoKeys } from './services/kms.ts';
import { pricingService } from './services/pricing.ts';
import { s3Service } from './services/s3.ts';
import { secretsManagerService } from './services/secrets-manager.ts';
import { serviceQuotasService } from './services/service-quotas.ts';
import { ssmService } from './ssm/service.ts';
import type { CallRecord, CommandRecord, Gateway, GatewayOptions, Latency, ServiceHandler } from './types.ts';

/** Long enough that a caller sees each passing state, short enough not to slow a test. */
const BRIEF: Latency = { instanceRunning: 0.1, ssmRegistration: 0, volumeCreate: 0.05, volumeAttach: 0.05, command: 0 };
/** Longer than any client keeps an idle connection, so that the server never closes one that is being reused. */
const KEEP_ALIVE_MS = 3_600_000;

function createEc2(options: GatewayOptions, backend: Backend): Ec2 {
  const base = {
    instances: new Map(),
    zones: new Map(),
    loadBalancers: new Map(),
    topology: motoTopology(backend),
    hosts: options.hosts,
  };
  return {
    ...base,
    volumes: new Map(),
    snapshots: new Map(),
    syncNetwork: networkSync(base),
    background: startBackground(options.log),
    faults: createFaults(),
    identities: motoIdentities(backend),
    keyring: createKeyring(Date.now),
    keys: motoKeys(backend),
    onStateChange: options.onStateChange,
    latency: { ...BRIEF, ...options.latency },
    ...(options.hostile && { lag: createLag(Date.now), metadataTags: true }),
  };
}

function createServices(
  ec2: Ec2,
  backend: Backend,
  guard: Guard,
  commands: CommandRecord[],
  ssm: { server: Server; defaultTier: string },
): Map<string, ServiceHandler> {
  const deps = { backend, guard, commands, keys: ec2.keys, identities: ec2.identities, keyring: ec2.keyring };
  return new Map([
    ['dynamodb', dynamodbService(deps)],
    ['ec2', ec2Service(ec2, deps)],
    ['iam', iamService(deps)],
    ['kms', kmsService(deps)],
    ['logs', cloudWatchLogsService(deps)],
    ['pricing', pricingService(deps)],
    ['route53', route53Service(ec2, deps)],
    ['s3', s3Service(deps)],
    ['secretsmanager', secretsManagerService(deps)],
    ['servicequotas', serviceQuotasService(deps)],
    ['ssm', ssmService(ec2, { ...deps, ...ssm })],
    ['sts', stsService(deps)],
  ]);
}

/** Starts moto, and on loopback the one endpoint through which every AWS call of the sandbox reaches it. */
export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { directory, log } = options;
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS });
  await once(server.listen(options.port ?? 0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const url = `http://127.0.0.1:${port}`;
  const starting = startMoto({ directory, gatewayUrl: url, log });

  async function stopServers(): Promise<void> {
    server.close();
    server.closeAllConnections();
    await (await starting.catch(() => undefined))?.close();
  }

  try {
    const [moto, simulate] = await Promise.all([starting, loadSimulator(log)]);
    const backend = motoBackend(moto.port);
    await seedDefaultVpc(backend);
    const ec2 = createEc2(options, backend);
    const { keyring, faults, identities } = ec2;
    const guard = createGuard({ identities, simulate, log });
    const calls: CallRecord[] = [];
    const commands: CommandRecord[] = [];
    const defaultTier = options.hostile ? 'Advanced' : 'Standard';
    const services = createServices(ec2, backend, guard, commands, { server, defaultTier });
    const ecr = ecrService({ guard });
    services.set('ecr', ecr.handler);
    const certificates: Certificates = new Map();
    const elb = elbService(ec2, { backend, guard, certificates });
    services.set('elasticloadbalancing', elb.handler).set('acm', acmService(certificates, { guard }));
    if (ec2.lag) makeHostile(services, ec2, ec2.lag, backend);
    const failOver = addOtherRegion(services, ec2, { backend, guard });
    const throttle = options.rateLimits ? rateLimiter(Date.now) : undefined;
    server.on('request', requestListener({ services, keyring, faults, throttle, calls, log }));
    return {
      ...{ url, port, calls, commands, faults, failOver },
      adminCredentials: ADMIN_CREDENTIALS,
      denials: guard.denials,
      credentialsFor: keyring.credentialsFor,
      authenticate: async (request, signingName) => keyring.authenticate(request, signingName),
      authorize: (principal, action, resource, context) =>
        guard.check({ principal, action }, () => [{ action, resource, context }]),
      authorizeKey: (principal, actions, keyId, via) =>
        guard.check({ principal, action: via }, () => ec2.keys.needs(keyId, actions, { via })),
      ecrAdmits: ecr.admits,
      forwardToBalancer: elb.forward,
      addService: (signingName, handler) => void services.set(signingName, handler),
      async close() {
        await ec2.background.close();
        await elb.close();
        await stopServers();
      },
    };
  } catch (error) {
    await stopServers();
    throw error;
  }
}
