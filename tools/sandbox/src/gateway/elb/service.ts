import { createQueue } from '../../hosts/containers/queue.ts';
import { AwsError } from '../aws-error.ts';
import type { Backend } from '../backend.ts';
import type { Ec2 } from '../ec2/model.ts';
import type { Guard } from '../iam/guard.ts';
import { Params } from '../params.ts';
import type { Certificates } from '../services/acm.ts';
import type { Reply, ServiceHandler, ServiceRequest } from '../types.ts';
import { formOf } from '../wire.ts';
import { queryReply, SERVICE, type Elb } from './model.ts';
import { needsOf } from './permissions.ts';
import { readBalancers, readListeners, readTargetGroups } from './settings.ts';
import { targetCall } from './targets.ts';
import { takeTls, withTls } from './tls.ts';
import { createTraffic, type Traffic } from './traffic.ts';

/** Classic load balancers share the endpoint and some calls' names. They are only records in moto. */
const CLASSIC_VERSION = '2012-06-01';

function checkName(name: string | undefined): void {
  if (name !== undefined && !/^(?!-|internal-)[a-zA-Z0-9-]{1,32}(?<!-)$/.test(name)) {
    throw new AwsError('ValidationError', `'${name}' must be at most 32 letters, digits and inner hyphens`);
  }
}

/** moto holds the settings of load balancers. The gateway adds their targets, health checks and traffic. */
export function elbService(
  ec2: Ec2,
  { backend, guard, certificates }: { backend: Backend; guard: Guard; certificates: Certificates },
): Pick<Traffic, 'forward' | 'close'> & { handler: ServiceHandler } {
  const elb: Elb = { ec2, certificates, targetGroups: new Map(), listeners: [], tls: new Map(), interfaces: new Map() };
  const [traffic, inTurn] = [createTraffic(elb), createQueue()];
  const networkBalancers = new Set<string>();

  /** moto gives a network load balancer and its listeners the ARNs of an application load balancer. */
  async function askMoto(request: ServiceRequest, form: URLSearchParams): Promise<Reply> {
    const { action } = request;
    if (form.get('Type') === 'network') networkBalancers.add(form.get('Name') ?? '');
    const given =
      /^(Create|Modify)Listener$/.test(action) && form.has('Protocol') ? { tls: takeTls(elb, form) } : undefined;
    const body = Buffer.from(String(form).replace(/(loadbalancer|listener)%2Fnet%2F/g, '$1%2Fapp%2F'));
    let reply = await backend.forward(SERVICE, { ...request, body });
    if (reply.status < 400 && /^(Create|Modify|Describe)Listeners?$/.test(action))
      reply = withTls(elb, action, reply, given);
    const asInAws = (arn: string, type: string, name: string) =>
      networkBalancers.has(name) ? `${type}/net/${name}` : arn;
    return { ...reply, body: reply.body.toString().replace(/(loadbalancer|listener)\/app\/([\w-]+)/g, asInAws) };
  }

  async function follow(action: string, params: Params): Promise<void> {
    if (action === 'ModifyTargetGroupAttributes') {
      const group = elb.targetGroups.get(params.required('TargetGroupArn'));
      for (const one of params.items('Attributes.member'))
        group?.attributes.set(one.required('Key'), one.required('Value'));
    }
    if (action.endsWith('TargetGroup')) await readTargetGroups(elb, backend);
    if (/LoadBalancer$|^Set(Subnets|SecurityGroups)$/.test(action))
      await readBalancers(elb, backend).then(ec2.syncNetwork);
    if (/Listener$|^DeleteLoadBalancer$/.test(action)) await readListeners(elb, backend).then(traffic.follow);
  }

  const handler: ServiceHandler = async (request) => {
    const [{ action }, form] = [request, formOf(request)];
    const params = Params.from(form);
    await guard.check(request, () => needsOf(ec2, backend, action, params));
    checkName(params.text('Name'));
    const result = await targetCall(elb, action, params);
    if (result) return queryReply(action, result);
    const reply = await askMoto(request, form);
    const hasChanged = reply.status < 400 && !action.startsWith('Describe') && form.get('Version') !== CLASSIC_VERSION;
    if (hasChanged) await inTurn(() => follow(action, params));
    return reply;
  };
  return { handler, forward: traffic.forward, close: () => inTurn(traffic.close) };
}
