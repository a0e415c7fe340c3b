import type { Program } from '../program.ts';

const UNIT_FILE = '/etc/systemd/system/amazon-cloudwatch-agent.service';
const SETTINGS = '/opt/aws/amazon-cloudwatch-agent/etc/amazon-cloudwatch-agent.d/file_drover.json';

/** A model of the script that installs and configures the CloudWatch agent. Simulated hosts ship no logs. */
export const CLOUDWATCH_INSTALLER: Program = {
  name: 'drover-cloudwatch-agent',
  exec(host, { argv: [, verb, path = ''] }) {
    if (verb === 'install') host.writeFile(UNIT_FILE, '[Service]\n');
    else if (verb === 'configure') host.writeFile(SETTINGS, JSON.stringify(JSON.parse(host.readFile(path) ?? '')));
    else {
      host.removeFiles(SETTINGS);
      host.disable('amazon-cloudwatch-agent.service');
    }
    return { status: 0 };
  },
};
