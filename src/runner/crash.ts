// Tells a command that crashed from one that handled a failure and chose to exit with an error.
import { constants } from 'node:os';
import { stripVTControlCharacters } from 'node:util';

/** How a process ended. One of the two is null. */
export interface Exit {
  exitCode: number | null;
  signalCode: string | null;
}

export interface ExitFacts {
  status: 'completed' | 'failed';
  exitCode?: number;
  signal?: string;
  /** One line that says how the process crashed. It is absent if it did not. */
  crash?: string;
}

export const NEVER_SETTLED = 'Node exited with code 13, because an awaited promise never settled';
const NODE_UNSETTLED_CODE = 13;
/** A shell exits with this plus the signal's number when a signal kills its command. */
const SHELL_SIGNAL_BASE = 128;
const FATAL_SIGNALS = ['SIGSEGV', 'SIGABRT', 'SIGBUS', 'SIGILL', 'SIGFPE', 'SIGKILL'] as const;
const MAX_CAUSE_LENGTH = 200;

/** Returns the line that names the uncaught error, if the runtime reported one. */
type UncaughtErrorReader = (lines: string[], exitCode: number) => string | undefined;

/** Node quotes the source with a caret under it, prints the error, and ends with its own version. */
const node: UncaughtErrorReader = (lines) => {
  const footer = lines.findLastIndex((line) => /^Node\.js v\d+\.\d+\.\d+\S*$/.test(line));
  if (footer < 0) return undefined;
  // If JSON.parse fails at the end of its input, the quoted text has no caret under it.
  const isQuotedJson = (index: number): boolean =>
    /^<anonymous_script>:\d+$/.test(lines[index - 1] ?? '');
  const endOfQuote = lines
    .slice(0, footer)
    .findLastIndex((line, index) => /^\s*\^+\s*$/.test(line) || isQuotedJson(index));
  return lines.slice(endOfQuote + 1).find((line) => line.trim() !== '');
};

/**
 * Python prints a logged traceback just like an uncaught one. But a logged one starts at the frame
 * that caught it, while an uncaught one starts at the top of the program, is the last thing printed,
 * and exits with 1. `logging.exception` also puts a line of its own before it.
 */
const python: UncaughtErrorReader = (lines, exitCode) => {
  const start = lines.findLastIndex((line) => /^[ +]*(Exception Group )?Traceback \(/.test(line));
  if (exitCode !== 1 || start < 0) return undefined;
  const [outermost = '', ...rest] = lines.slice(start + 1);
  const first = lines.findIndex((line) => line.startsWith('Traceback ('));
  const wasLogged = /\b(ERROR|CRITICAL|WARNING)\b/.test(lines[first - 1] ?? '');
  if (wasLogged || !/, in (<module>|_run_module_as_main)$/.test(outermost)) return undefined;
  const error = rest.findIndex((line) => /^( {2}\| )?[A-Za-z_][\w.]*(: |$)/.test(line));
  // Some errors go on with indented details, or with a link to their documentation.
  const isLast = rest.slice(error + 1).every((line) => /^\s|^$|https?:\/\//.test(line));
  return isLast ? rest[error] : undefined;
};

/** A Go program exits with 2 after a panic. `go run` says so, and exits with 1 itself. */
const go: UncaughtErrorReader = (lines, exitCode) => {
  const hasPanicCode = exitCode === 2 || lines.includes('exit status 2');
  if (!hasPanicCode || !lines.some((line) => /^goroutine \d+ .*\[.+\]:$/.test(line)))
    return undefined;
  return lines.find((line) => /^(panic|fatal error): /.test(line));
};

const java: UncaughtErrorReader = (lines) =>
  lines.find((line) => line.startsWith('Exception in thread "'));

function crashOf(exitCode: number, stderr: string): string | undefined {
  const lines = stripVTControlCharacters(stderr).trimEnd().split(/\r?\n/);
  const error = [node, python, go, java].map((read) => read(lines, exitCode)).find(Boolean);
  if (error) return `uncaught error: ${error.trim().slice(0, MAX_CAUSE_LENGTH)}`;
  return exitCode === NODE_UNSETTLED_CODE ? NEVER_SETTLED : undefined;
}

/** What a command's exit and the end of its stderr say about its outcome. */
export function outcomeOfExit({ exitCode, signalCode }: Exit, stderr: string): ExitFacts {
  if (exitCode === 0) return { status: 'completed', exitCode };
  const signal =
    signalCode ??
    FATAL_SIGNALS.find((name) => SHELL_SIGNAL_BASE + constants.signals[name] === exitCode);
  const crash = signal ? `killed by ${signal}` : crashOf(exitCode ?? 1, stderr);
  return {
    status: 'failed',
    ...(exitCode !== null && { exitCode }),
    ...(signal && { signal }),
    ...(crash && { crash }),
  };
}
