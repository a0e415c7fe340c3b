/** One field of the file, before and after. A side that lacks it has null, and what may be a secret reads `(hidden)`. */
export interface FieldChange {
  /** As messages write it. A job or a file in a list goes by its name: `nomad.jobs["web.nomad.hcl"].content`. */
  readonly path: string;
  readonly before: unknown;
  readonly after: unknown;
}

/** Something in the account that the file's edits bring or take away. */
export interface ResourceChange {
  readonly action: 'create' | 'remove';
  /** What sort of thing it is: security group rule, role, role policy, key, load balancer, public address and so on. */
  readonly kind: string;
  readonly name: string;
  readonly detail: string;
  /** It is a policy statement that Drover has written for the software, and not one of the file's. */
  readonly builtIn?: boolean;
  /** It lets someone reach or do what they could not before. */
  readonly widensAccess: boolean;
}
