import { isAlias, isMap as isYamlMap, isNode, isScalar, isSeq, type Scalar, type YAMLMap } from 'yaml';
import { isMap, quoted } from '../../model/fields/scalars.ts';
import { LIMITS } from '../../model/limits.ts';
import { childOf, type Path } from '../../model/paths.ts';
import { TOO_LARGE } from '../bounds.ts';
import { UnreadableError, type Fault } from './fault.ts';
import { parseSyntax } from './syntax.ts';

export interface YamlFile {
  /** An alias is the same object as its anchor, so this takes no more memory than the text. */
  readonly value: unknown;
  /** Faults that leave the rest readable. */
  readonly faults: readonly Fault[];
  /** The line of the field, or of the nearest one above it that was written. */
  lineOf(path: Path): number | undefined;
}

/** A number or boolean that would lose its spelling (1.10, 0644, True) stays text, for its field to judge. */
function scalarValue({ value, source }: Scalar): unknown {
  if (typeof value !== 'number' && typeof value !== 'boolean') return value;
  return source === undefined || String(value) === source ? value : source;
}

/** Files that share `counts` share the limits. */
export function readYaml(text: string, counts: { separators: number; mergedKeys: number }): YamlFile {
  const { root, lineAt } = parseSyntax(text, counts);
  const anchors = new Map<string, unknown>();
  const lines = new WeakMap<object, Map<string | number, number | undefined>>();
  const faults: Fault[] = [];
  const lineOfNode = (node: unknown): number | undefined =>
    isNode(node) && node.range ? lineAt(node.range[0]) : undefined;

  function keyOf(node: unknown): string {
    const line = lineOfNode(node);
    const key = valueOf(node);
    if (typeof key === 'object' && key !== null) {
      const hint = 'Put a value that starts with { or [ in quotes.';
      throw new UnreadableError({ line, message: 'has a list or map where a key should be', hint });
    }
    const name = isScalar(node) ? (node.source ?? '') : String(key ?? '');
    if (isScalar(node) && node.type === 'PLAIN' && /(^|:)(?! )[\p{Z}\u200B\uFEFF]/u.test(name)) {
      const message = 'has a no-break space or another invisible character';
      throw new UnreadableError({ line, message, hint: 'Use plain spaces.' });
    }
    return name;
  }

  function mapOf(node: YAMLMap): object {
    const values = new Map<string, unknown>();
    const keyLines = new Map<string, number | undefined>();
    const sources: Record<string, unknown>[] = [];
    for (const pair of node.items) {
      const [key, line, value] = [keyOf(pair.key), lineOfNode(pair.key), valueOf(pair.value)];
      if (key === '<<' && isScalar(pair.key) && pair.key.type === 'PLAIN') {
        const maps = [value].flat();
        if (!maps.every(isMap))
          throw new UnreadableError({ line, message: 'merges (<<) what is not a map', hint: 'Merge only maps.' });
        for (const source of maps) sources.push(source);
      } else if (values.has(key)) {
        const message = `repeats the key ${quoted(key)} of line ${keyLines.get(key)}`;
        faults.push({ line, message, hint: 'Keep one of the two, or merge them.' });
      } else {
        values.set(key, value);
        keyLines.set(key, line);
      }
    }
    for (const source of sources) {
      for (const [key, value] of Object.entries(source)) {
        if (++counts.mergedKeys > LIMITS.expandedValues) throw new UnreadableError(TOO_LARGE);
        if (values.has(key)) continue;
        values.set(key, value);
        keyLines.set(key, lines.get(source)?.get(key));
      }
    }
    const map = Object.fromEntries(values);
    lines.set(map, keyLines);
    return map;
  }

  function valueOf(node: unknown): unknown {
    if (isAlias(node)) {
      if (anchors.has(node.source)) return anchors.get(node.source);
      const hint = `Define &${node.source} above, and not around, its use. Put text that starts with * in quotes.`;
      throw new UnreadableError({ line: lineOfNode(node), message: `uses the unknown alias *${node.source}`, hint });
    }
    let value: unknown = null;
    if (isScalar(node)) value = scalarValue(node);
    else if (isYamlMap(node)) value = mapOf(node);
    else if (isSeq(node)) {
      const list = node.items.map(valueOf);
      lines.set(list, new Map(node.items.map((item, index) => [index, lineOfNode(item)])));
      value = list;
    }
    if (isNode(node) && node.anchor !== undefined) anchors.set(node.anchor, value);
    return value;
  }

  const value = valueOf(root);
  return {
    value,
    faults,
    lineOf(path) {
      let line: number | undefined;
      let parent = value;
      for (const key of path) {
        if (typeof parent !== 'object' || parent === null) break;
        line = lines.get(parent)?.get(key) ?? line;
        parent = childOf(parent, key);
      }
      return line;
    },
  };
}
