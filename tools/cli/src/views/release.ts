import type { ReleaseNotes } from '@drover/core/contract';

const section = (title: string, items: readonly string[]): string[] =>
  items.length > 0 ? [[title, ...items.map((item) => `  - ${item}`)].join('\n')] : [];

export function releaseText({ ended, expiries, needs, advice }: ReleaseNotes): string {
  return [
    ...section('Drover no longer does this:', ended),
    ...section(
      'These expire, and nothing renews them:',
      expiries.map(({ what, at }) => `${what}: ${at.slice(0, 10)}`),
    ),
    ...section(
      "The cluster still needs these of Drover's stack. Destroying the stack leaves them in place: do not delete them.",
      needs.map(({ arn, why }) => `${arn}\n    ${why}`),
    ),
    ...(needs.length > 0 ? [] : ["The cluster needs nothing of Drover's stack."]),
    ...section('Mind:', advice),
  ].join('\n\n');
}
