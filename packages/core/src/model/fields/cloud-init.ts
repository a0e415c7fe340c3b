import * as z from 'zod';
import { includedText } from './included-text.ts';
import { absolutePath, owner, unitName, userName } from './linux.ts';
import { boolean, explained, fileMode, isMap, listOf, mapOf, matching, oneOf, section, text } from './scalars.ts';

const noNul = explained('holds a NUL character, which no command can be given', 'Remove it.');
const hasNoNul = (value: string): boolean => !value.includes('\0');

export const command = z
  .union([includedText.refine(hasNoNul, noNul), z.array(text.refine(hasNoNul, noNul)).min(1)])
  .describe('A line or script for sh, or a list of a program and its arguments.');

const nodeEnv = boolean
  .default(false)
  .describe('Replaces each `${NAME}` that /etc/drover/node.env sets, such as `${DROVER_IP}`, on the node.');

const restart = listOf(unitName)
  .optional()
  .describe('systemd units to restart when the file [changes on a live node](in-place.md), or goes.');

const fileBody = z
  .preprocess(
    (value) => (isMap(value) && !('file' in value) ? value : { content: value ?? '' }),
    section({ content: includedText.describe("The file's text."), nodeEnv, restart }),
  )
  .meta({ shorthand: ['string'] });

const writtenFile = section({
  path: absolutePath.describe('Where to write it. Missing directories are made.'),
  content: includedText.default('').describe("The file's text."),
  encoding: oneOf(['text', 'base64']).default('text').describe('With base64, `content` is decoded first.'),
  permissions: fileMode.default('0644').describe('Its mode.'),
  owner: owner.default('root:root').describe('As user or user:group. A package may be what makes the user.'),
  append: boolean.default(false).describe('Adds to the file rather than replacing it.'),
  nodeEnv,
  restart,
}).refine(({ encoding, content }) => encoding === 'text' || z.base64().safeParse(content.replace(/\s/g, '')).success, {
  ...explained('is not base64', 'Encode it, or leave out `encoding`.'),
  path: ['content'],
});

const fstabField = matching(/^\P{Cc}{1,1024}$/u, 'a field of fstab', 'Give one line of 1 to 1,024 characters.');

const MERGER = String.raw`(list|dict|str)\([a-z_, ]*\)`;

export const PART_TYPES = [
  'text/cloud-config',
  'text/x-shellscript',
  'text/x-shellscript-per-boot',
  'text/x-shellscript-per-instance',
  'text/x-shellscript-per-once',
  'text/cloud-boothook',
  'text/jinja2',
  'text/x-include-url',
  'text/x-include-once-url',
  'text/cloud-config-archive',
  'text/cloud-config-jsonp',
  'text/part-handler',
  'text/plain',
] as const;

const part = section({
  contentType: oneOf(PART_TYPES)
    .default('text/cloud-config')
    .describe('Its MIME type. A first line such as #! or `## template: jinja` overrides the default.'),
  filename: matching(/^\w[\w.-]{0,99}$/, 'a plain file name', 'Use ASCII letters, digits, dots, hyphens and _.')
    .optional()
    .describe('Its name. Scripts run in the order of their names. Default: part-NNN.'),
  content: includedText.describe('Its text, or a whole MIME file.'),
  mergeType: matching(
    new RegExp(String.raw`^${MERGER}(\+${MERGER}){0,2}$`),
    'a merge rule of cloud-init',
    'Give one such as list(append)+dict(no_replace,recurse_list)+str().',
  )
    .optional()
    .describe("cloud-init's merge rule. Default: add to lists and maps, and replace nothing."),
});

const packageName = matching(
  /^[\w@/][^\s\p{Cc}]{0,254}$/u,
  'the name of one package',
  'List the packages one by one, such as [jq, unzip].',
);

export const cloudInitFields = {
  packageUpdate: boolean.default(false).describe('Refreshes the package lists. `packages` implies it.'),
  packageUpgrade: boolean.default(false).describe('Upgrades all packages.'),
  packageRebootIfRequired: boolean.default(false).describe('Reboots if the packages ask for it, then carries on.'),
  packages: listOf(packageName).default([]).describe('Packages to install with apt or dnf.'),
  bootcmd: listOf(command).default([]).describe('Commands for early in every boot.'),
  configFiles: mapOf(absolutePath, fileBody).default({}).describe('Text by path, written with mode 0644.'),
  scriptFiles: mapOf(absolutePath, fileBody).default({}).describe('Text by path, written with mode 0755.'),
  writeFiles: listOf(writtenFile).default([]).describe('Files with their own mode and owner.'),
  mounts: listOf(z.array(fstabField).min(2).max(6))
    .default([])
    .describe('Lines of fstab, each a list of up to six fields. For EBS, use `volumes`.'),
  growPartitionDevices: listOf(z.union([z.literal('/'), absolutePath]))
    .default([])
    .describe('Mount points or devices whose partition and file system grow to fill the disk, at every boot.'),
  runcmd: listOf(command).default([]).describe('Commands that run once, after the volumes are mounted.'),
  services: listOf(unitName).default([]).describe('systemd units to enable and start after `runcmd`.'),
  userServices: listOf(
    section({
      user: userName.describe('The account, which is set to linger.'),
      name: unitName.describe('The user unit.'),
    }),
  )
    .default([])
    .describe('systemd user units to enable and start.'),
  endcmd: listOf(command)
    .default([])
    .describe('Commands that run once, after the services are active and the node has joined its cluster.'),
  parts: listOf(part, 0, 100).default([]).describe('Further MIME parts for cloud-init.'),
};

export const cloudInit = section(cloudInitFields);
export type CloudInit = z.output<typeof cloudInit>;
