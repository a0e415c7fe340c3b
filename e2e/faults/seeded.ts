import { rateLimiter } from '@drover/sandbox/gateway/rate-limits';
import { ZONES } from '@drover/sandbox/gateway/account';
import assert from 'node:assert/strict';
import { NAME } from './invariants.ts';
import { isDeletion, type Stage, type Trouble } from './life.ts';
import { BRISK, sdkError } from './rig/account.ts';
import { below, oneIn, oneOf } from './rig/chance.ts';
import { sleep } from './rig/time.ts';

/** `hit` counts a fault that has struck. */
type Seeded = (stage: Stage, hit: () => void) => Trouble;

const LISTS = /^(DescribeInstances|DescribeVolumes|DescribeInstanceInformation|ListCommandInvocations)$/;
const NOT_FOUND = { i: 'InvalidInstanceID.NotFound', vol: 'InvalidVolume.NotFound' };

/** Replaces a method of the hosts for the length of one stage. */
function override(object, name: string, make: (real) => unknown) {
  const real = object[name];
  object[name] = make(real);
  return () => void (object[name] = real);
}

/** Does something at one call of the operation, chosen by chance. */
function somewhere({ name }: Stage, act: (call) => unknown): Trouble['intercept'] {
  let left = below(name === 'backup' || name === 'release' ? 40 : isDeletion(name) ? 100 : 250);
  return async (call, proceed) => {
    if (!call.invocation.step.includes('/v1') && left-- === 0) await act(call);
    return proceed();
  };
}

const cutOff =
  (status: string): Seeded =>
  (stage, hit) => ({
    mayFail: ['OPERATION_INTERRUPTED', 'RELEASE_NOT_CONFIRMED'],
    intercept: somewhere(stage, ({ invocation }) => {
      hit();
      const own = [...stage.drover.executions.values()].filter(({ input }) => JSON.parse(input).cluster === NAME);
      Object.assign(own.at(-1)!, { status, stopDate: new Date(Date.now()) });
      // Step Functions does not stop the Lambda, whose call may be a slow one.
      return oneIn(3) ? invocation.die() : sleep(below(60_000));
    }),
  });

