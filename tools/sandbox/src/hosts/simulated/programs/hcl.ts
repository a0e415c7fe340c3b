/** Enough of HCL for job files and ACL rules: blocks, literals and `var.NAME`. No functions or operators. */
export interface Body {
  readonly attributes: Record<string, unknown>;
  readonly blocks: Block[];
}

export interface Block extends Body {
  readonly type: string;
  readonly label: string | undefined;
}

const SPACE = /(?:\s|#.*|\/\/.*|\/\*[^]*?\*\/)*/y;
const TOKEN = /"(?:[^"\\\n]|\\.)*"|<<-?(\w+)\r?\n[^]*?^\s*\1\b|-?\d+(?:\.\d+)?|[A-Za-z_][\w.-]*|[{}[\]=:,]/my;
const LITERALS = new Map<string, unknown>([
  ['true', true],
  ['false', false],
  ['null', null],
]);

class Parser {
  readonly #text: string;
  readonly #variable: (name: string) => unknown;
  #at = 0;

  constructor(text: string, variable: (name: string) => unknown) {
    this.#text = text;
    this.#variable = variable;
  }

  body(end: string): Body {
    const body: Body = { attributes: {}, blocks: [] };
    for (let type = this.#next(); type !== end; type = this.#next()) {
      if (!/^[A-Za-z_]/.test(type)) this.#fail('Argument or block definition required');
      if (this.#take('=')) {
        body.attributes[type] = this.#value();
        continue;
      }
      const label = this.#peek().startsWith('"') ? String(this.#value()) : undefined;
      if (!this.#take('{')) this.#fail('Invalid block definition');
      body.blocks.push({ type, label, ...this.body('}') });
    }
    return body;
  }

  #value(): unknown {
    const token = this.#next();
    if (token === '[') return this.#items(']', () => this.#value());
    if (token === '{') return Object.fromEntries(this.#items('}', () => this.#field()));
    if (token.startsWith('"')) return JSON.parse(this.#fill(token, (text) => JSON.stringify(text).slice(1, -1)));
    if (token.startsWith('<<'))
      return this.#fill(token.slice(token.indexOf('\n') + 1, token.lastIndexOf('\n') + 1), String);
    if (/^-?\d/.test(token)) return Number(token);
    if (token.startsWith('var.')) return this.#variable(token.slice(4));
    if (LITERALS.has(token)) return LITERALS.get(token);
    return /^\w/.test(token) ? token : this.#fail('Invalid expression');
  }

  #field(): [string, unknown] {
    const key = String(this.#value());
    if (!this.#take('=') && !this.#take(':')) this.#fail('Missing key/value separator');
    return [key, this.#value()];
  }

  #items<T>(end: string, item: () => T): T[] {
    const items: T[] = [];
    while (!this.#take(end)) {
      items.push(item());
      this.#take(',');
    }
    return items;
  }

  #fill(text: string, escape: (text: string) => string): string {
    return text.replace(/\$\{var\.([\w-]+)\}/g, (_, name: string) => escape(String(this.#variable(name))));
  }

  #peek(): string {
    SPACE.lastIndex = this.#at;
    SPACE.test(this.#text);
    this.#at = TOKEN.lastIndex = SPACE.lastIndex;
    if (this.#at === this.#text.length) return '';
    return TOKEN.exec(this.#text)?.[0] ?? this.#fail('Invalid character, or HCL that this model does not read');
  }

  #next(): string {
    const token = this.#peek();
    this.#at += token.length;
    return token;
  }

  #take(token: string): boolean {
    return this.#peek() === token && this.#next() === token;
  }

  #fail(reason: string): never {
    throw new Error(`input.hcl:${this.#text.slice(0, this.#at).split('\n').length}: ${reason}`);
  }
}

export const parseHcl = (text: string, variable: (name: string) => unknown = () => ''): Body =>
  new Parser(text, variable).body('');

export const blocksOf = (body: Body, type: string): Block[] => body.blocks.filter((block) => block.type === type);
