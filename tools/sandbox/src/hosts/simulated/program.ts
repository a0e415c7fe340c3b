/** A simulated host, as a model of a program sees it. */
export interface HostView {
  readonly instanceId: string;
  readonly privateIp: string;
  readonly hostname: string;
  /** A path under a mount is kept on that volume, and follows it to another host. */
  readFile(path: string): string | undefined;
  writeFile(path: string, content: string): void;
  /** A file, or all files under a folder. */
  removeFiles(path: string): void;
  /** The full paths of all files under a folder, sorted. */
  listFiles(directory: string): string[];
  /** The version of a release that is installed. */
  versionOf(program: string): string | undefined;
  isActive(unit: string): boolean;
  /** Whether that address is a running host of this VPC, and both firewalls let the connection through. */
  canReach(ip: string, port: number, protocol?: 'tcp' | 'udp'): boolean;
  /** What the VPC's resolver answers. */
  resolve(name: string): readonly string[];
  /** A request from this host. */
  send(request: Omit<HttpRequest, 'from'>): Promise<HttpResponse>;
  /** Enables and starts a unit. */
  enable(unit: string): void;
  /** Disables and stops a unit. */
  disable(unit: string): void;
  /** Reboots the host in a moment. */
  reboot(): void;
  /** Adds a line to a unit's journal. */
  log(unit: string, line: string): void;
}

export interface HttpRequest {
  readonly method: string;
  readonly url: URL;
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
  /** The content of the action's `caFile`. */
  readonly ca?: string;
  readonly from: HostView;
}

export interface HttpResponse {
  readonly status: number;
  readonly body: string;
}

export interface ExecRequest {
  readonly argv: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly stdin: string;
}

export interface ExecResponse {
  readonly status: number;
  readonly stdout?: string;
  readonly stderr?: string;
}

/** A model of one program on all hosts. Its name is that of its command and of its unit, without `.service`. */
export interface Program {
  readonly name: string;
  /** The unit starts, also at boot and in a restart. Throwing fails the unit, with the message in its journal. */
  start?(host: HostView): void;
  reload?(host: HostView): void;
  /** The unit stops, also in a restart and when the host goes down. */
  stop?(host: HostView): void;
  /** Offered every request that reaches a host where the unit is active. Undefined: not listening on that port. */
  http?(host: HostView, request: HttpRequest): HttpResponse | Promise<HttpResponse> | undefined;
  exec?(host: HostView, request: ExecRequest): ExecResponse | Promise<ExecResponse>;
}
