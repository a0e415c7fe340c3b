import type { Backend } from '../backend.ts';
import type { Params } from '../params.ts';
import type { Reply, ServiceRequest } from '../types.ts';

/**
 * Passes a change on to moto, which drops the tags of new DHCP options, holds replaced options to be in use for ever,
 * and deletes a VPC's options along with it.
 */
export async function forwardMindingDhcp(backend: Backend, request: ServiceRequest, params: Params): Promise<Reply> {
  const { action } = request;
  if (action === 'AssociateDhcpOptions' || action === 'DeleteVpc') {
    await backend.query('ec2', 'AssociateDhcpOptions', { DhcpOptionsId: 'default', VpcId: params.required('VpcId') });
  }
  const reply = await backend.forward('ec2', request);
  const id = action === 'CreateDhcpOptions' && /<dhcpOptionsId>(.*?)</.exec(reply.body.toString())?.[1];
  const fields = params
    .items('TagSpecification')
    .flatMap((specification) => specification.items('Tag'))
    .flatMap((tag, index) => tag.names().map((name) => [`Tag.${index + 1}.${name}`, tag.text(name) ?? ''] as const));
  if (id && fields.length > 0)
    await backend.query('ec2', 'CreateTags', { 'ResourceId.1': id, ...Object.fromEntries(fields) });
  return reply;
}
