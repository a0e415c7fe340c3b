import { StateMachine, type StateMachineDefinition } from 'aws-local-stepfunctions';

/** The interpreter gives a task 60 s, and AWS over three years. This is about as long as a timer can wait. */
const UNLIMITED_SECONDS = 2_000_000;
/** The interpreter would ignore these without a word. */
const UNSUPPORTED_FIELDS = ['Assign', 'Arguments', 'Output', 'ItemReader', 'ItemBatcher', 'HeartbeatSeconds'];

type State = StateMachineDefinition['States'][string];

export interface Definition {
  readonly machine: StateMachine;
  /** The ARN of each task's function, by the state's name. */
  readonly functions: ReadonlyMap<string, string>;
}

function statesOf({ States }: Pick<StateMachineDefinition, 'States'>): [string, State][] {
  return Object.entries(States).flatMap(([name, state]) => {
    const processor = state.Type === 'Map' ? (state.ItemProcessor ?? state.Iterator) : undefined;
    const inner = state.Type === 'Parallel' ? state.Branches : processor ? [processor] : [];
    return [[name, state] as [string, State], ...inner.flatMap(statesOf)];
  });
}

/** Refuses an invalid definition, and one that would run here otherwise than on AWS. */
export function parseDefinition(text: string): Definition {
  const unsupported = /"QueryLanguage":\s*"(JSONata)"|"Mode":\s*"(DISTRIBUTED)"|"(\$\$\.(?:State|Task)\.\w+)/.exec(
    text,
  );
  if (unsupported)
    throw new Error(`The sandbox cannot run a state machine that uses ${unsupported.slice(1).join('')}.`);

  const definition = JSON.parse(text) as StateMachineDefinition;
  const functions = new Map<string, string>();
  for (const [name, state] of statesOf(definition)) {
    const field = UNSUPPORTED_FIELDS.find((candidate) => candidate in state);
    if (field) throw new Error(`The sandbox cannot run the state "${name}", which uses ${field}.`);
    if (state.Type !== 'Task') continue;
    if (!state.Resource.startsWith('arn:aws:lambda:')) {
      throw new Error(`The sandbox cannot run the state "${name}": ${state.Resource} is not a function's ARN.`);
    }
    if (!state.TimeoutSecondsPath) state.TimeoutSeconds ??= UNLIMITED_SECONDS;
    functions.set(name, state.Resource);
  }
  // The validator changes what it is given, so it gets a copy.
  new StateMachine(structuredClone(definition));
  return { machine: new StateMachine(definition, { validationOptions: { noValidate: true } }), functions };
}
