import { describe, expect, it } from 'vitest';
import { checkDevice, checkedShape } from './volume-rules.ts';

describe('a volume', () => {
  it("gets gp3's baseline at any size", () => {
    expect(checkedShape({ volumeType: 'gp3', size: 1 })).toMatchObject({ iops: 3000, throughput: 125 });
  });

  it.each([
    [{ volumeType: 'gp3', size: 6, iops: 3001 }, 'iops'],
    [{ volumeType: 'gp3', size: 100, throughput: 751 }, 'throughput'],
    [{ volumeType: 'gp2', size: 100, iops: 300 }, 'do not suit'],
    [{ volumeType: 'io1', size: 100 }, 'do not suit'],
    [{ volumeType: 'io1', size: 10, iops: 501 }, '100 to 500 iops'],
    [{ volumeType: 'st1', size: 124 }, '125 to 16384 GiB'],
    [{ volumeType: 'gp4', size: 1 }, 'Invalid volume type'],
  ])('cannot be %j', (shape, message) => {
    expect(() => checkedShape(shape)).toThrow(message);
  });

  it('cannot take the place of the root under its other name, or a numbered one', () => {
    expect(() => checkDevice('/dev/xvda', ['/dev/sda1'])).toThrow('already in use');
    expect(() => checkDevice('/dev/sdf1', [])).toThrow('not a valid');
    expect(() => checkDevice('/dev/xvdba', ['/dev/sdb'])).not.toThrow();
  });
});
