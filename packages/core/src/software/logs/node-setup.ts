import { required } from '../../errors.ts';
import type { Action } from '../../model/actions.ts';
import { PROXY_ENV_PATH } from '../../model/boot-stages.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import { nodeScript } from '../../node-script.ts';
import { unitOf } from '../hashicorp/product.ts';
import { systemdFile } from '../hashicorp/unit.ts';
import type { NodeSetup } from '../kit/node-setup.ts';
import { AUDIT_LOG } from '../vault/audit-log.ts';
import { isVaultServer } from '../vault/settings.ts';
import { logGroupName } from './log-groups.ts';
import { agentsOn } from './settings.ts';

const UNIT = 'amazon-cloudwatch-agent.service';
const SCRIPT = '/usr/local/sbin/drover-cloudwatch-agent';
const CONFIG = '/etc/drover/cloudwatch/drover.json';
const DROP_IN = `/etc/systemd/system/${UNIT}.d/drover.conf`;

function agentConfig(cluster: Cluster, node: Member): object {
  const stream = `${node.group}/${node.name}`;
  const journals = agentsOn(node.spec, cluster.spec).map((agent) => ({
    units: [unitOf(agent)],
    log_group_name: logGroupName(cluster, 'agents'),
    log_stream_name: `${stream}/${agent.program}`,
  }));
  const audit = { file_path: AUDIT_LOG, log_group_name: logGroupName(cluster, 'vault-audit'), log_stream_name: stream };
  const files = isVaultServer(node.spec) && { files: { collect_list: [audit] } };
  return { logs: { logs_collected: { journald: { collect_list: journals }, ...files } } };
}

const script = (): Action => ({ do: 'file', path: SCRIPT, content: nodeScript('cloudwatch-agent.sh'), mode: '0755' });
const run = (...words: string[]): Action => ({ do: 'exec', argv: [SCRIPT, ...words], seconds: 900 });

/** The agent reads a journal from its end, so it starts here, before the agents do. It needs no secret. */
function install(cluster: Cluster, node: Member): Action[] {
  const { version, archives } = required(cluster.pins.releases['logs'], 'the pinned CloudWatch agent');
  const deb = required(archives[node.architecture], `the CloudWatch agent for ${node.architecture}`);
  const rpm = required(deb.rpm, "the CloudWatch agent's RPM");
  const file = { do: 'file', mode: '0644', onChange: { unit: UNIT, then: 'restart' } } as const;
  return [
    script(),
    run('install', version, deb.url, deb.sha256, rpm.url, rpm.sha256),
    { ...file, path: DROP_IN, content: systemdFile({ Service: { EnvironmentFile: `-${PROXY_ENV_PATH}` } }) },
    { ...file, path: CONFIG, content: `${JSON.stringify(agentConfig(cluster, node), undefined, 2)}\n` },
    run('configure', CONFIG),
    { do: 'unit', name: UNIT, state: 'started' },
  ];
}

/** The package stays, as the user's own settings may use it. */
export const uninstall = (): Action[] => [
  script(),
  { do: 'remove', path: DROP_IN },
  run('remove', CONFIG),
  ...[CONFIG, SCRIPT].map((path): Action => ({ do: 'remove', path })),
];

export const logsNode: NodeSetup = {
  environment: () => ({}),
  install,
  configure: () => [],
  refresh: () => [],
  units: () => [UNIT],
};
