import type { CreatePrograms } from '../program.ts';
import { Consul } from './consul.ts';
import { Nomad } from './nomad.ts';

export const createPrograms: CreatePrograms = () => {
  const consul = new Consul();
  return [consul, new Nomad(consul)];
};
