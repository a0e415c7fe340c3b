import { describe, expect, it } from 'vitest';
import { createDeployer } from './deployer.ts';

function setUp() {
  const done: unknown[] = [];
  const deploy = createDeployer({
    Thing: (properties: { Name: string }) => {
      done.push(['create', properties]);
      const update = { properties: ['Size'], apply: (changed: unknown) => done.push(['update', changed]) };
      return { ref: properties.Name, attributes: { Arn: `arn:${properties.Name}` }, update };
    },
  });
  return { done, deploy };
}

const thing = (Properties: object, more = {}) => ({ Type: 'Thing', Properties, ...more });

describe('the deployer', () => {
  it('makes each resource after those it refers to, with intrinsics resolved', async () => {
    const { done, deploy } = setUp();
    const outputs = await deploy({
      Resources: {
        C: thing({ Name: 'c' }, { DependsOn: 'B' }),
        B: thing({
          Name: { 'Fn::Join': ['-', [{ Ref: 'A' }, { Ref: 'AWS::Region' }]] },
          Text: { 'Fn::Sub': ['${A.Arn} ${x} ${!kept}', { x: { Ref: 'AWS::Partition' } }] },
          Absent: { Ref: 'AWS::NoValue' },
        }),
        A: thing({ Name: 'a' }),
      },
      Outputs: { Last: { Value: { 'Fn::Select': [1, { 'Fn::Split': [':', { 'Fn::GetAtt': ['C', 'Arn'] }] }] } } },
    });
    expect(done).toStrictEqual([
      ['create', { Name: 'a' }],
      ['create', { Name: 'a-us-east-1', Text: 'arn:a aws ${kept}' }],
      ['create', { Name: 'c' }],
    ]);
    expect(outputs).toEqual({ Last: 'c' });
  });

  it.each([
    [{ Type: 'AWS::SQS::Queue' }, 'cannot deploy B: unknown type AWS::SQS::Queue'],
    [thing({ Name: { 'Fn::ImportValue': 'x' } }), 'cannot evaluate Fn::ImportValue'],
    [thing({ Name: { Ref: 'Missing' } }), 'B refers to Missing'],
    [thing({ Name: { Ref: 'B' } }), 'Circular dependency'],
    [thing({}, { Condition: 'Sometimes' }), 'it has a condition'],
  ])('refuses %j before it makes anything', async (B, message) => {
    const { done, deploy } = setUp();
    await expect(deploy({ Resources: { A: thing({ Name: 'a' }), B } })).rejects.toThrow(message);
    expect(done).toEqual([]);
  });

  it('updates only what changed, and refuses what cannot change in place', async () => {
    const { done, deploy } = setUp();
    const stack = (A: object) => ({ Resources: { A: thing(A), B: thing({ Name: 'b' }) } });
    await deploy(stack({ Name: 'a', Size: 1 }));
    await deploy(stack({ Name: 'a', Size: 2 }));
    await expect(deploy(stack({ Name: 'z', Size: 2 }))).rejects.toThrow('Could not deploy A: Name cannot change');
    await expect(deploy({ Resources: {} })).rejects.toThrow('A cannot be removed');
    expect(done.slice(2)).toEqual([['update', { Name: 'a', Size: 2 }]]);
  });
});
