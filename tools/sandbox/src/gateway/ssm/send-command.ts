import { randomUUID } from 'node:crypto';
import { arnOf, REGION } from '../account.ts';
import { AwsError } from '../aws-error.ts';
import { liveInstances, type Ec2, type Instance } from '../ec2/model.ts';
import { resourceTags, type Need } from '../iam/needs.ts';
import type { CommandRecord, InvocationRecord } from '../types.ts';
import { invalid, type Authorize, type SsmActions } from './actions.ts';
import type { Agents } from './agents.ts';
import { courier } from './delivery.ts';
import { commandFor, parseDocument, RUN_SHELL_SCRIPT, type CommandDocument, type Values } from './documents.ts';
import { describeCommand } from './invocations.ts';
import { parsePortDocument, type PortDocument } from './sessions/port-documents.ts';
import { targetedBy, type Target } from './targets.ts';

const MAX_TARGETS = 50;
const MAX_COMMENT_LENGTH = 100;
/** The figure in SSM's own refusal. */
const MAX_COMMAND_BYTES = 97_000;

interface SendInput {
  DocumentName: string;
  InstanceIds?: string[];
  Targets?: Target[];
  Parameters?: Values;
  Comment?: string;
  TimeoutSeconds?: number;
  MaxConcurrency?: string;
  MaxErrors?: string;
}

function share(text: string, total: number): number {
  if (!/^(\d+|(\d\d?|100)%)$/.test(text)) throw invalid(`'${text}' is neither a number nor a percentage.`);
  return text.endsWith('%') ? Math.ceil((parseInt(text) * total) / 100) : Number(text);
}

function checkSize(
  { InstanceIds = [], Targets, Parameters, Comment = '', TimeoutSeconds = 30 }: SendInput,
  content: string,
): void {
  if (Targets?.length && InstanceIds.length > 0) throw invalid('Give either InstanceIds or Targets.');
  if (!Targets?.length && (InstanceIds.length === 0 || InstanceIds.length > MAX_TARGETS))
    throw invalid(`InstanceIds must hold 1 to ${MAX_TARGETS} ids.`);
  if (new Set(InstanceIds).size < InstanceIds.length)
    throw new AwsError('DuplicateInstanceId', 'An instance is named twice.');
  if (Comment.length > MAX_COMMENT_LENGTH) throw invalid(`Comment must have at most ${MAX_COMMENT_LENGTH} characters.`);
  if (TimeoutSeconds < 30 || TimeoutSeconds > 2_592_000) throw invalid('TimeoutSeconds must be from 30 to 2592000.');
  if (Buffer.byteLength(content + JSON.stringify(Parameters ?? {})) > MAX_COMMAND_BYTES) {
    throw new AwsError(
      'MaxDocumentSizeExceeded',
      'The total size of your parameter(s) and document exceeds the 97KB limit.',
    );
  }
}

const documentArn = (name: string) =>
  name.startsWith('AWS-') ? `arn:aws:ssm:${REGION}::document/${name}` : arnOf('ssm', `document/${name}`);

function needOn({ id, tags }: Instance): Need {
  return {
    action: 'ssm:SendCommand',
    resource: arnOf('ec2', `instance/${id}`),
    context: resourceTags(tags, 'ssm:resourceTag'),
  };
}

interface Invoked {
  readonly instance: Instance;
  readonly invocation: InvocationRecord;
}

const invoked = (instance: Instance, status: InvocationRecord['status'] = 'Pending'): Invoked => ({
  instance,
  invocation: { instanceId: instance.id, status, exitCode: -1, stdout: '', stderr: '' },
});

