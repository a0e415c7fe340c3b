import { sha256 } from './digest.ts';
import { MIRROR_NAME, type Resource, type Site } from './site.ts';

/** This is the registry of the gateway's account, in its region. */
export const ECR_HOST = '123456789012.dkr.ecr.us-east-1.amazonaws.com';

/** A stand-in for a registry that needs a login. */
export const PRIVATE_REGISTRY = {
  host: 'registry.sandbox.test',
  username: 'puller',
  password: 'sandbox-registry-password',
};

/** Registries other than Docker Hub whose names lead to the mirror on container hosts. */
export const REGISTRIES = ['public.ecr.aws', 'registry.k8s.io', PRIVATE_REGISTRY.host, ECR_HOST];

export interface Image {
  /** The whole file system, as an uncompressed tar archive. */
  readonly layer: Buffer;
  readonly entrypoint?: readonly string[];
  readonly command?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
}

/** Says whether a login, as `user:password`, may pull a repository's `manifests` or `blobs`. */
type Admits = (login: string, repository: string, part: string) => Promise<boolean>;

export interface Registry {
  readonly site: Site;
  readonly requireLogin: (host: string, admits: Admits) => void;
  /**
   * `name` is as a job gives it, with a tag: `busybox:1.37` or `public.ecr.aws/team/image:v1`. An image that is given
   * as a function is built when a host first asks for it.
   */
  readonly add: (name: string, image: Image | (() => Promise<Image>)) => void;
}

const OCI = 'application/vnd.oci.image';

const UNAUTHORIZED: Resource = {
  status: 401,
  headers: { 'www-authenticate': 'Basic realm="sandbox"', 'content-type': 'application/json' },
  body: Buffer.from(JSON.stringify({ errors: [{ code: 'UNAUTHORIZED', message: 'authentication required' }] })),
};

function locate(name: string): { base: string; tag: string } {
  const [, path, tag] = /^([^:]+):([^:/]+)$/.exec(name) ?? [];
  if (!path || !tag) throw new Error(`The image name ${name} needs a tag.`);
  const [first = '', ...rest] = path.split('/');
  if (REGISTRIES.includes(first)) return { base: `${first}/v2/${rest.join('/')}`, tag };
  if (first.includes('.')) throw new Error(`The mirror stands in for Docker Hub and ${REGISTRIES.join(', ')} only.`);
  return { base: `${MIRROR_NAME}/v2/${rest.length > 0 ? path : `library/${path}`}`, tag };
}

/** The pulling half of the OCI distribution API. */
export function createRegistry(): Registry {
  const resources = new Map<string, Resource>();
  const unbuilt = new Map<string, () => Promise<void>>();
  const { username, password } = PRIVATE_REGISTRY;
  const guards = new Map<string, Admits>([
    [PRIVATE_REGISTRY.host, (login) => Promise.resolve(login === `${username}:${password}`)],
  ]);

  function put(folder: string, mediaType: string, body: Buffer, tag?: string) {
    const digest = `sha256:${sha256(body)}`;
    const resource = { body, headers: { 'content-type': mediaType, 'docker-content-digest': digest } };
    for (const reference of [digest, tag ?? digest]) resources.set(`${folder}/${reference}`, resource);
    return { mediaType, digest, size: body.length };
  }
  const json = (value: unknown) => Buffer.from(JSON.stringify(value));

  function store(base: string, tag: string, image: Image): void {
    const layer = put(`${base}/blobs`, `${OCI}.layer.v1.tar`, image.layer);
    const Env = Object.entries({ PATH: '/usr/local/bin:/usr/bin:/bin', ...image.env }).map((pair) => pair.join('='));
    const settings = {
      architecture: process.arch === 'arm64' ? 'arm64' : 'amd64',
      os: 'linux',
      config: { Env, Entrypoint: image.entrypoint, Cmd: image.command },
      rootfs: { type: 'layers', diff_ids: [layer.digest] },
    };
    const config = put(`${base}/blobs`, `${OCI}.config.v1+json`, json(settings));
    const mediaType = `${OCI}.manifest.v1+json`;
    put(`${base}/manifests`, mediaType, json({ schemaVersion: 2, mediaType, config, layers: [layer] }), tag);
  }

  return {
    add(name, image) {
      const { base, tag } = locate(name);
      if (typeof image !== 'function') return store(base, tag, image);
      let building: Promise<void> | undefined;
      unbuilt.set(`${base}/manifests/${tag}`, () => (building ??= image().then((built) => store(base, tag, built))));
    },
    requireLogin: (host, admits) => void guards.set(host, admits),
    async site({ host, path, authorization = '' }) {
      const [, repository = '', part = ''] = /^\/v2\/(.+)\/(manifests|blobs)\/[^/]+$/.exec(path) ?? [];
      const login = Buffer.from(authorization.replace(/^Basic /, ''), 'base64').toString();
      if ((await guards.get(host)?.(login, repository, part)) === false) return UNAUTHORIZED;
      await unbuilt.get(host + path)?.();
      return path === '/v2/' ? { body: json({}) } : resources.get(host + path);
    },
  };
}
