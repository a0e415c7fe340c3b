import type { EC2Client } from '@aws-sdk/client-ec2';
import type { Program } from '../program.ts';
import { CLOUDWATCH_INSTALLER } from './cloudwatch-agent.ts';
import { Consul } from './consul.ts';
import { addEbsDriver } from './ebs-driver.ts';
import { CHANGE_SETUP, PATCH } from './live-scripts.ts';
import { Nomad } from './nomad.ts';
import { AGENT_INSTALLER, RKE2, SystemAgent } from './rancher/agent.ts';
import { K3s } from './rancher/k3s.ts';
import { Vault } from './vault.ts';

/** Makes the programs of one set of simulated hosts, which share state. With `ec2`, Nomad's CSI volumes are EBS volumes. */
export function createPrograms(ec2?: () => Promise<EC2Client>): readonly Program[] {
  const consul = new Consul();
  const nomad = new Nomad(consul);
  if (ec2) addEbsDriver(nomad, ec2);
  const scripts = [AGENT_INSTALLER, CLOUDWATCH_INSTALLER, CHANGE_SETUP, PATCH];
  return [consul, nomad, new Vault(), new K3s(), new SystemAgent(), RKE2, ...scripts];
}
