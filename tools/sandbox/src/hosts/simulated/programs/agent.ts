import { certificatesIn } from '@drover/core/model';
import { mergeConfig, type Config } from '@drover/core/software';
import { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import type { ExecRequest, ExecResponse, HostView, HttpRequest, HttpResponse } from '../program.ts';

export const json = (value: unknown, status = 200): HttpResponse => ({ status, body: JSON.stringify(value) });

/** Ends a request with this status and text. */
export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function refuse(status: number, message: string): never {
  throw new Refusal(status, message);
}

export type Route = readonly [pattern: string, handle: (...parameters: string[]) => unknown];

/** A pattern is "METHODS path", where the path is a regular expression whose groups are the handler's parameters. */
export function route(request: HttpRequest, routes: readonly Route[]): HttpResponse {
  try {
    for (const [pattern, handle] of routes) {
      const [methods = '', path] = pattern.split(' ');
      const match = methods.includes(request.method) && new RegExp(`^${path}$`).exec(request.url.pathname);
      if (match) return json(handle(...match.slice(1).map((part = '') => decodeURIComponent(part))) ?? null);
    }
    return { status: 501, body: `The simulated host has no model of ${request.method} ${request.url.pathname}` };
  } catch (error) {
    if (error instanceof Refusal) return { status: error.status, body: error.message };
    throw error;
  }
}

export function loadConfig(host: HostView, program: string): Config {
  const files = host.listFiles(`/etc/${program}.d`).filter((path) => /^\/etc\/[^/]+\/[^/]+\.json$/.test(path));
  if (files.length === 0) throw new Error(`No configuration loaded from /etc/${program}.d`);
  return files.map((path) => JSON.parse(host.readFile(path) ?? '') as Config).reduce(mergeConfig, {});
}

/** Of the command line, only the check of the settings is modelled. */
export function validateOnly({ argv }: ExecRequest, check: () => unknown): ExecResponse {
  if (!argv.includes('validate')) return { status: 1, stderr: `The simulated host has no model of ${argv.join(' ')}` };
  try {
    check();
    return { status: 0 };
  } catch (error) {
    return { status: 1, stderr: (error as Error).message };
  }
}

export function resolveName(host: HostView, name: string): string[] {
  if (isIP(name)) return [name];
  const lines = (host.readFile('/etc/hosts') ?? '').split('\n').map((line) => line.trim().split(/\s+/));
  return lines.flatMap(([ip = '', ...names]) => (isIP(ip) && names.includes(name) ? [ip] : []));
}

export interface TlsFiles {
  readonly ca_file?: string;
  readonly cert_file?: string;
  readonly key_file?: string;
}

/** An agent's real certificate, and the CA that it trusts. */
export class Identity {
  readonly ca: string;
  readonly #certificate: X509Certificate;
  readonly #signedBy = new Map<string, boolean>();

  constructor(host: HostView, files: TlsFiles) {
    const read = (path = ''): string => {
      const content = host.readFile(path);
      if (content === undefined) throw new Error(`Failed to load TLS files: open ${path}: no such file or directory`);
      return content;
    };
    read(files.key_file);
    this.ca = read(files.ca_file);
    this.#certificate = new X509Certificate(read(files.cert_file));
  }

  isSignedBy(ca: string): boolean {
    const signed = (pem: string): boolean => this.#certificate.verify(new X509Certificate(pem).publicKey);
    if (!this.#signedBy.has(ca)) this.#signedBy.set(ca, certificatesIn(ca).some(signed));
    return this.#signedBy.get(ca) === true;
  }

  provesTo(ca: string | undefined, name: string): boolean {
    if (ca === undefined || !this.isSignedBy(ca)) return false;
    return (isIP(name) ? this.#certificate.checkIP(name) : this.#certificate.checkHost(name)) !== undefined;
  }

  /** What a client gets in place of an answer, if the handshake fails. */
  turnAway({ url, ca }: HttpRequest): HttpResponse | undefined {
    if (url.protocol !== 'https:') return { status: 400, body: 'Client sent an HTTP request to an HTTPS server.\n' };
    if (this.provesTo(ca, url.hostname)) return undefined;
    return { status: 0, body: `The certificate is not trusted for ${url.hostname}` };
  }
}
