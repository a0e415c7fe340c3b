import { isMap } from '../../model/fields/scalars.ts';
import type { Config } from '../kit/extra-config.ts';

const hasOnlyBlocks = (config: unknown): boolean =>
  isMap(config) && Object.keys(config).length > 0 && Object.values(config).every(isMap);

/** Nomad's JSON parser reads the keys of a `config` that holds only blocks as labels, and fails. In a list it does not. */
export function withReadablePlugins(settings: Config): Config {
  const { plugin } = settings;
  if (!isMap(plugin)) return settings;
  const plugins = Object.entries(plugin).map(([name, one]): [string, unknown] => [
    name,
    isMap(one) && hasOnlyBlocks(one['config']) ? { ...one, config: [one['config']] } : one,
  ]);
  return { ...settings, plugin: Object.fromEntries(plugins) };
}
