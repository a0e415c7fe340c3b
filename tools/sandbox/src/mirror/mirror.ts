import type { Settings } from '@drover/core';
import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { ensureDebian } from '../programs/debian.ts';
import type { Log } from '../programs/execute.ts';
import { VERSIONS, type Program } from '../programs/hashicorp.ts';
import type { HostKind } from '../programs/host-kinds.ts';
import { aptSite } from './apt.ts';
import { realArchive, standInArchive } from './archives.ts';
import { busyboxImage } from './busybox.ts';
import { cloudWatchAgentSite } from './cloudwatch-agent.ts';
import { cniArchive, cniSite } from './cni.ts';
import { rancherSite } from './rancher.ts';
import { createRegistry, ECR_HOST, PRIVATE_REGISTRY, type Registry } from './registry.ts';
import { KEY_PATH, releaseSite, type FindArchive } from './releases.ts';
import { MIRROR_ADDRESS, type Site } from './site.ts';

export { BROKEN_VERSIONS, TAMPERED_MARKER } from './releases.ts';

export interface MirrorOptions {
  /** Simulated hosts get stand-in archives of every version, which need neither root nor a download. */
  readonly hosts: HostKind;
  readonly log: Log;
  readonly port?: number;
}

export interface MirrorRequest {
  readonly method: string;
  readonly path: string;
  readonly status: number;
  /** The Via header, which a proxy adds. */
  readonly via?: string;
}

/** The sandbox's stand-in for the internet. */
export interface Mirror {
  readonly url: string;
  /** The stack settings that point at it. */
  readonly releases: Settings['releases'];
  readonly requests: readonly MirrorRequest[];
  readonly addImage: Registry['add'];
  readonly requireLogin: Registry['requireLogin'];
  close(): Promise<void>;
}

async function realContent(registry: Registry, log: Log): Promise<{ find: FindArchive; sites: Site[] }> {
  const debian = await ensureDebian(log);
  const [apt, busybox, cni] = await Promise.all([aptSite(debian), busyboxImage(debian), cniArchive(debian)]);
  registry.add('busybox:1.37', busybox);
  for (const host of [PRIVATE_REGISTRY.host, ECR_HOST]) registry.add(`${host}/team/busybox:1.37`, busybox);
  // Nomad holds the network of a group in bridge mode open with this image, for which BusyBox stands in.
  for (const architecture of ['amd64', 'arm64'])
    registry.add(`registry.k8s.io/pause-${architecture}:3.3`, { ...busybox, command: ['sleep', 'infinity'] });
  const find: FindArchive = async (program, version) => {
    const isReal = Object.entries(VERSIONS).some(([name, real]) => name === program && real === version);
    return isReal ? realArchive(program as Program, log) : undefined;
  };
  return { find, sites: [apt, cniSite(cni)] };
}

const findStandIn: FindArchive = (program, version) =>
  standInArchive(program, `echo 'A stand-in for ${program} v${version}'`);

export async function startMirror({ hosts, log, port = 0 }: MirrorOptions): Promise<Mirror> {
  const registry = createRegistry();
  const content = hosts === 'simulated' ? { find: findStandIn, sites: [cniSite()] } : await realContent(registry, log);
  const releases = await releaseSite(content.find);
  const sites = [
    releases.site,
    registry.site,
    rancherSite(hosts, log),
    cloudWatchAgentSite(hosts, releases.signer),
    ...content.sites,
  ];
  const requests: MirrorRequest[] = [];

  async function answer({ method = 'GET', url = '/', headers }: IncomingMessage, response: ServerResponse) {
    const { hostname, pathname } = new URL(url, `http://${headers.host ?? 'localhost'}`);
    const path = posix.normalize(decodeURIComponent(pathname));
    const request = { host: hostname, path, authorization: headers.authorization };
    const resource = (await Promise.all(sites.map((site) => site(request)))).find(Boolean);
    const status = resource ? (resource.status ?? 200) : 404;
    requests.push({ method, path, status, ...(headers.via && { via: headers.via }) });
    if (!resource) return void response.writeHead(404, { 'content-length': 0 }).end();

    const { body } = resource;
    const size = Buffer.isBuffer(body) ? body.length : (await stat(body.file)).size;
    response.writeHead(status, { ...resource.headers, 'content-length': size });
    if (method === 'HEAD') response.end();
    else if (Buffer.isBuffer(body)) response.end(body);
    else await pipeline(createReadStream(body.file, { highWaterMark: 1 << 20 }), response);
  }

  const server = createServer((request, response) => {
    answer(request, response).catch((error: Error) => {
      log(`The mirror could not answer ${request.url}: ${error.message}`);
      response.destroy();
    });
  });
  // macOS has no loopback address but the first, and simulated hosts need no other.
  const address = hosts === 'simulated' ? '127.0.0.1' : MIRROR_ADDRESS;
  await once(server.listen(port, address), 'listening');
  const url = `http://${address}:${(server.address() as AddressInfo).port}`;

  return {
    url,
    releases: {
      mirror: url,
      signingKeyUrl: url + KEY_PATH,
      signingKeyFingerprint: releases.fingerprint,
      versions: { ...VERSIONS },
    },
    requests,
    addImage: registry.add,
    requireLogin: registry.requireLogin,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
