import { describe, expect, it } from 'vitest';
import { Params } from '../params.ts';
import { pageOf } from './listing.ts';

const listing = { idParameter: 'VolumeId', idField: 'volumeId', filters: 'volume-id device=attachments.device' };
const volumes = ['web', 'web-1', 'w*b', 'w.b', 'db', '', 'log'].map((value, index) => ({
  volumeId: `vol-${index}`,
  tagSet: [{ key: 'Name', value }],
  attachments: index === 4 ? [{ device: '/dev/sdf' }] : [],
}));
const page = (form: Record<string, string>, items = volumes) =>
  pageOf(Params.from(Object.entries(form)), listing, items);
const names = (Name: string, value: string) =>
  page({ 'Filter.1.Name': Name, 'Filter.1.Value.1': value }).items.map(({ tagSet }) => tagSet[0]!.value);

describe('a Describe call', () => {
  it('reads * in a value as a wildcard unless it is escaped, and a dot as a dot', () => {
    expect(names('tag:Name', 'web')).toEqual(['web']);
    expect(names('tag:Name', 'w*b')).toEqual(['web', 'w*b', 'w.b']);
    expect(names('tag:Name', 'w\\*b')).toEqual(['w*b']);
    expect(names('tag:Name', 'w.*')).toEqual(['w.b']);
  });

  it('filters on a field inside a list', () => {
    expect(names('device', '/dev/sdf')).toEqual(['db']);
  });

  it('misses nothing when an item of an earlier page is deleted', () => {
    const { nextToken } = page({ MaxResults: '5' });
    expect(page({ MaxResults: '5', NextToken: nextToken! }, volumes.slice(1))).toEqual({ items: volumes.slice(5) });
  });

  it.each([
    [{ 'Filter.1.Name': 'colour', 'Filter.1.Value.1': 'red' }, 'InvalidParameterValue'],
    [{ 'Filter.1.Name': 'volume-id' }, 'InvalidParameterValue'],
    [{ 'VolumeId.1': 'vol-1', MaxResults: '5' }, 'InvalidParameterCombination'],
    [{ 'VolumeId.1': 'vol-1', 'VolumeId.2': 'vol-9' }, 'InvalidVolume.NotFound'],
    [{ MaxResults: '4' }, 'InvalidParameterValue'],
  ])('refuses %j', (form, code) => {
    expect(() => page(form)).toThrow(expect.objectContaining({ code }));
  });
});
