import type { Server, Socket } from 'node:net';
import type { HostKind } from '../programs/host-kinds.ts';

export interface HostSpec {
  readonly instanceId: string;
  /** A `bare` image has no Docker, Consul, Nomad or unzip. */
  readonly image: 'full' | 'bare';
  readonly bus: 'nvme' | 'xen';
  readonly region: string;
  readonly zone: string;
  readonly vpcId: string;
  readonly privateIp: string;
  /** As EC2 hands it to the instance: decoded from base64, and perhaps gzip. */
  readonly userData?: Buffer;
  /** Only a virtual machine has a disk for its root volume. */
  readonly root?: { readonly volumeId: string; readonly sizeGiB: number };
  /** Other volumes mapped at launch, already made with `createDisk`. */
  readonly disks: readonly { readonly volumeId: string; readonly device: string }[];
  /** The keys of the instance's role, which on AWS the metadata service gives out. */
  readonly credentials?: { readonly accessKeyId: string; readonly secretAccessKey: string };
}

export interface FirewallRule {
  readonly protocol: 'tcp' | 'udp' | 'icmp' | 'all';
  readonly ports?: { readonly from: number; readonly to: number };
  /** References to security groups are already resolved to their members' addresses. */
  readonly cidrs: readonly string[];
}

/** Names are in lower case, with their final dot. */
export interface PrivateZone {
  readonly name: string;
  readonly addresses: Readonly<Record<string, readonly string[]>>;
}

export interface HostNetwork {
  readonly ingress: readonly FirewallRule[];
  readonly egress: readonly FirewallRule[];
  /** Whether it has a public address or NAT, and so reaches the mirror that stands in for the internet. */
  readonly internet: boolean;
  /** The names that its VPC's resolver knows. */
  readonly zones?: readonly PrivateZone[];
}

/** A Run Command invocation, with the document's parameters already put into its script. */
export interface HostCommand {
  readonly documentName: string;
  readonly parameters: Readonly<Record<string, string>>;
  readonly script: string;
  readonly timeoutSeconds: number;
}

export interface CommandResult {
  readonly exitCode: number;
  readonly stdout: string;
  readonly stderr: string;
  readonly timedOut: boolean;
}

/** An address in a VPC that is no host's, such as a load balancer's. */
export interface NetworkInterface {
  listen(port: number): Promise<Server>;
  connect(address: string, port: number): Promise<Socket>;
  close(): Promise<void>;
}

/** What stands behind the gateway's instances and volumes. */
export interface Hosts {
  readonly kind: HostKind;
  /** Resolves once the host is powered on, which is before it has booted. */
  launch(host: HostSpec): Promise<void>;
  stop(instanceId: string): Promise<void>;
  start(instanceId: string): Promise<void>;
  reboot(instanceId: string): Promise<void>;
  /** Also detaches its disks. */
  terminate(instanceId: string): Promise<void>;
  /** Whether it has booted far enough for an SSM agent to be running. */
  isUp(instanceId: string): boolean;
  run(instanceId: string, command: HostCommand): Promise<CommandResult>;
  /** What to spawn to run `argv` in the host. Only for hosts that run real programs. */
  commandLine?(instanceId: string, argv: readonly string[]): string[];
  consoleOutput(instanceId: string): Promise<string>;
  /** After a change of instance profile. Only for hosts on which something can use the keys. */
  setCredentials?(instanceId: string, credentials: HostSpec['credentials']): void;
  /** The whole state, by instance id. Called before `launch` and after every change. */
  setNetwork(networks: ReadonlyMap<string, HostNetwork>): Promise<void>;
  /** Only for hosts that share a real network. */
  addInterface?(place: Pick<HostSpec, 'vpcId' | 'privateIp'>): Promise<NetworkInterface>;

  createDisk(volumeId: string, sizeGiB: number, snapshotId?: string): Promise<void>;
  resizeDisk(volumeId: string, sizeGiB: number): Promise<void>;
  /** Only for hosts whose root is a disk. */
  resizeRootDisk?(volumeId: string, sizeGiB: number): Promise<void>;
  snapshotDisk(volumeId: string, snapshotId: string): Promise<void>;
  deleteDisk(volumeId: string): Promise<void>;
  attachDisk(instanceId: string, volumeId: string, device: string): Promise<void>;
  /** False, with nothing changed, while the disk is mounted. */
  detachDisk(instanceId: string, volumeId: string): Promise<boolean>;

  /** Leaves no process, mount, loop device or namespace. */
  close(): Promise<void>;
}

/** Hosts that run real programs. */
export interface RealHosts extends Hosts {
  /**
   * Makes a port of this machine's 127.0.0.1 answer at 127.0.0.1 in every host that is launched from now on, and in
   * the containers that are there already.
   */
  expose(port: number): Promise<void>;
  /** Exposes the gateway, and points at it the programs that call AWS. Before the first launch. */
  useGateway(port: number): Promise<void>;
  /** What any root process can spawn to run `argv` in the host, with its own input and output. Good for this boot. */
  commandLine(instanceId: string, argv: readonly string[]): string[];
}
