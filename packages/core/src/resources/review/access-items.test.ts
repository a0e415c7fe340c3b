import { expect, test } from 'vitest';
import { parseSpec } from '../../cluster-file/parse.ts';
import { accessItems } from './access-items.ts';

const groups = { all: { count: 1, roles: ['consul-server', 'nomad-server', 'nomad-client'] } };
const cluster = (more) => ({ spec: parseSpec({ name: 'shop', groups, ...more }) });
const lines = (own, other = {}) =>
  accessItems(cluster(own), cluster(other)).map((one) => `${one.widens ? '+' : '-'} ${one.name}: ${one.detail}`);
const role = (maxLifetime, oidc?) => ({ access: { roles: { dev: { nomad: 'node {}', maxLifetime } }, oidc } });

test("a namespace's Consul keys widen access when they come, and the limit on default when it goes", () => {
  expect(lines({ nomad: { namespaces: { ci: { consulKeys: ['billing/'] }, default: { consulKeys: [] } } } })).toEqual([
    '+ namespace ci: reads billing/*',
    '- namespace default: reads no others',
  ]);
});

test('tokens that last longer widen access, and shorter ones do not', () => {
  expect(lines(role('12h'), role('90m'))).toContain('+ dev: tokens that last 12h');
  expect(lines(role('90m'), role('12h'))).toEqual(lines(role('12h'), role('12h')));
});

test.each([
  [{ redirectUris: ['https://ui.example.com/back'] }, '+ redirectUris: may return to https://ui.example.com/back'],
  [{ groupsClaim: 'nickname' }, '+ provider: the claim nickname for the client drover'],
])('a sign-in that trusts something else widens access (%#)', (edit, line) => {
  const client = { clientId: 'drover', clientSecret: { parameter: '/sso' } };
  const oidc = { issuer: 'https://sso.example.com', ...client, groups: { staff: 'dev' } };
  const before = lines(role('8h', oidc));
  expect(lines(role('8h', { ...oidc, ...edit })).filter((one) => !before.includes(one))).toEqual([line]);
});
