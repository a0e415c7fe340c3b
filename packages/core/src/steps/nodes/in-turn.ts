import type { Session } from '../../software/kit/session.ts';
import type { Software } from '../../software/kit/software.ts';
import { softwareIn } from '../../software/registry.ts';
import { linkTo, type NodeContext } from './context.ts';
import { sessionFor } from './session.ts';

type Work = (software: Software, session: Session) => Promise<void> | undefined;

export async function inTurn(context: NodeContext, all: readonly Software[], work: Work): Promise<void> {
  if (all.length === 0) return;
  const link = await linkTo(context);
  for (const software of all) {
    await context.progress.once(software.name, async () => work(software, sessionFor(link, software)));
  }
}

export const bootstrapAll = (context: NodeContext): Promise<void> =>
  inTurn(context, softwareIn(context.spec), (software, session) => software.bootstrap(session));
