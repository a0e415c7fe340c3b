/** A simulated EBS volume. */
export interface Disk {
  readonly volumeId: string;
  filesystem?: { readonly type: string; readonly uuid: string };
  /** By path from the file system's root. */
  readonly files: Map<string, string>;
}

const isWithin = (path: string, directory: string): boolean => `${path}/`.startsWith(`${directory}/`);

/** A host's files, without owners or modes. Folders exist only through the files in them. */
export class Files {
  readonly #root = new Map<string, string>();
  /** By mount point. */
  readonly mounts = new Map<string, Disk>();

  #locate(path: string): [Map<string, string>, string] {
    const [deepest] = [...this.mounts]
      .filter(([point]) => isWithin(path, point))
      .sort(([a], [b]) => b.length - a.length);
    return deepest ? [deepest[1].files, path.slice(deepest[0].length)] : [this.#root, path];
  }

  read(path: string): string | undefined {
    const [files, name] = this.#locate(path);
    return files.get(name);
  }

  has(path: string): boolean {
    return this.read(path) !== undefined;
  }

  write(path: string, content: string): void {
    const [files, name] = this.#locate(path);
    files.set(name, content);
  }

  /** The file at this path, or all files under it. */
  list(path: string): string[] {
    const mounted = [...this.mounts].flatMap(([point, disk]) => [...disk.files.keys()].map((name) => point + name));
    const all = new Set([...this.#root.keys(), ...mounted]);
    return [...all].filter((name) => isWithin(name, path.replace(/\/$/, '')) && this.has(name)).sort();
  }

  remove(path: string): void {
    for (const file of this.list(path)) {
      const [files, name] = this.#locate(file);
      files.delete(name);
    }
  }
}
