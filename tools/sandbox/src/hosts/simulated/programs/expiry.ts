import { refuse } from './agent.ts';

/** Gives the `ExpirationTime` of a new token of Consul's or Nomad's. Both limit the time to between a minute and a day. */
export function expirationOf(ttl: string | undefined): string | undefined {
  if (ttl === undefined) return undefined;
  const seconds = Number(/^(\d+)s$/.exec(ttl)?.[1]);
  if (!(seconds >= 60 && seconds <= 86_400)) refuse(400, 'expiration time must be between 1m and 24h in the future');
  return new Date(Date.now() + seconds * 1000).toISOString();
}

export const hasExpired = (time: string | undefined): boolean => time !== undefined && Date.parse(time) <= Date.now();
