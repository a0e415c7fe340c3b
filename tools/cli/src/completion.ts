import type { Command } from 'commander';

const flagsOf = (command: Command): string[] => command.options.flatMap(({ long }) => long ?? []);

/** Commands and flags come from the program itself. Anything else completes as a file name. */
export function completionScript(program: Command, shell: 'bash' | 'zsh'): string {
  const cases = program.commands.map(
    (command) => `    ${command.name()}) words='${[...flagsOf(command), ...flagsOf(program), '--help'].join(' ')}' ;;`,
  );
  return [
    ...(shell === 'zsh' ? ['autoload -U +X bashcompinit && bashcompinit'] : []),
    '_drover() {',
    '  local words current=${COMP_WORDS[COMP_CWORD]}',
    '  case ${COMP_WORDS[1]} in',
    ...cases,
    '  esac',
    `  if ((COMP_CWORD == 1)); then words='${program.commands.map((command) => command.name()).join(' ')}'`,
    '  elif [[ $current != -* ]]; then words=; fi',
    '  COMPREPLY=($(compgen -W "$words" -- "$current"))',
    '}',
    'complete -o default -F _drover drover',
  ].join('\n');
}
