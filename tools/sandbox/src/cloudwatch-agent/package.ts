import { chmod, mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { cached, recipeKey } from '../programs/cache.ts';

const ROOT = 'opt/aws/amazon-cloudwatch-agent';

/** Builds a Debian package of the stand-in, with the real package's name, paths and unit. */
export async function agentPackage(version: string): Promise<Buffer> {
  const program = await readFile(join(import.meta.dirname, 'agent.py'), 'utf8');
  const files = {
    'DEBIAN/control': `Package: amazon-cloudwatch-agent
Version: ${version}-1
Architecture: all
Maintainer: Drover's sandbox
Description: A stand-in for the CloudWatch agent
`,
    [`${ROOT}/bin/CWAGENT_VERSION`]: `${version}\n`,
    [`${ROOT}/bin/amazon-cloudwatch-agent-ctl`]: program,
    [`${ROOT}/bin/start-amazon-cloudwatch-agent`]: program,
    'etc/systemd/system/amazon-cloudwatch-agent.service': `[Unit]
Description=Stand-in for the CloudWatch agent

[Service]
ExecStart=/${ROOT}/bin/start-amazon-cloudwatch-agent
Restart=on-failure

[Install]
WantedBy=multi-user.target
`,
  };
  const entry = await cached(`cloudwatch-agent-${recipeKey(files)}`, async (folder, run) => {
    const root = join(folder, 'root');
    await mkdir(join(root, ROOT, 'etc/amazon-cloudwatch-agent.d'), { recursive: true });
    for (const [path, content] of Object.entries(files)) {
      await mkdir(dirname(join(root, path)), { recursive: true });
      await writeFile(join(root, path), content, { mode: content === program ? 0o755 : 0o644 });
    }
    await chmod(join(root, 'DEBIAN'), 0o755);
    await run(['dpkg-deb', '--root-owner-group', '--build', root, join(folder, 'agent.deb')]);
  });
  return readFile(join(entry, 'agent.deb'));
}
