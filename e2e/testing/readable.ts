import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { DynamoDB, paginateScan } from '@aws-sdk/client-dynamodb';
import { EC2, paginateDescribeInstances, paginateDescribeTags } from '@aws-sdk/client-ec2';
import type { ClientConfig } from '@drover/sandbox/cloud/client-config';
import type { RemoteControl } from '@drover/sandbox/daemon/control';
import { pathsIn } from '@drover/sandbox/daemon/directory';

const ENCODING_DEPTH = 3;

function unpack(bytes: Buffer): string {
  try {
    return gunzipSync(bytes).toString();
  } catch {
    return bytes.toString();
  }
}

/** Every string in a value, followed by what its JSON escapes, base64 and gzip hide, since none of those protects. */
export function revealed(value: unknown, depth = ENCODING_DEPTH): string {
  if (value instanceof Uint8Array) return revealed(unpack(Buffer.from(value)), depth);
  if (typeof value === 'object' && value !== null) {
    return Object.entries(value)
      .map(([key, child]) => `${key} ${revealed(child, depth)}`)
      .join('\n');
  }
  const text = String(value);
  const unescaped = text.replaceAll(/\\+n/g, '\n');
  const encoded = depth > 0 ? (unescaped.match(/(?:[A-Za-z0-9+/]{60,}\r?\n)*[A-Za-z0-9+/]{16,}/g) ?? []) : [];
  const decoded = encoded.map((run) => revealed(Buffer.from(run, 'base64'), depth - 1));
  return [...new Set([text, unescaped, ...decoded])].join('\n');
}

async function userData(ec2: EC2) {
  const found = [];
  for await (const { Reservations = [] } of paginateDescribeInstances({ client: ec2 }, {})) {
    for (const { InstanceId } of Reservations.flatMap(({ Instances = [] }) => Instances)) {
      const { UserData } = await ec2.describeInstanceAttribute({ InstanceId, Attribute: 'userData' });
      if (UserData?.Value) found.push(Buffer.from(UserData.Value, 'base64'));
    }
  }
  return found;
}

/** What someone with read-only rights to the account could see, by place. No secret may be in any of it. */
export async function readable(aws: ClientConfig, control: RemoteControl, directory: string) {
  const ec2 = new EC2(aws);
  const { settings } = await control.stack();
  const { lambdaLogs } = pathsIn(directory);
  const commands = await control.commands();
  const tags = await Array.fromAsync(paginateDescribeTags({ client: ec2 }, {}));
  const table = await Array.fromAsync(paginateScan({ client: new DynamoDB(aws) }, { TableName: settings.table }));
  return {
    userData: revealed(await userData(ec2)),
    commandParameters: revealed(commands.map(({ comment, parameters }) => [comment, parameters])),
    commandOutput: revealed(commands.flatMap(({ invocations }) => invocations)),
    histories: revealed(await control.executions()),
    logs: revealed(readdirSync(lambdaLogs).map((name) => readFileSync(join(lambdaLogs, name)))),
    tags: revealed(tags.flatMap(({ Tags = [] }) => Tags)),
    table: revealed(table.flatMap(({ Items = [] }) => Items)),
  };
}
