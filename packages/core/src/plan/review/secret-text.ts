export const HIDDEN = '(hidden)';

const WORDS = String.raw`passw|passphrase|secret|token|credential|authorization|(?:api|access|private|license|master|auth|signing|gossip|encryption)[-_.]?key|(?<![a-z])(?:(?:pass|pwd)(?![a-z])|(?:pw|key|auth|encrypt|dsn|psk|salt)(?![a-z_]))`;
const SECRET_NAME = new RegExp(WORDS, 'i');

/** Whether a setting, a flag or a file of this name is likely to hold a secret. */
export const isSecretName = (name: string): boolean => SECRET_NAME.test(name);

/** All that follows one of these on its line is the value. */
const BEFORE_VALUE = [
  new RegExp(String.raw`(?:${WORDS})[\w.-]{0,40}\\?["']?[ \t]{0,40}(?:=>|[:=>])`, 'i'),
  new RegExp(String.raw`(?<![\w-])--?[\w-]{0,40}(?:${WORDS})[\w-]{0,40}(?=[ \t])`, 'i'),
  /(?:password|passwd|passphrase|requirepass|masterauth|secret_key|identified by|bearer)["']?,?(?=[ \t]{1,40}[^\s:=])/i,
  /\b(?:mysql\w{0,9}|sshpass|login)\b.{0,200}? -p|\bcurl\b.{0,200}? (?:-u|--user)(?= )/,
  /\bredis-cli\b.{0,200}? -a(?= )|\bhtpasswd(?=.{0,40} -\w{0,5}b)|\bchpasswd[ \t]{0,9}<<</,
  /\b(?:echo|printf)(?= .{0,500}\|.{0,200}(?:\b(?:ch)?passwd\b|--password-stdin))/,
];

const ISSUED = /[0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|A[KS]IA[A-Z0-9]{16}/;

const isRandom = (word: string): boolean =>
  ISSUED.test(word) ||
  (word.match(/[A-Za-z0-9+]{12,}/g) ?? []).some((run) => [/\d/, /[a-z]/, /[A-Z]/].every((kind) => kind.test(run)));

const withoutTokens = (line: string): string =>
  line
    .replace(/(:\/\/[^\s/:@]{0,200}:)[^\s@]{1,500}@/g, `$1${HIDDEN}@`)
    .replace(/\$(\d\w?|y|apr1|argon2\w{1,2})\$[^\s:"']{8,}/g, HIDDEN)
    .replace(/(sha256:)?[\w+/-]{16,}={0,2}/g, (word, digest) => (!digest && isRandom(word) ? HIDDEN : word));

const indentOf = (line: string): number => line.search(/\S|$/);

/** Says of each later line whether the value that starts on this one goes on there. */
function continuation(line: string, value: string): ((next: string) => boolean) | undefined {
  const end = /<<-?["']?(\w+)/.exec(value)?.[1];
  if (end) return (next) => next.trim() !== end;
  if (/^([|>][+-]?|[[{\\])?$/.test(value.trim())) return (next) => !next.trim() || indentOf(next) > indentOf(line);
  return undefined;
}

/** The text, line for line, without the values that look like secrets or are named as such. */
export function withoutSecrets(text: string): string {
  let goesOn: ((line: string) => boolean) | undefined;
  const lines = text.split('\n').map((line) => {
    if (goesOn?.(line)) return line.trim() && line.slice(0, indentOf(line)) + HIDDEN;
    goesOn = undefined;
    const key = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----/.exec(line);
    const starts = [key, ...BEFORE_VALUE.map((pattern) => pattern.exec(line))].flatMap((found) =>
      found ? found.index + found[0].length : [],
    );
    // Kubernetes gives a variable's name on one line and its value on the next.
    if (/\bname:/.test(line) && isSecretName(line)) goesOn = (next) => /^\s*value:/.test(next);
    if (starts.length === 0) return withoutTokens(line);
    const start = Math.min(...starts);
    const value = line.slice(start);
    goesOn = key && !line.includes('-----END') ? (next) => !next.includes('-----END') : continuation(line, value);
    return withoutTokens(line.slice(0, start)) + (value.trim() && value.slice(0, indentOf(value)) + HIDDEN);
  });
  return lines.join('\n');
}
