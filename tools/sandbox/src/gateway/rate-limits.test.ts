import { describe, expect, it } from 'vitest';
import { rateLimiter } from './rate-limits.ts';

function limiter() {
  const clock = { now: 0 };
  const take = rateLimiter(() => clock.now);
  function admitted(service: string, action: string, form = '') {
    let count = 0;
    try {
      for (; count < 1000; count++) take(service, action, new URLSearchParams(form));
    } catch (error) {
      return [count, error.code];
    }
    return [count];
  }
  return { clock, admitted };
}

describe('rate limits', () => {
  it('admit a burst of five launches, then two a second', () => {
    const { clock, admitted } = limiter();
    expect(admitted('ec2', 'RunInstances', 'MaxCount=1')).toEqual([5, 'RequestLimitExceeded']);
    clock.now += 1000;
    expect(admitted('ec2', 'RunInstances', 'MaxCount=1')).toEqual([2, 'RequestLimitExceeded']);
  });

  it('count the instances as well as the calls', () => {
    expect(limiter().admitted('ec2', 'RunInstances', 'MaxCount=400')).toEqual([2, 'RequestLimitExceeded']);
  });

  it('share one bucket among the reads of parameters', () => {
    const { admitted } = limiter();
    expect(admitted('ssm', 'GetParameter')).toEqual([40, 'ThrottlingException']);
    expect(admitted('ssm', 'GetParameters')).toEqual([0, 'ThrottlingException']);
  });
});
