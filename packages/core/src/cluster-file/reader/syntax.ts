import { Composer, Lexer, LineCounter, Parser, type CST, type Document, type YAMLError } from 'yaml';
import { LIMITS, withCommas } from '../../model/limits.ts';
import { TOO_DEEP } from '../bounds.ts';
import { UnreadableError, type Fault } from './fault.ts';

const QUOTE_IT =
  'Check the indentation, and put a value in quotes if it holds ": " or starts with a sign such as * @ % { [.';

const TOO_MANY = {
  message: `goes past the limit of about ${withCommas(LIMITS.writtenEntries)} keys and list items`,
  hint: `Move what groups share to \`defaults\`, and keep to ${LIMITS.groups} groups.`,
};

/** The parser is fed by hand so that it can be stopped at a limit, before it has built the whole tree. */
function* tokens(text: string, lines: LineCounter, counts: { separators: number }): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === 'error') return;
    }
    if (parser.stack.length > LIMITS.nesting + 2)
      throw new UnreadableError({ line: lines.lineStarts.length, ...TOO_DEEP });
    if (/^[-,:?[{]$/.test(lexeme) && ++counts.separators > LIMITS.writtenEntries) throw new UnreadableError(TOO_MANY);
  }
  yield* parser.end();
}

/** What copying from a page or a word processor leaves behind. The parser's own message would not name it. */
const CAUSES: readonly (readonly [pattern: RegExp, message: string, hint: string])[] = [
  [/^ *\t/, 'is indented with a tab, which YAML does not allow', 'Indent with spaces.'],
  [/^ *```/, 'is a Markdown code fence', 'Remove the ``` lines.'],
  [/^ *\/[/*]/, 'has a // or /* comment, which neither YAML nor JSON allows', 'Start a comment with #.'],
  [/^(<{7}|={7}|>{7})/, 'holds a merge conflict', 'Resolve it.'],
  [/(^ *|[:-])(?! )[\p{Zs}\u200B\uFEFF]/u, 'has a no-break space or another invisible character', 'Use plain spaces.'],
  [/[\u2018\u2019\u201c\u201d]/, 'has curly quotes, which YAML does not take for quotes', 'Use straight quotes.'],
];

function faultOf(error: YAMLError, text: string, lines: LineCounter): Fault {
  const { line } = lines.linePos(error.pos[0]);
  // The parser often notices a fault only on the line after it.
  for (const suspect of [line, line - 1].filter((number) => number > 0)) {
    const written = text.slice(lines.lineStarts[suspect - 1]).split('\n', 1)[0] ?? '';
    const cause = CAUSES.find(([pattern]) => pattern.test(written));
    if (cause && !/^\s*#/.test(written))
      return { line: suspect, message: `${cause[1]} (${error.message})`, hint: cause[2] };
  }
  const hint = error.code === 'BAD_DQ_ESCAPE' ? 'Double each backslash, or use single quotes.' : QUOTE_IT;
  return { line, message: `is not valid YAML: ${error.message}`, hint };
}

const isEmpty = ({ contents }: Document.Parsed): boolean => !contents || contents.range[0] === contents.range[1];

/** The syntax tree of a text that holds one YAML document. JSON is YAML too. */
export function parseSyntax(
  text: string,
  counts = { separators: 0 },
): { root: unknown; lineAt(offset: number): number } {
  const lines = new LineCounter();
  const lineAt = (offset: number): number => lines.linePos(offset).line;
  // The library's check for repeated keys is quadratic. Even under "%YAML 1.1", `no` and `22:22` are to stay text.
  const composer = new Composer({ uniqueKeys: false, schema: 'core', resolveKnownTags: false, merge: false });
  let found: Document.Parsed | undefined;
  for (const document of composer.compose(tokens(text, lines, counts), true, text.length)) {
    // Errors after the first mostly follow from it.
    const error = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    if (error) throw new UnreadableError(faultOf(error, text, lines));
    if (isEmpty(document)) continue;
    if (found) {
      const hint = 'Keep one cluster to a file, and remove the "---" line.';
      throw new UnreadableError({ line: lineAt(document.range[0]), message: 'starts a second YAML document', hint });
    }
    found = document;
  }
  return { root: found?.contents, lineAt };
}
