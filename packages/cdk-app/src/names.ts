import { OPERATION_KINDS, secretsPath, type WorkflowKind, type Settings } from '@drover/core';
import { Stack, Token } from 'aws-cdk-lib';
import type { Construct } from 'constructs';

/** The names that follow from the stack's own. The Lambdas and the state machines need each other's. */
export interface Names {
  readonly stack: string;
  readonly documents: Settings['documents'];
  readonly workflows: Readonly<Record<WorkflowKind, string>>;
  readonly queue: string;
  readonly secretsPath: string;
  readonly retainedStateParameter: string;
  readonly nodeRolePath: string;
  readonly baseRolePath: string;
}

export const forEachWorkflow = (valueOf: (kind: WorkflowKind) => string): Record<WorkflowKind, string> =>
  Object.fromEntries(OPERATION_KINDS.map((kind) => [kind, valueOf(kind)])) as Record<WorkflowKind, string>;

export function namesFor(scope: Construct, stack: string, rolePath: string): Names {
  // SSM reserves these beginnings for its own documents. The name recurs in policies, whose size IAM limits.
  if (Token.isUnresolved(stack) || !/^(?!aws|amazon|amzn)[a-z][a-z0-9-]{0,31}$/i.test(stack)) {
    throw new Error(
      `Drover cannot use the name "${stack}". Give it a name of up to 32 letters, digits and hyphens ` +
        'that starts with a letter, and not with aws, amazon or amzn.',
    );
  }
  // IAM is global, and two regions can each have a stack of this name.
  const iamPath = `${rolePath}drover/${Stack.of(scope).region}/${stack}`;
  return {
    stack,
    documents: { enroll: `${stack}-enroll`, actions: `${stack}-actions`, check: `${stack}-check` },
    workflows: forEachWorkflow((kind) => `${stack}-${kind}`),
    queue: `${stack}-events`,
    secretsPath: secretsPath(stack),
    retainedStateParameter: `/drover/${stack}/retained-state`,
    nodeRolePath: `${iamPath}/nodes/`,
    baseRolePath: `${iamPath}/base/`,
  };
}
