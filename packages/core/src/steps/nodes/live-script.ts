import { DroverError } from '../../errors.ts';
import type { Action } from '../../model/actions.ts';
import type { Member } from '../../model/cluster.ts';
import { nodeScript } from '../../node-script.ts';
import type { Link } from './context.ts';
import { hintFor } from './hints.ts';
import { roundTrip } from './round-trip.ts';

const SCRIPTS = {
  'change-setup': ['user-data/files', 'user-data/services', 'live/packages', 'live/files', 'live/units'],
  patch: ['reboot-needed', 'live/packages', 'live/patch'],
};

/** One call of a function of the script. */
export interface Call {
  /** It completes "The node could not ...". */
  readonly what: string;
  readonly words: readonly string[];
  readonly seconds: number;
  readonly stdin?: string;
}

interface Run {
  readonly label: string;
  readonly script: keyof typeof SCRIPTS;
  /** The code of a failure. */
  readonly code: string;
  readonly tasks: readonly { readonly node: Member; readonly calls: readonly Call[] }[];
  /** Gets what each node's last call has printed, by the node's name, as the replies arrive. */
  onOutputs?(outputs: [string, string][]): Promise<void>;
}

const sourceOf = (files: readonly string[]): string =>
  `#!/bin/bash\n${[...files, 'live/main'].map((file) => nodeScript(`${file}.sh`).replace(/^ *(#.*)?\n/gm, '')).join('')}`;

/** The script travels with its task, as the SSM document has no room for it. So a node of any age gets today's. */
export function runScript(link: Link, run: Run): Promise<void> {
  const path = `/var/lib/drover/${run.script}`;
  const put: Action = { do: 'file', path, content: sourceOf(SCRIPTS[run.script]), mode: '0700' };
  const calls = new Map(run.tasks.map(({ node, calls }) => [node.name, calls]));
  const exec = ({ words, seconds, stdin }: Call): Action => ({ do: 'exec', argv: [path, ...words], seconds, stdin });
  return roundTrip(link, {
    label: run.label,
    tasks: run.tasks.map(({ node, calls }) => ({ node, actions: [put, ...calls.map(exec)] })),
    async onAnswers(answers) {
      const done = answers.filter(({ reply }) => !reply.failure);
      await run.onOutputs?.(done.map(({ task, reply }) => [task.node.name, reply.results.at(-1)?.output.trim() ?? '']));
      for (const { task, reply } of answers) {
        const [{ name }, { failure, results }] = [task.node, reply];
        const call = calls.get(name)?.[results.length - 1];
        if (!failure || !call) continue;
        const late = failure.code === 'COMMAND_TIMED_OUT' ? ` within ${call.seconds} s` : '';
        const hint = hintFor(failure, task.actions[results.length]);
        const message = `${name} could not ${call.what}${late}.`;
        throw new DroverError({ code: run.code, node: name, message, hint, log: failure.log });
      }
    },
  });
}
