import { DroverError } from '../../errors.ts';
import type { Action, Disk, HttpAction, MountAction } from '../../model/actions.ts';
import { FAILURE_PATH, gatePath, LAST_STAGE_UNIT, NODE_ENV_PATH, stagePath } from '../../model/boot-stages.ts';
import { mountSettings, mountUnitName, unitName } from '../../model/systemd.ts';

/** Text that a script puts into a line, a path or a name is held to its shape here. The text itself may be secret. */
function shaped(what: string, pattern: RegExp): (text: string) => string {
  return (text) => {
    if (pattern.test(text)) return text;
    throw new DroverError({
      code: 'INVALID_ACTION',
      message: `A task for a node holds something that is not ${what}.`,
      hint: 'Look for an unusual character or a very long name in the cluster file.',
    });
  };
}

const path = shaped('an absolute path', /^(\/(?!\.\.?(\/|$))[^/\p{Cc}]+)+$/u);
const mode = shaped('a file mode', /^[0-7]{3,5}$/);
const word = shaped('a plain name', /^\w[\w.:+@-]*$/);
const variable = shaped('the name of a variable', /^[A-Za-z_]\w*$/);
const line = shaped('a single line', /^[^\r\n]*$/);
const packages = shaped('a list of packages', /^(\w[\w.:+=~|-]*( |$))*$/);
const unitText = shaped('the name of a systemd unit', /^[\w\\][\w:.@\\-]{0,254}$/);
const program = shaped('the name of a program', /^[^-]/);
const webAddress = shaped('an http or https URL', /^https?:\/\/[^\p{Cc} ]+$/u);
export const withoutNul = shaped('text without NUL characters', /^[^\0]*$/);

const unit = (name: string): string => unitText(unitName(name));
const flag = (value: boolean | undefined): string => (value ? 'yes' : '');
const whole = (value: number): string => String(Math.ceil(value));
const lines = (all: readonly string[]): string => all.map((text) => `${line(text)}\n`).join('');

/** `user:` makes chown take the user's own group, which it can do only for a name. */
const owner = (name: string | undefined): string => (name ? word(name) + (/:|^\d+$/.test(name) ? '' : ':') : '');

/** Read the same way by sh and by systemd's EnvironmentFile. */
const quoted = (value: string): string =>
  /^[\w.,:/@+=-]*$/.test(value) ? value : `"${value.replace(/["$`\\]/g, '\\$&')}"`;

/** For a quoted value of curl's configuration file. */
export const curlUrl = (url: string): string => webAddress(url).replace(/["\\]/g, encodeURIComponent);

/** The volume's id, and the two paths at which it may appear. */
function disk({ volumeId, device, bus }: Disk): string[] {
  const letters = word(device.replace(/^\/dev\/(sd|xvd)/, ''));
  return bus === 'nvme'
    ? [volumeId, `/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_${word(volumeId).replace('-', '')}`, '']
    : [volumeId, `/dev/xvd${letters}`, `/dev/sd${letters}`];
}

function mount(action: MountAction): string[] {
  action.options.forEach(line);
  return [
    ...disk(action),
    path(action.path),
    action.filesystem,
    action.formatAs ? word(action.formatAs).toLowerCase() : '',
    owner(action.owner),
    action.permissions ? mode(action.permissions) : '',
    unitText(mountUnitName(action.path)),
    mountSettings(action),
    String(action.size ?? 0),
    ...action.requiredBy.map(unit),
  ];
}

function http(action: HttpAction): string[] {
  const { method, url, headers = {}, body, caFile, until, expect, discardBody, bodyFile, saveTo } = action;
  const untyped = body !== undefined && !Object.keys(headers).some((name) => /^content-type$/i.test(name));
  const allHeaders = Object.entries({ ...(untyped && { 'Content-Type': 'application/json' }), ...headers });
  return [
    method,
    curlUrl(url),
    lines(allHeaders.map(([name, value]) => `${word(name)}: ${value}`)),
    flag(body !== undefined),
    body ?? '',
    caFile ?? '',
    expect?.join(' ') ?? '',
    flag(discardBody),
    until?.status.join(' ') ?? '',
    line(until?.contains?.text ?? ''),
    whole(until?.contains?.times ?? 1),
    whole(until?.seconds ?? 0),
    bodyFile ? path(bodyFile) : '',
    saveTo ? path(saveTo) : '',
  ];
}

/** The arguments of the action's function in node-scripts. */
export function argumentsOf(action: Action): string[] {
  switch (action.do) {
    case 'await-stage':
      return [action.stage, whole(action.seconds), stagePath(action.stage), FAILURE_PATH, LAST_STAGE_UNIT];
    case 'open-gate':
      return [gatePath(action.gate)];
    case 'identity': {
      const settings = Object.entries(action.env).map(([name, value]) => `${variable(name)}=${quoted(value)}`);
      return [word(action.hostname), word(action.env.DROVER_IP ?? '127.0.1.1'), NODE_ENV_PATH, lines(settings)];
    }
    case 'envelope-key':
      return [];
    case 'tls-key':
      return [path(action.path), owner(action.owner)];
    case 'find-disk':
      return [...disk(action), `/dev/${word(action.device.replace(/^\/dev\//, ''))}`];
    case 'mount':
      return mount(action);
    case 'grow-root':
      return [whole(action.size)];
    case 'unmount':
      return [path(action.path), unitText(mountUnitName(action.path))];
    case 'start-dependents':
      return [action.path ? unitText(mountUnitName(path(action.path))) : ''];
    case 'user':
      return [word(action.name)];
    case 'directory':
      return [path(action.path), mode(action.mode), owner(action.owner)];
    case 'file': {
      const onChange = action.onChange ? [unit(action.onChange.unit), action.onChange.then] : ['', ''];
      return [path(action.path), mode(action.mode), owner(action.owner), ...onChange, action.content];
    }
    case 'remove':
      return [path(action.path)];
    case 'hosts':
      return [line(action.block), lines(action.entries.map(({ ip, name }) => `${word(ip)} ${word(name)}`))];
    case 'packages':
      return [action.command, packages(action.apt.join(' ')), packages(action.dnf.join(' '))];
    case 'release':
      return [
        (action.url.endsWith('.tgz') ? path : word)(action.program),
        action.version,
        webAddress(action.url),
        action.sha256,
      ];
    case 'unit':
      return [unit(action.name), action.state];
    case 'http':
      return http(action);
    case 'seal':
      return [path(action.path), path(action.to), action.recipient];
    case 'upload':
      return [path(action.path), curlUrl(action.url), action.recipient];
    case 'download':
      return [path(action.path), curlUrl(action.url), action.key];
    case 'exec': {
      const env = Object.entries(action.env ?? {}).map(([name, value]) => `${variable(name)}=${value}`);
      const [first = '', ...rest] = action.argv;
      const seconds = whole(Math.max(1, action.seconds));
      return [seconds, flag(action.mayFail), action.stdin ?? '', whole(env.length), ...env, program(first), ...rest];
    }
    case 'logs':
      return [whole(action.lines), ...action.units.map(unit)];
  }
}
