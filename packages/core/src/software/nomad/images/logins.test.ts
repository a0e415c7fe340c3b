import { expect, test } from 'vitest';
import { clusterOf, GROUPS, member, problemsIn, secrets } from '../../kit/testing/cluster.ts';
import { nomadConfig } from '../config.ts';
import { ecrRights } from './ecr.ts';
import { loginsFile } from './logins.ts';

const login = { username: 'ci', password: { parameter: '/shop/pull' } };
const OTHER = 'arn:aws:ecr:us-east-2:210987654321:repository/base/*';

function loginsOf(file: object) {
  const cluster = clusterOf(file);
  const [{ content, mode }] = loginsFile(cluster, member(cluster, 'client-1'), {
    ...secrets,
    referenced: () => 'a:"b',
  });
  expect(mode).toBe('0600');
  return JSON.parse(content);
}

test('ECR is asked through a helper for its own hosts alone, and Docker Hub goes by the name that Docker has for it', () => {
  expect(loginsOf({ nomad: { ecr: true, registries: { 'docker.io': login, 'ghcr.io': login } } })).toEqual({
    auths: { 'https://index.docker.io/v1/': { auth: btoa('ci:a:"b') }, 'ghcr.io': { auth: btoa('ci:a:"b') } },
    credHelpers: { '123456789012.dkr.ecr.eu-west-1.amazonaws.com': 'ecr-login' },
  });
});

test('named repositories are the only ones that clients may pull from, and servers get no rights', () => {
  const file = { nomad: { ecr: { repositories: [OTHER] } } };
  const cluster = clusterOf(file);
  expect(Object.keys(loginsOf(file).credHelpers)).toEqual(['210987654321.dkr.ecr.us-east-2.amazonaws.com']);
  expect(ecrRights(cluster, cluster.spec.groups.client).map(({ Resource }) => Resource)).toEqual([['*'], [OTHER]]);
  expect(ecrRights(cluster, cluster.spec.groups.server)).toEqual([]);
});

test.each([
  [{ registries: { 'ghcr.io': { ...login, password: 'hunter2' } } }, /password: must refer to a secret by name/],
  [{ registries: { 'https://ghcr.io': login } }, /a registry's host/],
  [{ registries: { ghcr: login } }, /would be read as a user on Docker Hub/],
  [{ registries: { '123456789012.dkr.ecr.eu-west-1.amazonaws.com': login } }, /is ECR/],
  [{ ecr: { repositories: ['shop'] } }, /a repository's ARN/],
  [
    { ecr: true, config: { plugin: { docker: { config: { auth: { helper: 'x' } } } } } },
    /auth: is a setting that Drover manages/,
  ],
])('a login that could not work is refused: %j', (nomad, problem) => {
  expect(problemsIn({ nomad })).toEqual([expect.stringMatching(problem)]);
});

test('logins are refused in a cluster with no client', () => {
  expect(problemsIn({ nomad: { ecr: true }, groups: { server: GROUPS.server } })).toEqual([
    'nomad.ecr: applies only to Nomad clients',
  ]);
});

const auth = { config: '/etc/drover/registries.json' };

test.each([
  [{ ecr: true }, [{ auth }]],
  [{ config: { plugin: { docker: { config: { volumes: { enabled: true } } } } } }, [{ volumes: { enabled: true } }]],
  [
    { ecr: true, config: { plugin: { docker: { config: { pull_activity_timeout: '5m' } } } } },
    { auth, pull_activity_timeout: '5m' },
  ],
])("Docker's settings are written in a form that Nomad can read: %j", (nomad, config) => {
  const cluster = clusterOf({ nomad });
  expect(nomadConfig(cluster, member(cluster, 'client-1'), secrets).plugin).toEqual({ docker: { config } });
});
