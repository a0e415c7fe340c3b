import type * as z from 'zod';
import { DroverError, type Failure } from '../../errors.ts';
import type { ActionResult, HttpAction } from '../../model/actions.ts';
import type { Member } from '../../model/cluster.ts';
import { NotYet } from '../../model/progress.ts';
import { actionFor, bodyOf, callApi, withLog, type Answer, type HttpApi, type Request } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import type { Agent } from './agent.ts';
import { causeIn } from './joining/causes.ts';
import { hasJoined, hostOf } from './joining/remote.ts';
import { managementToken } from './joining/trust.ts';
import { localUrl, tlsFiles, unitOf, type Product } from './product.ts';
import { apiNodes, serversOf } from './servers.ts';

const TRANSIENT_ERROR =
  /no (cluster |known )?leader|leadership|not the leader|legacy mode|not ready|no path to|no known consul servers|connection (refused|reset)|broken pipe|i\/o timeout|\bEOF\b|rate limit|keyring|snapshot now/i;

/** Tests whether the agent was starting, electing or overloaded, rather than refusing the request itself. */
export const isTransient = ({ status, output }: ActionResult): boolean =>
  status === 0 || status === 429 || status === 503 || (status >= 500 && TRANSIENT_ERROR.test(output));

export const reasonIn = ({ status, output }: ActionResult): string =>
  status === 0 ? 'it does not answer' : `${output.trim().slice(0, 1500)} (HTTP ${status})`;

export const localApi = (product: Product, token: string): HttpApi => ({
  url: localUrl(product),
  caFile: tlsFiles(product).ca_file,
  headers: { [product.tokenHeader]: token },
});

export const httpAction = (product: Product, token: string, request: Request): HttpAction =>
  actionFor(localApi(product, token), request);

/**
 * Calls an agent's API with the management token: on a server, or on a client if the servers are outside this stack.
 */
export class ServerApi {
  readonly session: Session;
  readonly agent: Agent;
  #server: Member | undefined;
  #lastFailed: Member | undefined;
  #only: Member[] | undefined;

  constructor(session: Session, agent: Agent) {
    this.session = session;
    this.agent = agent;
  }

  get servers(): Member[] {
    return serversOf(this.agent, this.session);
  }

  /** The nodes through which calls can go. They may be those of a joined cluster. */
  get nodes(): Member[] {
    return this.#only ?? apiNodes(this.agent, this.session);
  }

  useOnly(nodes: Member[]): void {
    this.#only = nodes;
    this.#server = undefined;
  }

  /** Makes the calls in order, in one round trip, whatever each of them answers. The default token is Drover's own. */
  async send(label: string, requests: readonly Request[], token?: string): Promise<Answer[]> {
    if (requests.length === 0) return [];
    const node = await this.pickNode();
    const api = localApi(this.agent, token ?? managementToken(this.agent, this.session.spec, this.session.secrets));
    return callApi(this.#sessionOf(node), { label: `${this.agent.program}: ${label}`, node, api, requests });
  }

  /** Works like `send`, but retries while a call meets a transient error. The calls must be safe to repeat. */
  async sendWithRetry(label: string, requests: readonly Request[], token?: string): Promise<Answer[]> {
    return this.session.poll(`${this.agent.program}: ${label}`, 120, async () => {
      const answers = await this.send(label, requests, token);
      const fault = answers.find(isTransient);
      return fault ? this.notYet(fault) : answers;
    });
  }

  read<T>(answer: Answer | undefined, schema: z.ZodType<T>): T {
    return bodyOf(answer, schema, (refused) => this.refusal(refused));
  }

  refusal(answer: Answer): DroverError {
    return new DroverError({
      code: 'AGENT_REFUSED',
      message: `${this.agent.title} would not ${answer.what}: ${reasonIn(answer)}`,
      hint: 'Correct what the reason names, and apply again.',
      ...(this.#server && { node: this.#server.name }),
    });
  }

  notYet(answer: Answer): NotYet {
    const message = `${this.agent.title} could not ${answer.what}: ${reasonIn(answer)}`;
    return this.waitingFor(this.#server, 'SERVERS_NOT_READY', message);
  }

  /** Tells a poll to try again, on another server. If the poll times out, the failure shows the node's log. */
  waitingFor(node: Member | undefined, code: string, message: string, units = [unitOf(this.agent)]): NotYet {
    const hint = "Read the log, check that the nodes can reach each other on the agents' ports, and apply again.";
    const failure: Failure = { code, message, hint, ...(node && { node: node.name }) };
    this.tryAnother();
    return new NotYet(async () => {
      const logged = await withLog(this.#sessionOf(node), failure, {
        label: `${this.agent.program}: log`,
        node,
        units,
      });
      // The log of any other failure may show failed connections to the cluster's own nodes, which would mislead.
      const isOutside = hasJoined(this.agent, this.session.spec) && /^(AGENT_NOT_JOINED|SERVERS_NOT_READY)$/.test(code);
      const cause = isOutside && node && causeIn(this.agent, this.session.spec, node.name, logged.log ?? '');
      return cause || logged;
    }, message);
  }

  tryAnother(): void {
    this.#lastFailed = this.#server;
    this.#server = undefined;
  }

  #sessionOf(node: Member | undefined): Pick<Session, 'run' | 'reachable'> {
    const host = hostOf(this.agent, this.session);
    return node && host?.members.includes(node) ? this.session.within(host.name) : this.session;
  }

  async pickNode(): Promise<Member> {
    if (this.#server) return this.#server;
    // SSM shows a terminated instance as online for some minutes, and a new server may not have joined yet.
    const alive = this.nodes.filter(({ standing }) => standing !== 'dead');
    const all = await this.#sessionOf(alive[0]).reachable(alive);
    const well = all.filter(({ name }) => !this.session.absent?.some((one) => one.name === name));
    const best = ['serving', 'leaving'].map((wanted) => well.filter(({ standing }) => standing === wanted));
    const online = [...best, well].find((some) => some.length > 0) ?? all;
    const next = online.findIndex((server) => server.name === this.#lastFailed?.name) + 1;
    this.#server = online[next % online.length];
    if (this.#server) return this.#server;
    throw new DroverError({
      code: 'SERVERS_UNREACHABLE',
      message: `No ${this.agent.title} server is online in SSM`,
      hint: 'Check that the servers are running and can reach SSM, and try again.',
    });
  }
}
