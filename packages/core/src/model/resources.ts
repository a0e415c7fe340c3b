/** The AWS resources that software can ask for, by kind. core/network/resources makes and removes them. */
export interface ResourceKinds {
  /** A private hosted zone, in which `name` is the private addresses of `groups` for the VPCs of `clients`. */
  'private-name': { readonly name: string; readonly groups: readonly string[]; readonly clients: readonly string[] };
  /**
   * A record in the user's zone, for the balancer of the `exposed` ports, or else the software's, or else the nodes of
   * `groups`. With no zone it is printed.
   */
  'public-name': {
    readonly name: string;
    readonly groups: readonly string[];
    readonly zoneId?: string;
    readonly exposed?: 'internal' | 'public';
  };
  /** Tags on the subnets of a network that Drover created. For an existing network they are printed. */
  'subnet-tags': Readonly<Record<'public' | 'private', Readonly<Record<string, string>>>>;
  /** The cluster's one KMS key, which only the roles of `groups` may use. It stays for as long as the cluster's secrets. */
  'cluster-key': { readonly groups: readonly string[] };
  /** A CloudWatch log group. With `retain` it outlives the cluster, and a later cluster of that name writes on in it. */
  'log-group': { readonly name: string; readonly keepDays: number; readonly retain: boolean };
  /** Makes nothing. On removal, lists the load balancers and volumes that have this tag, as made by `maker`. */
  'made-by-workloads': { readonly tagKey: string; readonly maker: string };
}

export type Resource = {
  [Kind in keyof ResourceKinds]: { readonly kind: Kind } & ResourceKinds[Kind];
}[keyof ResourceKinds];
