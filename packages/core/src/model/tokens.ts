/** Chooses the tokens that fit all of its fields. With none, that is every token of a role. */
export interface TokenFilter {
  readonly id?: string;
  readonly role?: string;
  /** The whole name, or what follows the last slash of an ARN. */
  readonly holder?: string;
}

/** What an operation of the kind `tokens` is to do. */
export type TokenWork =
  | { readonly action: 'issue'; readonly role: string; readonly seconds: number }
  | ({ readonly action: 'list' | 'revoke' } & TokenFilter);

export interface TokenView {
  readonly id: string;
  readonly software: string;
  readonly roles: readonly string[];
  /** The ARN of who asked Drover for it, or the name with which someone has signed in. */
  readonly holder: string;
  readonly source: 'aws' | 'oidc';
  readonly expiresAt: string;
}

export function matchesFilter(token: Omit<TokenView, 'software'>, { id, role, holder }: TokenFilter): boolean {
  const name = token.holder.toLowerCase();
  return (
    (id === undefined || id === token.id) &&
    (role === undefined || token.roles.includes(role)) &&
    (holder === undefined || [name, name.split('/').at(-1)].includes(holder.toLowerCase()))
  );
}
