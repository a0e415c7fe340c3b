import * as z from 'zod';
import type { Problem } from '../../../errors.ts';
import { isMap } from '../../../model/fields/scalars.ts';
import type { ClusterSpec } from '../../../model/spec.ts';

/** A job in the form of Nomad's API. */
export const apiJob = z.looseObject({
  ID: z.string().min(1),
  Namespace: z.string().nullish(),
  Meta: z.record(z.string(), z.string()).nullish(),
});

export type ApiJob = z.output<typeof apiJob>;

/** Returns undefined for HCL and HCL's JSON syntax, which Nomad has to parse. It throws on broken JSON. */
export function jsonJob(content: string): ApiJob | undefined {
  if (!content.trimStart().startsWith('{')) return undefined;
  const document: unknown = JSON.parse(content);
  if (!isMap(document) || 'job' in document) return undefined;
  const job = apiJob.safeParse(document['Job'] ?? document);
  if (!job.success) throw new Error(z.prettifyError(job.error).replace(/\s+/g, ' '));
  return job.data;
}

/** HCL has fewer escapes than JSON, and would run `${…}` and `%{…}` as templates. */
function hclString(value: string): string {
  const escaped = value
    .replace(/["\\\p{Cc}]/gu, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .replace(/[$%](?=[$%]*\{)/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`);
  return `"${escaped}"`;
}

function hclValue(value: unknown): string {
  if (typeof value === 'string') return hclString(value);
  if (Array.isArray(value)) return `[${value.map(hclValue).join(', ')}]`;
  if (!isMap(value)) return JSON.stringify(value);
  const fields = Object.entries(value).map(([key, field]) => `${hclString(key)} = ${hclValue(field)}`);
  return `{${fields.join(', ')}}`;
}

export const variablesFile = (vars: Readonly<Record<string, unknown>>): string =>
  Object.entries(vars)
    .map(([name, value]) => `${name} = ${hclValue(value)}\n`)
    .join('');

export const checkJobs = (spec: ClusterSpec): Problem[] =>
  spec.nomad.jobs.flatMap((job, index) => {
    const path = ['nomad', 'jobs', index];
    try {
      if (!jsonJob(job.content) || Object.keys(job.vars).length === 0) return [];
      const message = "has no effect on a job in the JSON of Nomad's API";
      return [{ path: [...path, 'vars'], message, hint: 'Remove it, or write the job as HCL.' }];
    } catch (error) {
      const message = `${job.source ?? 'this'} is not a job in JSON: ${(error as Error).message}`;
      return [{ path, message, hint: 'Give what `nomad job run -output` prints, or HCL.' }];
    }
  });

/** The jobs that are in HCL's own syntax. The CLI checks those, as the API has no parser for it. */
export const hclTextsIn = (spec: ClusterSpec): { path: Problem['path']; source?: string; text: string }[] =>
  spec.nomad.jobs.flatMap(({ source, content }, index) =>
    content.trimStart().startsWith('{') ? [] : [{ path: ['nomad', 'jobs', index], source, text: content }],
  );
