const json = (status: number, body: unknown) => ({ status, output: JSON.stringify(body) });
const NOT_FOUND = json(404, { kind: 'Status', reason: 'NotFound' });
const CLUSTERS = '/k8s/clusters/local/apis/provisioning.cattle.io/v1/namespaces/fleet-default/clusters';
const CLUSTER_API = '/k8s/clusters/local/apis/cluster.x-k8s.io';
const MACHINES = `${CLUSTER_API}/v1beta2/namespaces/fleet-default/machines`;

/** A stand-in for Rancher's HTTP API, in memory. Its conditions always say ready, as stale ones do. */
export class FakeRancher {
  password: string | undefined;
  serverUrl = '';
  down = false;
  /** So many calls get a page of HTML first. */
  starting = 2;
  tokens = new Map();
  clusters = new Map();
  machines = new Map();
  #serial = 0;
  #registrationReads = 0;

  issue(fields = {}) {
    const id = `token-${++this.#serial}`;
    const token = { ...fields, id, token: `${id}:secret-${this.#serial}` };
    this.tokens.set(id, token);
    return token;
  }

  register(token: string, labels: string[], becomesNode: boolean): boolean {
    const name = /^join-(.+)$/.exec(token)?.[1];
    if (!this.clusters.has(name)) return false;
    const all = { ...Object.fromEntries(labels.map((label) => label.split('='))), cluster: name };
    const machine = `custom-${all['drover.io/instance-id']}`;
    this.machines.set(machine, {
      metadata: { name: machine, labels: all },
      status: becomesNode ? { nodeRef: {} } : {},
    });
    return true;
  }

  answer({ method, url, headers, body }) {
    if (this.down || !this.password) return { status: 0, output: 'Connection refused' };
    const { pathname: path, searchParams } = new URL(url);
    const given = JSON.parse(body ?? '{}');
    if (path === '/ping') return { status: 200, output: 'pong' };
    if (this.starting-- > 0) return { status: 200, output: '<html>API Aggregation not ready</html>' };
    if (path === '/rancherversion') return json(200, { Version: 'v2.15.2' });
    if (path === '/cacerts') return { status: 200, output: '-----BEGIN CERTIFICATE-----' };
    if (path === '/v1-public/login') {
      return given.password === this.password
        ? json(201, this.issue({ description: given.description }))
        : json(401, {});
    }
    const caller = [...this.tokens.values()].find(({ token }) => headers.Authorization === `Bearer ${token}`);
    if (!caller) return json(401, { message: 'must authenticate' });
    if (path.startsWith('/v3/')) return this.#management(method, path.split('/').slice(2), given, caller);
    return this.#kubernetes(method, path, given, searchParams);
  }

  #management(method: string, [type, id], given, caller) {
    switch (`${method} ${type}`) {
      case 'GET tokens':
        return json(200, { data: [...this.tokens.values()].map(({ id, description }) => ({ id, description })) });
      case 'POST tokens':
        return json(201, this.issue(given));
      case 'DELETE tokens':
        if (id === caller.id) return json(400, {});
        return this.tokens.delete(id) ? { status: 204, output: '' } : NOT_FOUND;
      case 'GET users':
        return json(200, { data: [{ id: 'user-abcde' }] });
      case 'POST users':
        this.password = given.newPassword;
        return json(200, {});
      case 'PUT settings':
      case 'GET settings':
        return json(200, { value: (this.serverUrl = given.value ?? this.serverUrl) });
      case 'GET clusterregistrationtokens': {
        const token = this.#registrationReads++ > 0 && this.serverUrl ? `join-${id.slice(4).split(':')[0]}` : '';
        return json(200, { token, nodeCommand: token });
      }
      default:
        return NOT_FOUND;
    }
  }

  #kubernetes(method: string, path: string, given, query: URLSearchParams) {
    const name = given.metadata?.name ?? path.split('/').at(-1);
    if (path === CLUSTER_API) return json(200, { preferredVersion: { version: 'v1beta2' } });
    if (path === MACHINES) {
      const cluster = query.get('labelSelector').split('=')[1];
      return json(200, {
        items: [...this.machines.values()].filter(({ metadata }) => metadata.labels.cluster === cluster),
      });
    }
    if (method === 'DELETE')
      return (path.startsWith(CLUSTERS) ? this.clusters : this.machines).delete(name) ? json(200, {}) : NOT_FOUND;
    if (method === 'POST' && this.clusters.has(name)) return json(409, {});
    if (method !== 'GET') {
      const conditions = ['Updated', 'Ready'].map((type) => ({ type, status: 'True' }));
      this.clusters.set(name, { ...given, status: { clusterName: `c-m-${name}`, conditions } });
    }
    return this.clusters.has(name) ? json(200, this.clusters.get(name)) : NOT_FOUND;
  }
}
