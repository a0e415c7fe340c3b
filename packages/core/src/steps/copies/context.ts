import type { Aws } from '../../aws/services.ts';
import { DroverError } from '../../errors.ts';
import type { NodeContext } from '../nodes/context.ts';

export type CopyDeps = Aws<'kms' | 's3In' | 'ec2In' | 'kmsIn'>;

export type CopyContext = NodeContext & CopyDeps;

export const copyFailed = (message: string, hint: string): DroverError =>
  new DroverError({ code: 'COPY_FAILED', message, hint: `${hint} Drover tries again every 15 minutes.` });
