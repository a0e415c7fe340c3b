import { expect, test } from 'vitest';
import { GROUPS, problemsIn, specOf } from '../../software/kit/testing/cluster.ts';
import { withoutDefaults } from '../brief.ts';
import { parseSpec } from '../parse.ts';
import { overlay } from '../reader/overlay.ts';

const autoscale = { min: 2, max: 4 };
const withClient = (client: object) => ({ groups: { ...GROUPS, client: { roles: ['nomad-client'], ...client } } });

test.each([
  [withClient({ autoscale, count: 2 }), /^groups.client.autoscale: takes the place of `count`/],
  [withClient({ autoscale: { min: 5, max: 4 } }), /^groups.client.autoscale.min: is 5, which is above max \(4\)/],
  [withClient({ autoscale: { min: 1 } }), /^groups.client.autoscale.max/],
  [withClient({ autoscale: { ...autoscale, idleFor: 10 } }), /^groups.client.autoscale.idleFor: .* length of time/],
  [withClient({ autoscale, privateIps: ['10.0.0.4', '10.0.0.5'] }), /^groups.client.privateIps: has fewer addresses/],
  [
    { groups: { server: { roles: ['consul-server'], autoscale } } },
    /^groups.server.autoscale: cannot be used on servers/,
  ],
])('%j is refused', (file, problem) => {
  expect(problemsIn(file)).toEqual([expect.stringMatching(problem)]);
});

test('a spec with autoscale is accepted again, and is exported without a count', () => {
  const spec = specOf(withClient({ autoscale }));
  expect(parseSpec(JSON.parse(JSON.stringify(spec)))).toEqual(spec);
  expect(withoutDefaults(spec).groups.client).toEqual({ roles: ['nomad-client'], autoscale });
});

test('autoscale and count take the place of each other from defaults and from an extended file', () => {
  expect(specOf({ ...withClient({ autoscale }), defaults: { count: 7 } }).groups.client.autoscale.max).toBe(4);
  expect(specOf({ defaults: { autoscale } }).groups.server.autoscale).toBeUndefined();
  const [scaled, fixed] = [withClient({ autoscale }), withClient({ count: 0 })];
  expect(overlay([scaled, fixed])).toEqual(scaled);
  expect(overlay([fixed, scaled])).toEqual(fixed);
});
