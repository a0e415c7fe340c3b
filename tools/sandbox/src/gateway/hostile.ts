import { AwsError } from './aws-error.ts';
import type { Backend } from './backend.ts';
import { runtimeMonitoring } from './ec2/guardduty.ts';
import { notFound, typeOf } from './ec2/ids.ts';
import type { Lag } from './ec2/lag.ts';
import type { Ec2 } from './ec2/model.ts';
import { CREATES } from './ec2/permissions.ts';
import type { Reply, ServiceHandler, ServiceRequest } from './types.ts';
import { formOf } from './wire.ts';

// Besides the lags of ec2/lag.ts, a hostile account has these habits. Changes and deletions still show at once.
// - The first release of an Elastic IP answers InvalidNetworkInterfaceID.NotFound, and the address stays.
// - Parameter Store's default tier is Advanced, which takes kms:GenerateDataKey.
// - Instance metadata has the instance's tags by default, so a key with a slash or a space fails the launch.

interface Quirks {
  /** Throws what AWS answers in place of acting. */
  readonly before?: (action: string, form: URLSearchParams) => void;
  /** Follows a call that has succeeded. */
  readonly after: (action: string, form: URLSearchParams, reply: string) => Promise<void> | void;
}

function ec2Quirks(ec2: Ec2, lag: Lag, backend: Backend): Quirks {
  const monitor = runtimeMonitoring(ec2, backend);
  const released = new Set<string | null>();
  return {
    before(action, form) {
      const unseen = [...form].find(([name, id]) => !name.startsWith('Filter.') && lag.lags('id', id));
      if (unseen) throw notFound(unseen[1]);
      if (action === 'CreateNatGateway' && lag.lags('state', form.get('SubnetId') ?? ''))
        throw new AwsError('InvalidSubnet', `Subnet ${form.get('SubnetId')} was not found`);
      if (action !== 'ReleaseAddress' || released.has(form.get('AllocationId'))) return;
      released.add(form.get('AllocationId'));
      throw new AwsError('InvalidNetworkInterfaceID.NotFound', "The address's last interface does not exist");
    },
    async after(action, _, reply) {
      const type = action === 'RunInstances' ? 'instance' : CREATES[action];
      for (const id of type ? (reply.match(/(?<=>)[a-z]+-[0-9a-f]+(?=<)/g) ?? []) : []) {
        if (typeOf(id) !== type) continue;
        lag.created(id);
        const instance = ec2.instances.get(id);
        for (const volume of instance?.volumes ?? []) lag.created(volume.id);
        if (instance) await monitor(instance);
      }
    },
  };
}

const elbQuirks = (lag: Lag): Quirks => ({
  before(action, form) {
    const unseen =
      action === 'RegisterTargets' && [...form.values()].find((id) => id.startsWith('i-') && lag.lags('state', id));
    if (unseen) throw new AwsError('InvalidTarget', `The following targets are not in a running state: '${unseen}'`);
  },
  after(action, _, reply) {
    const arn =
      /^Create(LoadBalancer|TargetGroup)$/.test(action) && /<(?:LoadBalancer|TargetGroup)Arn>([^<]+)/.exec(reply)?.[1];
    if (arn) lag.created(arn);
  },
});

const iamQuirks = (lag: Lag): Quirks => ({
  after(action, form) {
    if (action === 'AddRoleToInstanceProfile') lag.created(form.get('InstanceProfileName') ?? '');
  },
});

/** The administrator meets none of them, as it stands for CloudFormation and for what an account had before. */
async function withQuirks({ before, after }: Quirks, handler: ServiceHandler, request: ServiceRequest): Promise<Reply> {
  if (request.principal.kind === 'admin') return handler(request);
  const form = formOf(request);
  before?.(request.action, form);
  const reply = await handler(request);
  if (reply.status < 400) await after(request.action, form, reply.body.toString());
  return reply;
}

/** Adds to the services what real accounts do, and a fresh sandbox does not. */
export function makeHostile(services: Map<string, ServiceHandler>, ec2: Ec2, lag: Lag, backend: Backend): void {
  const all = { ec2: ec2Quirks(ec2, lag, backend), elasticloadbalancing: elbQuirks(lag), iam: iamQuirks(lag) };
  for (const [name, quirks] of Object.entries(all)) {
    const handler = services.get(name);
    if (handler) services.set(name, (request) => withQuirks(quirks, handler, request));
  }
}
