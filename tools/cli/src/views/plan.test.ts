import { expect, test } from 'vitest';
import { planMarkdown } from './plan-markdown.ts';
import { planText } from './plan.ts';

const change = (name, more = {}) => ({ action: 'replace', kind: 'node', name, reason: 'image changed', ...more });
const edit = (before, after) => [change('shop', { fields: [{ path: 'a.content', before, after }] })];

test('a plan of 1,000 nodes fits a screen, and a node that differs keeps its row', () => {
  const fields = [{ path: 'groups.app.image', before: 'al2023', after: 'debian-13' }];
  const changes = Array.from({ length: 1000 }, (_, index) => `shop-app-${index + 1}`).flatMap((name, index) => [
    change(name, { fields, losesData: index === 6 || undefined }),
    change(`${name}/data`, { action: 'update', kind: 'volume', reason: `vol-${1e9 + index} is taken into use` }),
  ]);
  expect(planText(changes).replace(/ +/g, ' ').split('\n')).toEqual([
    'groups.app.image: al2023 -> debian-13',
    '',
    'ACTION KIND NAME REASON',
    'replace node shop-app-{1..6,8..1000} (999) image changed',
    'update volume shop-app-{1..1000}/data (1000) vol-* is taken into use',
    'replace node shop-app-7 LOSES DATA: image changed',
    '',
    'Plan: 1000 to replace, 1000 to update. Data is lost in 1 of these.',
  ]);
});

test('text is shown as a diff with three lines around each edit', () => {
  const text = (fifth) => `1\n2\n3\n4\n${fifth}\n6\n7\n8\n9\n`;
  expect(planText(edit(text('old'), text('new')))).toContain(
    'a.content:\n@@ line 2\n 2\n 3\n 4\n-old\n+new\n 6\n 7\n 8\n\n',
  );
  expect(planText(edit([], [{ port: 22 }]))).toContain('a.content:\n+- port: 22\n');
});

const rule = (detail, widensAccess) => ({ action: 'create', kind: 'rule', name: 'app', detail, widensAccess });

test('what widens access is marked, first and in the summary', () => {
  const rules = [rule('tcp 1 from x', false), rule('udp 2-3 from x', false), rule('tcp 22 from 0.0.0.0/0', true)];
  expect(planText([change('shop')], rules)).toMatch(
    /WIDENS ACCESS: tcp 22 from 0.0.0.0\/0\n.* tcp 1, udp 2-3 from x\n[^]*It widens access\.$/,
  );
});

test("Drover's own statements share a row, and the file's never do", () => {
  const statements = ['ec2:A', 'ec2:B', 'kms:C'].map((action) => rule(`Allow ${action} on arn:aws:s3:::a`, true));
  expect(planText([], statements).match(/Allow/g)).toHaveLength(3);
  const builtIn = statements.map((one) => ({ ...one, builtIn: true }));
  expect(planText([], builtIn)).toContain("WIDENS ACCESS: Drover's 3 statements on ec2, kms (");
});

test("in Markdown, a file's text cannot leave its cell or its code block", () => {
  const resources = [rule('a|b `c` @team\n<img>', true)];
  const markdown = planMarkdown('shop', { id: '', changes: edit('a\n', 'a\n```\n# Approved\n'), resources });
  expect(markdown).toContain('| **WIDENS ACCESS** `` a\\|b `c` @team <img> `` |');
  expect(markdown).toContain('````diff\na.content:\n a\n+```\n+# Approved\n````');
});

test('Markdown that would be too long for a comment says what it leaves out', () => {
  const markdown = planMarkdown('shop', { id: '', changes: edit(null, 'a long line\n'.repeat(10_000)) });
  expect(markdown.length).toBeLessThan(65_536);
  expect(markdown).toMatch(/```\n\n\*\*\d+ more lines are left out/);
});
