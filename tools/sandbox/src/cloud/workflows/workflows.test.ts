import { describe, expect, it, vi } from 'vitest';
import type { Outcome } from '../lambda/environment.ts';
import { createWorkflows } from './workflows.ts';

const FUNCTION = 'arn:aws:lambda:us-east-1:123456789012:function:work';
const task = (more: object = { End: true }) => ({ Type: 'Task', Resource: FUNCTION, ...more });
const catchAll = { Catch: [{ ErrorEquals: ['States.ALL'], Next: 'Caught' }], End: true };

function setUp(States: object, handler: () => Outcome | Promise<Outcome>, authorize = async () => {}) {
  const invoke = vi.fn(async () => handler());
  const workflows = createWorkflows({ gateway: { authorize }, lambdas: { invoke } });
  const definition = JSON.stringify({ StartAt: Object.keys(States)[0], States });
  workflows.define({ name: 'flow', arn: 'flow', roleArn: 'role', definition });
  const start = (more = {}) => workflows.start({ stateMachineArn: 'flow', name: 'one', ...more });
  async function finish() {
    const { description, history } = start();
    await vi.waitUntil(() => description.status !== 'RUNNING', { timeout: 30_000, interval: 5 });
    return { ...description, types: history.map(({ type }) => type) };
  }
  return { invoke, start, finish };
}

describe('an execution', { timeout: 30_000 }, () => {
  it("has AWS's history", async () => {
    expect(await setUp({ Work: task() }, () => ({ payload: '7' })).finish()).toMatchObject({
      status: 'SUCCEEDED',
      output: '7',
      types: [
        'ExecutionStarted',
        'TaskStateEntered',
        'LambdaFunctionScheduled',
        'LambdaFunctionStarted',
        'LambdaFunctionSucceeded',
        'TaskStateExited',
        'ExecutionSucceeded',
      ],
    });
  });

  it("retries by the error's name, and catches its cause as JSON", async () => {
    const error = { errorType: 'TransientError', errorMessage: 'not yet' };
    const Retry = [{ ErrorEquals: ['TransientError'], MaxAttempts: 1, IntervalSeconds: 1, JitterStrategy: 'FULL' }];
    const Caught = { Type: 'Fail', ErrorPath: '$.Error', CausePath: '$.Cause' };
    const { invoke, finish } = setUp({ Work: task({ Retry, ...catchAll }), Caught }, () => ({ error }));
    expect(await finish()).toMatchObject({ status: 'FAILED', error: 'TransientError', cause: JSON.stringify(error) });
    expect(invoke).toHaveBeenCalledTimes(2);
  });

  it("fails if the state machine's role may not invoke the function", async () => {
    const { invoke, finish } = setUp(
      { Work: task() },
      () => ({ payload: '1' }),
      () => Promise.reject(new Error('denied')),
    );
    expect(await finish()).toMatchObject({ status: 'FAILED', cause: expect.stringContaining('denied') });
    expect(invoke).not.toHaveBeenCalled();
  });

  it.each([
    [256 * 1024, { status: 'SUCCEEDED' }],
    [256 * 1024 + 1, { status: 'FAILED', error: 'States.DataLimitExceeded' }],
  ])('with %i bytes of state ends as %j, whatever it catches', async (bytes, expected) => {
    const states = { Work: task(catchAll), Caught: { Type: 'Succeed' } };
    const payload = JSON.stringify('x'.repeat(bytes - 2));
    expect(await setUp(states, () => ({ payload })).finish()).toMatchObject(expected);
  });

  it('fails at its 25,000th event', async () => {
    const again = { Type: 'Choice', Choices: [{ Variable: '$', BooleanEquals: true, Next: 'Work' }], Default: 'Done' };
    const states = { Work: task({ Next: 'Again' }), Again: again, Done: { Type: 'Succeed' } };
    const { status, error, types } = await setUp(states, () => ({ payload: 'true' })).finish();
    expect([status, error, types.length]).toEqual(['FAILED', 'States.Runtime', 25_000]);
  });

  it('is started once for a name, and only with the same input while it runs', async () => {
    const running = Promise.withResolvers<Outcome>();
    const { start, finish } = setUp({ Work: task() }, () => running.promise);
    expect(start()).toBe(start());
    expect(() => start({ input: '[]' })).toThrow('Execution Already Exists');
    running.resolve({ payload: '1' });
    await finish();
    expect(() => start()).toThrow('Execution Already Exists');
    expect(() => start({ name: 'a:b' })).toThrow('Invalid Name');
  });

  it('invokes nothing more once it is stopped', async () => {
    const Retry = [{ ErrorEquals: ['States.ALL'] }];
    const { invoke, start } = setUp({ Work: task({ Retry, End: true }) }, () => {
      execution.stop({ cause: 'enough' });
      return { error: { errorType: 'Error', errorMessage: '' } };
    });
    const execution = start();
    await vi.waitUntil(() => invoke.mock.calls.length > 0, { timeout: 30_000 });
    expect(execution.description).toMatchObject({ status: 'ABORTED', cause: 'enough' });
    expect(execution.history.at(-1)?.type).toBe('ExecutionAborted');
    expect(invoke).toHaveBeenCalledOnce();
  });
});

it.each([
  [task({ QueryLanguage: 'JSONata', End: true }), 'JSONata'],
  [task({ Assign: { x: 1 }, End: true }), 'Assign'],
  [task({ Resource: 'arn:aws:states:::lambda:invoke.waitForTaskToken', End: true }), "not a function's ARN"],
  [task({ Next: 'Nowhere' }), 'definition is invalid'],
])('refuses the state %j', (Work, message) => {
  expect(() => setUp({ Work }, () => ({ payload: '1' }))).toThrow(message);
});
