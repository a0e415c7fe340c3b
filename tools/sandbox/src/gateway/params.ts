import { AwsError } from './aws-error.ts';

/** The parameters of a Query call as a tree: `Filter.1.Name` is `items('Filter')[0].text('Name')`. */
export class Params {
  #value: string | undefined;
  readonly #children = new Map<string, Params>();

  static from(form: Iterable<readonly [string, string]>): Params {
    const root = new Params();
    for (const [path, value] of form) {
      let node = root;
      for (const name of path.split('.')) {
        const child = node.#children.get(name) ?? new Params();
        node.#children.set(name, child);
        node = child;
      }
      node.#value = value;
    }
    return root;
  }

  at(path: string): Params | undefined {
    return path.split('.').reduce<Params | undefined>((node, name) => node && node.#children.get(name), this);
  }

  names(): string[] {
    return [...this.#children.keys()];
  }

  text(path: string): string | undefined {
    const node = this.at(path);
    return node && node.#value;
  }

  required(path: string): string {
    const value = this.text(path);
    if (!value) throw new AwsError('MissingParameter', `The request must contain the parameter ${path}`);
    return value;
  }

  integer(path: string): number | undefined {
    const value = this.text(path);
    if (value === undefined) return undefined;
    if (!/^-?\d+$/.test(value)) throw new AwsError('InvalidParameterValue', `Invalid integer '${value}' for ${path}`);
    return Number(value);
  }

  flag(path: string): boolean | undefined {
    const value = this.text(path);
    return value === undefined ? undefined : value.toLowerCase() === 'true';
  }

  items(path: string): Params[] {
    const node = this.at(path);
    return node ? [...node.#children].sort(([a], [b]) => Number(a) - Number(b)).map(([, child]) => child) : [];
  }

  /** The members of a list, or the one value of a plain parameter. */
  list(path: string): string[] {
    const single = this.text(path);
    return single ? [single] : this.items(path).map((item) => item.#value ?? '');
  }

  /** The same text for the same parameters, in whatever order they came. */
  fingerprint(): string {
    const children = [...this.#children].map(([name, child]) => `${name}(${child.fingerprint()})`);
    return `${JSON.stringify(this.#value ?? null)}${children.sort().join()}`;
  }
}
