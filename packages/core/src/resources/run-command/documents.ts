import { nodeScript } from '../../node-script.ts';
import { MAX_EXECUTION_SECONDS, MAX_SEALED_TASKS_LENGTH, MAX_TASKS_LENGTH } from './limits.ts';

interface Parameter {
  readonly type: 'String';
  readonly description: string;
  readonly allowedPattern: string;
  readonly maxChars: number;
}

export interface SsmDocument {
  readonly schemaVersion: '2.2';
  readonly description: string;
  readonly parameters: Readonly<Record<string, Parameter>>;
  readonly mainSteps: readonly object[];
}

const COMMON_SCRIPTS = ['task.sh', 'boot.sh', 'files.sh', 'disks.sh', 'mount-points.sh', 'install.sh', 'units.sh'];

// SSM pastes parameters into the script as they are, so no pattern may admit a quote.
const tasks: Parameter = {
  type: 'String',
  description: 'One instance-id:base64 for each target, with spaces between them, or one all:base64.',
  allowedPattern: '^(all|i-[0-9a-f]+):[A-Za-z0-9+/=]+( i-[0-9a-f]+:[A-Za-z0-9+/=]+)*$',
  maxChars: MAX_TASKS_LENGTH,
};
const sealedTasks: Parameter = { ...tasks, maxChars: MAX_SEALED_TASKS_LENGTH };
const executionTimeout: Parameter = {
  type: 'String',
  description: 'The seconds after which the agent ends the script.',
  allowedPattern: '^[1-9][0-9]*$',
  maxChars: String(MAX_EXECUTION_SECONDS).length,
};
const replyTo: Parameter = {
  type: 'String',
  description: 'The certificate to which replies are sealed, as base64 DER.',
  allowedPattern: '^[A-Za-z0-9+/=]+$',
  maxChars: 2000,
};
const probes: Parameter = {
  type: 'String',
  description: 'What each node is to look at, as base64.',
  allowedPattern: '^[A-Za-z0-9+/=]+$',
  maxChars: 50_000,
};

/** A document counts towards the size of every command, so comments and indentation are left out. */
function linesOf(scripts: readonly string[]): string[] {
  const lines = scripts.flatMap((name) => nodeScript(name).split('\n')).map((line) => line.trim());
  return ['#!/bin/bash', ...lines.filter((line) => line !== '' && !line.startsWith('#'))];
}

function document(description: string, parameters: SsmDocument['parameters'], scripts: string[]): SsmDocument {
  const inputs = { timeoutSeconds: '{{ executionTimeout }}', runCommand: linesOf(scripts) };
  return {
    schemaVersion: '2.2',
    description,
    parameters,
    mainSteps: [{ action: 'aws:runShellScript', name: 'task', inputs }],
  };
}

export function ssmDocuments(): Record<'enroll' | 'actions' | 'check', SsmDocument> {
  return {
    enroll: document('Prepares a new Drover node. Carries no secret.', { tasks, executionTimeout }, [
      ...COMMON_SCRIPTS,
      'root-disk.sh',
      'enroll.sh',
    ]),
    actions: document('Runs a sealed task on a Drover node.', { tasks: sealedTasks, replyTo, executionTimeout }, [
      ...COMMON_SCRIPTS,
      'http.sh',
      'http-batch.sh',
      'large-files.sh',
      'sealed.sh',
    ]),
    check: document('Reports on the health of a Drover node. Changes nothing.', { probes, executionTimeout }, [
      'reboot-needed.sh',
      'check.sh',
    ]),
  };
}
