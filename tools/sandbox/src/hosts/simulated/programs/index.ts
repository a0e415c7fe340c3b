import type { CreatePrograms, Program } from '../program.ts';
import { Consul } from './consul.ts';
import { Nomad } from './nomad.ts';

/** Simulated hosts have neither links nor numeric owners, so these commands have nothing to do there. */
const withoutEffect = (name: string): Program => ({ name, exec: () => ({ status: 0 }) });

export const createPrograms: CreatePrograms = () => {
  const consul = new Consul();
  return [consul, new Nomad(consul), withoutEffect('ln'), withoutEffect('chown')];
};
