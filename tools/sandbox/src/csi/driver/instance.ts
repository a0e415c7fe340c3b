import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { parseEnv } from 'node:util';
import { INSTANCE_SOCKET } from '../instance-socket.ts';

export interface Instance {
  readonly id: string;
  readonly zone: string;
  readonly credentials: { readonly accessKeyId: string; readonly secretAccessKey: string };
}

/** What the real driver learns from the metadata service. */
export async function thisInstance(): Promise<Instance> {
  const facts = await text(connect(`\0${INSTANCE_SOCKET}`)).then(parseEnv, (cause: unknown) => {
    throw new Error("The instance's facts and keys can be had only on the host network", { cause });
  });
  const fact = (name: string): string => facts[name] ?? '';
  return {
    id: fact('INSTANCE_ID'),
    zone: fact('ZONE'),
    credentials: { accessKeyId: fact('AWS_ACCESS_KEY_ID'), secretAccessKey: fact('AWS_SECRET_ACCESS_KEY') },
  };
}
