import type { CloudInit } from '../model/fields/cloud-init.ts';
import { isWithin } from '../model/fields/linux.ts';
import { certificatesIn } from '../model/fields/network.ts';
import { unitName } from '../model/systemd.ts';
import { filesOf, placeFiles } from './files.ts';
import type { Machine } from './machine.ts';
import { userParts } from './user-parts.ts';

const NEVER_PROXIED = ['localhost', '127.0.0.1', '::1', '169.254.169.254', '.consul'];

/** The files of node-scripts/user-data that a function needs, with spaces between them; the function; its arguments. */
export type Call = readonly [files: string, name: string, ...words: string[]];

export const commandWords = (command: string | readonly string[]): string[] =>
  typeof command === 'string' ? ['shell', command] : ['program', ...command];

const when = (condition: unknown, call: Call): Call[] => (condition ? [call] : []);

/** A line of `mounts` must be mounted before runcmd, unless the user's commands are what makes its disk. */
function mountCalls(
  config: CloudInit,
  machine: Machine,
  guarded: boolean,
): Record<'early' | 'before' | 'after', Call[]> {
  const parts = userParts(config.parts);
  const scripts = JSON.stringify([config.runcmd, filesOf(config), parts]);
  const makesDisks = guarded && /\bmk(fs|e2fs|swap)\b/.test(scripts);
  const lines = config.mounts.filter(([, , , options = '']) => !options.split(',').includes('noauto'));
  const paths = lines.flatMap(([, target = '']) => (target.startsWith('/') ? [target] : []));
  const files = placeFiles(config, machine);
  const late = paths.filter((top) => makesDisks && !files.some(({ path }) => isWithin(path, top.replace(/\/+$/, ''))));
  const swaps = guarded ? lines.filter(([, , type]) => type === 'swap') : [];
  const hasParts = guarded && parts.length > 0;
  return {
    early: when(paths.length, ['mounts', 'make_mount_points', ...paths]),
    before: [
      ...paths.map((path): Call => ['mounts', late.includes(path) ? 'try_mount' : 'ensure_mounted', path]),
      ...when(hasParts, ['parts mounts', 'part_mounts', makesDisks ? 'try_mount' : 'ensure_mounted']),
    ],
    after: [
      ...late.map((path): Call => ['late-mounts', 'mount_after_commands', path]),
      ...when(hasParts && makesDisks, ['late-mounts', 'part_mounts', 'mount_after_commands']),
      ...swaps.map(([device = '']): Call => ['late-mounts', 'ensure_swap', device]),
      ...when(hasParts, ['late-mounts', 'part_swap']),
    ],
  };
}

/**
 * What to do at each of the points that boot.sh leaves open. `guarded` adds the retries, and the checks on cloud-init,
 * that a sound boot can do without.
 */
export function hooks(config: CloudInit, machine: Machine, guarded: boolean): Record<string, Call[]> {
  const guard = (condition: unknown, call: Call): Call[] => when(guarded && condition, call);
  const staged = placeFiles(config, machine).filter((file) => file.staged);
  const certificates = machine.trustedCas.flatMap(certificatesIn);
  const noProxy = [...new Set([...NEVER_PROXIED, ...machine.noProxy.map((entry) => entry.replace(/^\*\./, '.'))])];
  const mounts = mountCalls(config, machine, guarded);
  const units = [
    ...config.services.map((name) => ['', name]),
    ...config.userServices.map(({ user, name }) => [user, name]),
  ];
  const owners = (mode: 'if-known' | 'required'): Call[] =>
    staged.map(({ staged = '', path, permissions, owner }) => [
      'files',
      'own_file',
      mode,
      staged,
      path,
      permissions,
      owner,
    ]);
  const hasParts = config.parts.length > 0;
  const needsFreshLists = config.packageUpdate || config.packageUpgrade;
  const hasPackages = hasParts || needsFreshLists || config.packages.length > 0;
  const hasCommands = hasPackages || [config.bootcmd, config.runcmd, config.endcmd].some(({ length }) => length > 0);
  const hiding = machine.volumeMounts.filter((path) => hasParts || isWithin(path, '/home') || isWithin(path, '/root'));
  const restarts = [...new Set(filesOf(config).flatMap(({ restart = [] }) => restart.map(unitName)))].filter(
    (unit) => !config.services.map(unitName).includes(unit),
  );
  const handsOver = guarded && machine.managed && units.length + restarts.length + config.endcmd.length > 0;
  return {
    on_early: [
      ...when(certificates.length, ['network', 'trust_certificates', ...certificates]),
      ...when(machine.proxy, ['network', 'use_proxy', machine.proxy ?? '', noProxy.join(',')]),
      ...guard(machine.managed, ['wake-agent', 'watch_agent']),
      ...when(machine.ssmAgent, ['ssm-agent', 'schedule_agent']),
      ...mounts.early,
      ...guard(hasCommands, ['waits', 'watch_waits']),
      ...guard(hasPackages, ['packages', 'hold_packages']),
    ],
    on_modules: [
      ...guard(hasParts, ['parts', 'check_parts']),
      ...guard(hasPackages, ['packages', 'retry_packages', needsFreshLists ? 'fresh' : 'any']),
    ],
    on_packages: when(config.packageRebootIfRequired, ['reboot', 'reboot_if_required']),
    on_disks: [...mounts.before, ...config.growPartitionDevices.map((path): Call => ['disks', 'grow', path])],
    on_files: [
      ...guard(machine.managed && hiding.length, ['hidden', 'carry_over', ...hiding]),
      ...staged.map(({ staged = '', path, permissions, append, nodeEnv }): Call => [
        'files',
        'place_file',
        staged,
        path,
        permissions,
        append ? 'append' : 'replace',
        nodeEnv ? 'fill' : 'copy',
      ]),
    ],
    on_users: owners('if-known'),
    on_scripts_done: [...mounts.after, ...owners('required')],
    on_finish: [handsOver ? ['handover', 'finish_after_cloud_init'] : ['boot', 'finish']],
    on_services: [
      ...restarts.map((unit): Call => ['restart', 'restart_unit', unit]),
      ...units.map((unit): Call => ['services', 'start_service', ...unit]),
    ],
    on_end: [
      ...units.map((unit): Call => ['services', 'check_service', ...unit]),
      ...config.endcmd.map((command, index): Call => [
        'commands',
        'endcmd',
        String(index + 1),
        ...commandWords(command),
      ]),
      ...guard(hasCommands, ['waits', 'unwatch_waits']),
    ],
  };
}
