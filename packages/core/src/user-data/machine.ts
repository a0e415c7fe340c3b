/** What user-data needs to know beyond the `cloudInit` fields. */
export interface Machine {
  /** Drover names this machine and opens its gates. Otherwise user-data runs straight through. */
  readonly managed: boolean;
  /** Installs the SSM agent on a Debian that lacks it. */
  readonly ssmAgent: boolean;
  /** Mount points that are ready only once the `volumes` gate is open. */
  readonly volumeMounts: readonly string[];
  readonly sshPublicKey?: string;
  readonly proxy?: string;
  readonly noProxy: readonly string[];
  readonly trustedCas: readonly string[];
}