export const SEEDED: Record<string, Seeded> = {
  throttling(_, hit) {
    const [limit, spell] = [rateLimiter(Date.now), Date.now() + below(4000)];
    return {
      async intercept({ action, input }, proceed) {
        if (Date.now() > spell && Date.now() < spell + 8000 && oneIn(4)) {
          hit();
          sdkError('ThrottlingException');
        }
        try {
          limit(/Parameter|Command/.test(action) ? 'ssm' : 'other', action);
        } catch ({ code }) {
          sdkError(code);
        }
        return proceed(input);
      },
    };
  },

  'invisible-ids'({ drover: { ec2 } }, hit) {
    const lag = 500 + below(20_000);
    const isHidden = (id = '') =>
      Date.now() - (ec2.instances.get(id)?.startedAt ?? ec2.volumes.get(id)?.createdAt) < lag;
    const shown = (items, field: string) => items?.filter((item) => !isHidden(item[field]) || hit());
    return {
      async intercept({ action, input }, proceed) {
        const hidden = [input.VolumeId, input.Resources, action === 'SendCommand' ? [] : input.InstanceIds]
          .flat()
          .find(isHidden);
        if (hidden) {
          hit();
          sdkError(NOT_FOUND[hidden.split('-')[0]]);
        }
        const output = await proceed();
        const Reservations = output.Reservations?.map(({ Instances }) => ({
          Instances: shown(Instances, 'InstanceId'),
        }));
        return { ...output, Reservations, Volumes: shown(output.Volumes, 'VolumeId') };
      },
    };
  },

  'empty-pages': (_, hit) => ({
    async intercept({ action, input }, proceed) {
      if (!LISTS.test(action)) return proceed();
      if (oneIn(2)) return (hit(), { NextToken: input.NextToken ?? 'first' });
      return proceed({ ...input, NextToken: input.NextToken === 'first' ? undefined : input.NextToken });
    },
  }),

  'slow-aws'({ drover: { ec2 } }, hit) {
    const times = { instanceRunning: 60, ssmRegistration: 120, volumeCreate: 30, volumeAttach: 30, command: 3 };
    for (const [name, most] of Object.entries(times)) ec2.latency[name] = 1 + below(most);
    hit();
    return { end: () => void Object.assign(ec2.latency, BRISK) };
  },

  'fewer-instances': ({ drover: { ec2 } }, hit) => ({
    end: override(ec2.faults, 'grant', () => (count: number) => (count > 1 && hit(), 1)),
  }),

  'no-capacity'({ drover: { ec2 } }, hit) {
    const full = oneOf(ZONES.slice(0, 2));
    const end = override(ec2.faults, 'hasCapacity', () => (_type, zone: string) => zone !== full || (hit(), false));
    // A node whose volumes are in that zone cannot go elsewhere.
    return { end, mayFail: ['NO_CAPACITY'] };
  },

  quota(_, hit) {
    const codes = { RunInstances: 'VcpuLimitExceeded', CreateVolume: 'VolumeLimitExceeded' };
    const all = { ...codes, CreateSubnet: 'SubnetLimitExceeded', CreateSecurityGroup: 'SecurityGroupLimitExceeded' };
    const limited = oneOf(Object.keys(oneIn(3) ? all : codes));
    let room = below(2);
    return {
      mayFail: ['QUOTA_EXCEEDED'],
      intercept: async ({ action }, proceed) =>
        action === limited && room-- <= 0 ? (hit(), sdkError(all[action])) : proceed(),
    };
  },

  'stuck-volume'({ drover: { hosts } }, hit) {
    const { promise: freed, resolve } = Promise.withResolvers();
    const restore = override(
      hosts,
      'attachDisk',
      (real) =>
        (...given) => (hit(), freed.then(() => real(...given))),
    );
    return { mayFail: ['VOLUME_NOT_ATTACHED'], end: () => (restore(), resolve()) };
  },

  'dies-booting'({ drover: { answer } }, hit) {
    const timers = [];
    return {
      mayFail: ['INSTANCE_DIED'],
      async intercept({ action }, proceed) {
        const output = await proceed();
        if (action !== 'RunInstances' || oneIn(2)) return output;
        const InstanceIds = [oneOf(output.Instances).InstanceId];
        const die = () => (hit(), answer('TerminateInstances', { InstanceIds }));
        timers.push(setTimeout(die, below(BRISK.ssmRegistration * 1000)));
        return output;
      },
      end: () => timers.forEach(clearTimeout),
    };
  },

  'no-agent'({ drover: { hosts, ec2 } }, hit) {
    const old = new Set(ec2.instances.keys());
    let silent: string | undefined;
    const isUp = (real) => (id: string) => {
      if (!old.has(id) && !silent) {
        hit();
        silent = id;
      }
      return id !== silent && real(id);
    };
    return { mayFail: ['NODE_UNREACHABLE'], end: override(hosts, 'isUp', isUp) };
  },

  'command-twice': ({ drover: { hosts } }, hit) => ({
    end: override(hosts, 'run', (real) => (id, command) => {
      if (oneIn(3)) {
        hit();
        void sleep(below(3000)).then(() => real(id, command).catch(() => undefined));
      }
      return real(id, command);
    }),
  }),

  'command-late'({ drover: { hosts } }, hit) {
    let left = below(8);
    return {
      // By up to two hours, which is after Drover has given it up and sent another.
      end: override(hosts, 'run', (real) => async (id, command) => {
        if (left-- === 0) {
          hit();
          await sleep(oneOf([30, 300, 7200]) * 1000);
        }
        return real(id, command);
      }),
    };
  },

  'cut-output'({ drover: { hosts } }, hit) {
    let left = below(12);
    return {
      mayFail: ['REPLY_UNREADABLE', 'BACKUP_INCOMPLETE'],
      end: override(hosts, 'run', (real) => async (id, command) => {
        const result = await real(id, command);
        return left-- === 0 ? (hit(), { ...result, stdout: result.stdout.slice(0, 20 + below(40)) }) : result;
      }),
    };
  },

  aborted: cutOff('ABORTED'),
  'timed-out': cutOff('TIMED_OUT'),

  'racing-requests'({ name, send, drover }, hit) {
    // Work on tokens and copies takes no lock, so there is nothing to race for.
    if (name.endsWith('-tokens') || name === 'copy') return {};
    const operations = drover.executions.size;
    const twins = [1, 2].map(() => sleep(below(60)).then(() => send()));
    let rival;
    return {
      async intercept({ action }, proceed) {
        const output = await proceed();
        if (action === 'StartExecution')
          rival ??= sleep(below(200)).then(() => send(isDeletion(name) ? 'create' : 'delete'));
        return output;
      },
      async end() {
        hit();
        const replies = await Promise.all(twins);
        assert.deepEqual(new Set(replies.map(({ body }) => body.id ?? body.code)).size, 1, 'Equal requests differ');
        assert.ok((await rival).body.code === 'OPERATION_RUNNING', 'Another request got past the lock');
        const own = [...drover.executions.values()]
          .slice(operations)
          .filter(({ input }) => JSON.parse(input).cluster === NAME);
        assert.ok(own.length === 1, 'Racing requests started two operations');
      },
    };
  },
};