export function sendActions(
  ec2: Ec2,
  agents: Agents,
  commands: CommandRecord[],
  portDocuments = new Map<string, PortDocument>(),
): SsmActions {
  const documents = new Map([[RUN_SHELL_SCRIPT.name, RUN_SHELL_SCRIPT]]);
  const deliver = courier(ec2, agents);

  async function find(nameOrArn: string, authorize: Authorize): Promise<CommandDocument> {
    const name = nameOrArn.replace(/^arn:.*:document\//, '');
    await authorize([documentArn(name)]);
    const document = documents.get(name);
    if (!document) throw new AwsError('InvalidDocument', `Document ${name} does not exist.`);
    return document;
  }

  function store(Name: string, content: string): object {
    documents.set(Name, parseDocument(Name, content));
    return { DocumentDescription: { Name, Status: 'Active', DocumentType: 'Command' } };
  }

  /** One id that is unknown or not registered fails the whole call. */
  async function registered(ids: readonly string[], authorize: Authorize): Promise<Instance[]> {
    const instances = ids.flatMap((id) => ec2.instances.get(id) ?? []);
    await authorize(instances.map(needOn));
    const pings = await Promise.all(instances.map((instance) => agents.ping(instance)));
    if (instances.length < ids.length || pings.includes(undefined)) {
      throw new AwsError('InvalidInstanceId', 'Instances not in a valid state for account');
    }
    return instances;
  }

  /** Targets reach only the registered nodes, and one that the caller may not command fails alone. */
  async function matching(isTarget: (instance: Instance) => boolean, authorize: Authorize): Promise<Invoked[]> {
    await ec2.background.wait(ec2.latency.command);
    const found: Invoked[] = [];
    for (const instance of liveInstances(ec2).filter(isTarget)) {
      if (!(await agents.ping(instance))) continue;
      const status = await authorize([needOn(instance)]).then(
        () => 'Pending' as const,
        () => 'AccessDenied' as const,
      );
      found.push(invoked(instance, status));
    }
    return found;
  }

  return {
    async CreateDocument(input: { Name: string; Content: string; DocumentType?: string }, authorize) {
      const { Name, Content, DocumentType } = input;
      await authorize([documentArn(Name)]);
      if (!/^(?!aws|amazon|amzn)[\w.-]{3,128}$/i.test(Name)) throw invalid(`'${Name}' is not a valid document name.`);
      if (documents.has(Name) || portDocuments.has(Name))
        throw new AwsError('DocumentAlreadyExists', `Document ${Name} already exists.`);
      if (DocumentType !== 'Session') return store(Name, Content);
      portDocuments.set(Name, parsePortDocument(Name, Content));
      return { DocumentDescription: { Name, Status: 'Active', DocumentType } };
    },
    async UpdateDocument({ Name, Content }: { Name: string; Content: string }, authorize) {
      return store((await find(Name, authorize)).name, Content);
    },
    async GetDocument({ Name }: { Name: string }, authorize) {
      return { Name, Content: (await find(Name, authorize)).content, Status: 'Active', DocumentFormat: 'JSON' };
    },
    async DeleteDocument({ Name }: { Name: string }, authorize) {
      await authorize([documentArn(Name)]);
      if (!portDocuments.delete(Name)) documents.delete((await find(Name, authorize)).name);
      return {};
    },

    async SendCommand(input: SendInput, authorize) {
      const {
        InstanceIds = [],
        Parameters = {},
        TimeoutSeconds = 3600,
        MaxConcurrency = '50',
        MaxErrors = '0',
      } = input;
      const document = await find(input.DocumentName, authorize);
      checkSize(input, document.content);
      const command = commandFor(document, Parameters);
      share(MaxErrors, 1);
      if (share(MaxConcurrency, 1) === 0) throw invalid('MaxConcurrency must be at least 1.');
      const isTarget = input.Targets?.length ? targetedBy(input.Targets) : undefined;
      const named = (await registered(InstanceIds, authorize)).map((instance) => invoked(instance));
      const record: CommandRecord = {
        commandId: randomUUID(),
        documentName: document.name,
        stepName: document.step.name,
        comment: input.Comment ?? '',
        parameters: Parameters,
        requestedAt: Date.now(),
        invocations: named.map(({ invocation }) => invocation),
        ...(isTarget && { targets: input.Targets, resolving: true }),
      };
      commands.push(record);
      const deadline = record.requestedAt + TimeoutSeconds * 1000;
      // As on AWS, the answer comes before SSM has looked the targets up.
      const run = async (): Promise<void> => {
        const all = isTarget ? await matching(isTarget, authorize) : named;
        Object.assign(record, { invocations: all.map(({ invocation }) => invocation), resolving: undefined });
        const targets = all.filter(({ invocation }) => invocation.status === 'Pending');
        const [maxConcurrency, maxErrors] = [share(MaxConcurrency, all.length), share(MaxErrors, all.length)];
        await deliver({ command, targets, deadline, maxConcurrency, maxErrors });
      };
      ec2.background.detach(record.commandId, run());
      return { Command: describeCommand(record) };
    },
  };
}
