export interface ClusterFile {
  readonly version: 1;
  readonly name: string;
  readonly network: object;
  readonly groups: Readonly<Record<string, object>>;
}

export const cluster = (name: string, groups: ClusterFile['groups']): ClusterFile => ({
  version: 1,
  name,
  network: { vpc: 'default' },
  groups,
});

export function consulAndNomad(
  name: string,
  servers: number,
  clients: number,
  volumes: 'volumes' | 'none',
): ClusterFile {
  const withVolume = (volume: string, mount: string): object =>
    volumes === 'none' ? {} : { volumes: { [volume]: { size: 20, mount, retain: false } } };
  return cluster(name, {
    server: { count: servers, roles: ['consul-server', 'nomad-server'], ...withVolume('state', '/opt/data') },
    client: { count: clients, roles: ['nomad-client'], ...withVolume('data', '/srv/data') },
  });
}

/** Ready once the instances run with their volumes attached, which is all that Terraform waits for. */
export const plainMachines = (name: string, count: number): ClusterFile =>
  cluster(name, {
    node: { count, instanceType: 'm5.large', ssm: false, volumes: { data: { size: 20, retain: false } } },
  });
