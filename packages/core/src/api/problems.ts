import { AwsError, isTransient } from '../aws/errors.ts';
import { DroverError, InvalidSpecError, type Problem } from '../errors.ts';
import { isBackground, type OperationRecord } from '../model/operations.ts';
import type { ClusterRecord } from '../model/records.ts';
import { failureOf } from '../workflow/failures.ts';
import type { ProblemDocument } from './contract.ts';

/** A request that the API turns down. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
  readonly problem: ProblemDocument;

  constructor(
    status: number,
    code: string,
    title: string,
    hint: string,
    problems?: readonly Problem[],
    waitFor?: string,
  ) {
    super(title);
    this.problem = { status, code, title, hint, ...(problems && { problems }), ...(waitFor && { waitFor }) };
  }
}

export const noSuchCluster = (name: string): Refusal =>
  new Refusal(404, 'CLUSTER_NOT_FOUND', `There is no cluster named ${name}.`, '`drover list` shows the clusters.');

export const badRequest = (title: string, hint: string): Refusal => new Refusal(400, 'BAD_REQUEST', title, hint);

export function problemFor(error: unknown): ProblemDocument {
  if (error instanceof Refusal) return error.problem;
  if (error instanceof InvalidSpecError) {
    const [title, hint] = ['The cluster file cannot be applied.', 'Fix each of its problems. Nothing was changed.'];
    return { status: 422, code: 'INVALID_SPEC', title, hint, problems: error.problems };
  }
  if (isTransient(error)) {
    return { status: 503, code: 'TRY_AGAIN', title: error.message, hint: 'Send the same request again.' };
  }
  if (error instanceof DroverError || error instanceof AwsError) {
    const { code, message, hint } = failureOf(error, 'request');
    return { status: code === 'CLUSTER_RELEASED' ? 409 : 500, code, title: message, hint };
  }
  const hint = "This is a fault in Drover. The API's Lambda has logged it.";
  return { status: 500, code: 'INTERNAL_ERROR', title: 'The request failed.', hint };
}

export const noSuchNode = (cluster: string): Refusal =>
  new Refusal(
    404,
    'NODE_NOT_FOUND',
    `Cluster ${cluster} has no such node.`,
    `\`drover status ${cluster}\` lists its nodes.`,
  );

export const notReady = ({ name, state }: ClusterRecord): Refusal =>
  new Refusal(409, 'CLUSTER_NOT_READY', `Cluster ${name} is ${state}.`, 'Apply its file until it is ready.');

export function busy(running: OperationRecord): Refusal {
  const { kind, id, cluster } = running;
  return new Refusal(
    409,
    'OPERATION_RUNNING',
    `Another operation is running on ${cluster}: ${kind} ${id}.`,
    `Wait for its end. \`drover operations ${cluster} ${id}\` shows how far it has come.`,
    undefined,
    isBackground(running) ? id : undefined,
  );
}
