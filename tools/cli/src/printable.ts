import { stripVTControlCharacters } from 'node:util';

/** Control characters but for tab and newline, and the marks that reorder text. */
const UNSAFE = /(?![\t\n])[\p{Cc}\p{Bidi_Control}]/gu;

const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Logs come from nodes, and a terminal obeys what it is sent. Colours are dropped and the rest is made visible. */
export const printable = (text: string): string =>
  stripVTControlCharacters(text)
    .replace(/\r+\n?/g, '\n')
    .replace(UNSAFE, escape);

/** For text that must not pass itself off as further lines of output. */
export const oneLine = (text: string): string => printable(text).replace(/[\t\n]+/g, ' ');

/** JSON.stringify leaves DEL and the C1 controls as they are. Escaped, they parse to the same value. */
export const printableJson = (value: unknown): string => JSON.stringify(value, undefined, 2).replace(UNSAFE, escape);
