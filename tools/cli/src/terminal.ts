import { createInterface } from 'node:readline/promises';
import type { Readable } from 'node:stream';
import { styleText } from 'node:util';
import { CliError, EXIT } from './errors.ts';
import { oneLine, printable, printableJson } from './printable.ts';

interface Output {
  write(bytes: Uint8Array | string): unknown;
  readonly isTTY?: boolean;
  readonly columns?: number;
  readonly rows?: number;
}

type Colour = 'red' | 'yellow' | 'dim';

export interface Process {
  readonly stdin: Readable & { readonly isTTY?: boolean };
  readonly stdout: Output;
  readonly stderr: Output;
  readonly env: NodeJS.ProcessEnv;
  on(signal: NodeJS.Signals, listener: () => void): unknown;
  exit(status: number): void;
}

const CLEAR_LINE = '\r\u001b[K';
const LINE_UP = '\u001b[A';

/** All output goes through here: results to standard output, everything else to standard error. */
export class Terminal {
  readonly #process: Process;
  #statusLines = 0;
  #hasPrinted = false;
  #farewell?: string;
  #reminder?: string;

  constructor(process: Process) {
    this.#process = process;
  }

  get printsToScreen(): boolean {
    return Boolean(this.#process.stdout.isTTY);
  }

  /** Whether anything has gone to standard output. */
  get hasPrinted(): boolean {
    return this.#hasPrinted;
  }

  print(text: string): void {
    this.printBytes(`${printable(text)}\n`);
  }

  printJson(value: unknown): void {
    this.printBytes(`${printableJson(value)}\n`);
  }

  printBytes(bytes: Uint8Array | string): void {
    this.#clearStatus();
    this.#hasPrinted = true;
    this.#process.stdout.write(bytes);
  }

  note(text: string, colour?: Colour): void {
    this.#clearStatus();
    this.#process.stderr.write(`${this.#paint(printable(text), colour)}\n`);
  }

  get isLive(): boolean {
    return Boolean(this.#process.stderr.isTTY) && this.#process.env.TERM !== 'dumb';
  }

  /** Lines that the next output replaces. Shown only on a terminal. */
  status(...lines: string[]): void {
    if (!this.isLive) return;
    const { columns, rows } = this.#process.stderr;
    // What has wrapped or scrolled away could not be erased.
    const fitted = lines.slice(1 - (rows || 24)).map((line) => oneLine(line).slice(0, (columns || 80) - 1));
    this.#process.stderr.write(this.#erasure() + this.#paint(fitted.join('\n'), 'dim'));
    this.#statusLines = fitted.length;
  }

  /** Reads standard input to its end, or until it has given more than `maxBytes`. */
  async read(maxBytes: number): Promise<Buffer> {
    const chunks: Buffer[] = [];
    let length = 0;
    for await (const chunk of this.#process.stdin as AsyncIterable<Buffer | string>) {
      chunks.push(Buffer.from(chunk));
      length += Buffer.byteLength(chunk);
      if (length > maxBytes) break;
    }
    return Buffer.concat(chunks);
  }

  get canAsk(): boolean {
    return Boolean(this.#process.stdin.isTTY && this.#process.stderr.isTTY);
  }

  /** Returns only if the user types the expected answer. */
  async confirm(question: string, expected = 'yes'): Promise<void> {
    const { stdin, stderr } = this.#process;
    if (!this.canAsk) {
      const message = 'There is no terminal to ask for confirmation, so nothing was changed.';
      throw new CliError(EXIT.badInput, message, 'Pass --yes to go ahead without being asked.');
    }
    stderr.write(oneLine(`${question} Type "${expected}" to go ahead: `));
    // The terminal's own line editing keeps Ctrl-C a signal, and Ctrl-D ends the loop with no answer.
    const lines = createInterface({ input: stdin, terminal: false });
    let answer = '';
    for await (answer of lines) break;
    lines.close();
    if (answer.trim().toLowerCase() !== expected) throw new CliError(EXIT.failed, 'Cancelled. Nothing was changed.');
  }

  /** From now on, Ctrl-C says this before it ends the command. A `reminder` outlasts later farewells. */
  onInterrupt(farewell: string, reminder = this.#reminder): void {
    if (this.#farewell === undefined) {
      this.#process.on('SIGINT', () => {
        this.note(`\n${this.#farewell}`, 'yellow');
        if (this.#reminder) this.note(this.#reminder, 'yellow');
        this.#process.exit(EXIT.interrupted);
      });
    }
    this.#farewell = farewell;
    this.#reminder = reminder;
  }

  /** From now on, these signals do not end the command by themselves. */
  onSignals(signals: readonly NodeJS.Signals[], listener: (signal: NodeJS.Signals) => void): void {
    for (const signal of signals) this.#process.on(signal, () => listener(signal));
  }

  #paint(text: string, colour?: Colour): string {
    if (!colour || !this.isLive || this.#process.env.NO_COLOR) return text;
    return styleText(colour, text, { validateStream: false });
  }

  #erasure(): string {
    return Array.from({ length: this.#statusLines }, () => CLEAR_LINE).join(LINE_UP);
  }

  #clearStatus(): void {
    if (this.#statusLines > 0) this.#process.stderr.write(this.#erasure());
    this.#statusLines = 0;
  }
}
