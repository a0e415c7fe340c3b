import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { cached } from '../programs/cache.ts';
import type { Log } from '../programs/execute.ts';
import { ensureProgram, VERSIONS, type Program } from '../programs/hashicorp.ts';
import { sha256 } from './digest.ts';
import type { Resource } from './site.ts';

export interface Archive {
  readonly body: Resource['body'];
  readonly sha256: string;
}

const UNIX = 3;
const EXECUTABLE_FILE = 0o100755;

/** Stored, not deflated: over loopback, bytes are cheaper than inflating them. */
const zip = (name: string, content: Uint8Array): Buffer =>
  Buffer.from(zipSync({ [name]: content }, { level: 0, os: UNIX, attrs: EXECUTABLE_FILE << 16, mtime: '2026-01-02' }));

/** An archive whose program is a shell script. */
export function standInArchive(program: string, script: string): Archive {
  const body = zip(program, Buffer.from(`#!/bin/sh\n${script}\n`));
  return { body, sha256: sha256(body) };
}

export async function realArchive(program: Program, log: Log): Promise<Archive> {
  const entry = await cached(`release-${program}-${VERSIONS[program]}`, async (folder) => {
    const body = zip(program, await readFile(await ensureProgram(program, log)));
    await mkdir(folder);
    await writeFile(join(folder, 'archive.zip'), body);
    await writeFile(join(folder, 'sha256'), sha256(body));
  });
  return { body: { file: join(entry, 'archive.zip') }, sha256: await readFile(join(entry, 'sha256'), 'utf8') };
}
