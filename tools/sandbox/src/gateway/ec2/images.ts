import { createHash } from 'node:crypto';

export interface Image {
  readonly id: string;
  readonly name: string;
  /** The parameter that holds its id. */
  readonly parameter: string;
  readonly ownerId: string;
  readonly architecture: 'x86_64' | 'arm64';
  readonly rootDeviceName: string;
  readonly rootSize: number;
  readonly hasSsmAgent: boolean;
  /** Whatever its name, an image boots the sandbox's own system, in one of these two forms. */
  readonly host: 'full' | 'bare';
}

function image(name: string, architecture: Image['architecture'], parameter: string, traits: Partial<Image>): Image {
  return {
    id: `ami-0${createHash('sha256').update(parameter).digest('hex').slice(0, 16)}`,
    name: `sandbox-stand-in-for-${name}-${architecture}`,
    parameter,
    architecture,
    ownerId: '137112412989',
    rootDeviceName: '/dev/xvda',
    rootSize: 8,
    hasSsmAgent: true,
    host: 'full',
    ...traits,
  };
}

function publicImages(architecture: Image['architecture']): Image[] {
  const debianName = architecture === 'x86_64' ? 'amd64' : 'arm64';
  const ubuntu = (release: string, disk: string) =>
    image(
      `ubuntu-${release}`,
      architecture,
      `/aws/service/canonical/ubuntu/server/${release}/stable/current/${debianName}/hvm/ebs-${disk}/ami-id`,
      { ownerId: '099720109477', rootDeviceName: '/dev/sda1' },
    );
  return [
    ubuntu('24.04', 'gp3'),
    ubuntu('22.04', 'gp2'),
    image('al2023', architecture, `/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-${architecture}`, {}),
    image('debian-13', architecture, `/aws/service/debian/release/13/latest/${debianName}`, {
      ownerId: '136693071363',
      hasSsmAgent: false,
    }),
  ];
}

export const IMAGES: readonly Image[] = [
  ...publicImages('x86_64'),
  ...publicImages('arm64'),
  image('bare', 'x86_64', '/drover-sandbox/images/bare', { host: 'bare' }),
];
