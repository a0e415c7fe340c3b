import { NO_NODE, UPDATE } from '../../model/change-rules.ts';
import type { FieldRules } from '../kit/changes.ts';
import type { SignedPackages } from '../kit/release.ts';
import type { Software } from '../kit/software.ts';
import { logGroups, logRights } from './log-groups.ts';
import { logsNode, uninstall } from './node-setup.ts';
import { checkLogs, logsSection, shipsLogs } from './settings.ts';

const MIRROR = 'cloudwatch-agent';
const KEY_SITE = 'https://amazoncloudwatch-agent.s3.amazonaws.com';

const packages: SignedPackages = {
  fingerprint: '937616F3450B7D806CBD9725D58167303B789C72',
  locate(version, architecture, { mirrors, region }) {
    const site = mirrors?.[MIRROR] ?? `https://amazoncloudwatch-agent-${region}.s3.${region}.amazonaws.com`;
    const file = (system: string, kind: string): string =>
      `${site}/${system}/${architecture}/${version}/amazon-cloudwatch-agent.${kind}`;
    return {
      deb: file('ubuntu', 'deb'),
      rpm: file('amazon_linux', 'rpm'),
      key: `${mirrors?.[MIRROR] ?? KEY_SITE}/assets/amazon-cloudwatch-agent.gpg`,
    };
  },
};

const rules: FieldRules<'logs'> = {
  section: { ...UPDATE, fields: { keepDays: NO_NODE, retain: NO_NODE } },
  groupFields: {},
};

/** AWS's CloudWatch agent, beside Consul, Nomad and Vault. It reads journals since 1.300070. */
export const logs: Software<'logs'> = {
  name: 'logs',
  settings: { section: logsSection, groupFields: {}, check: checkLogs },
  roles: {},
  runsOn: shipsLogs,
  aws: { ports: () => [], resources: logGroups, rights: logRights, needsRights: () => true },
  node: logsNode,
  bootstrap: () => Promise.resolve(),
  awaitHealthy: () => Promise.resolve(),
  monitoring: {},
  access: { endpoints: () => [], credentials: () => ({ env: {}, files: {} }) },
  release: {
    defaultVersion: '1.300071.0b1720',
    requested: () => undefined,
    packages,
    uninstall,
    mirrorNames: [MIRROR],
  },
  changes: { ...rules, check: () => [] },
};
