import { Argument, Command, Option } from 'commander';
import { version } from '../model/package.js';
import { defaults, logLevels } from '../daemon/defaults.js';
import type { ReportFlags } from './file-commands.js';
import type { DemoFlags } from './demo.js';
import type { ExploreFlags } from './explore.js';
import type { RunFlags } from './run.js';
import type { ServeFlags } from './serve.js';
import type { StdioFlags } from './stdio.js';
import { complain } from './terminal.js';

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];
const PROFILE = [
  '--profile <name|path>',
  'what the traffic means: http, opencode (the default), acp, t3, or a rule file',
] as const;
const UPSTREAM = '--upstream <[name=]url>';
const CAPTURE = "a capture's directory or its .ndjson";

// Each command loads only its own code, which keeps start-up short.
const fileCommands = (): Promise<typeof import('./file-commands.js')> =>
  import('./file-commands.js');
const serving = (): Promise<typeof import('./serve.js')> => import('./serve.js');

function withServeOptions(command: Command): Command {
  const listen = `the address that the client connects to (default ${defaults.listen}, or a free port for a named upstream)`;
  return withRecordingOptions(
    command
      .option('--listen <[name=][host:]port>', listen, collect)
      .option('--forward', 'also open a port for HTTP_PROXY and HTTPS_PROXY (HTTP/1.1 only)')
      .option('--forward-listen <[host:]port>', 'the same, at this address instead of a free port'),
  );
}

function withRecordingOptions(command: Command): Command {
  return command
    .option('--control <[host:]port>', `the control API and timeline (default ${defaults.control})`)
    .option('--profile <[upstream=]name|path>', `${PROFILE[1]}; http for a named upstream`, collect)
    .option(
      '--rules <path>',
      'a rule file or folder, added to the shipped rules; repeatable',
      collect,
    )
    .option('--captures <dir>', `where captures go (default ${defaults.captures})`)
    .option('--name <name>', `the capture's name (default ${defaults.name})`)
    .option(
      '--meta <key=value>',
      'a fact for the manifest, such as t3Commit or model; repeatable',
      collect,
    )
    .option(
      '--bodies <facts|full>',
      `full also stores headers and bodies (default ${defaults.bodies})`,
    )
    .option(
      '--secret-env <name>',
      "scrub this variable's value from the start; repeatable",
      collect,
    )
    .option('--seed <n>', `for probability and jitter (default ${defaults.seed})`)
    .option('--log-level <level>', `make stderr JSON lines: ${logLevels.join(', ')}`)
    .addHelpText(
      'after',
      "\nThe proxy's options can also be variables, such as FAULTLINE_LISTEN, with commas between repeats." +
        '\nA flag overrides its variable. FAULTLINE_TOKEN sets the control token. Port 0 picks a free port.',
    );
}

function withClientOptions(command: Command): Command {
  return withServeOptions(
    command
      .usage('[options] -- <command...>')
      .argument('[command...]', 'the client and its arguments, which run with no shell')
      .option(
        '--side <name=command>',
        'a named build of the client and its shell command, in place of -- COMMAND',
        collect,
      )
      .option(
        '--driver <command|t3|file>',
        'what starts the client and makes it do its job',
        'command',
      )
      .option('--patience <duration>', 'how long a client may take before it is stuck', '60s')
      .option(
        '--check <command>',
        'judges a completed run: it gets the output on stdin, and exit 0 means right',
      )
      .option('--reset <command>', "restores the upstream's state before every attempt")
      .option(
        '--jobs <n>',
        'how many attempts run at once (default: 1, or as many as the driver allows)',
      )
      .option('--opencode <path>', 'for the t3 driver: the OpenCode binary, or a version to fetch')
      .option(
        '--agent <command>',
        "for the t3 driver with --profile acp: your agent, in OpenCode's place",
      )
      .option(
        UPSTREAM,
        'the server behind the proxy; name each of several, and the client gets its address in that variable',
        collect,
      ),
  ).addHelpText(
    'after',
    'This command picks free ports by default. With -- COMMAND, its default profile is http.' +
      '\nThe client must send its requests to the URL in FAULTLINE_PROXY_URL, unless you give --forward.',
  );
}

export function createProgram(): Command {
  const program = new Command('faultline')
    .description(
      'Finds bugs in HTTP, model and MCP clients with a proxy that injects faults and records evidence.',
    )
    .version(version)
    .configureOutput({ outputError: (text) => complain(text.trimEnd(), '') })
    .exitOverride();

  withServeOptions(
    program
      .command('serve')
      .description('run the proxy, and record what passes')
      .option(
        UPSTREAM,
        `the server behind the proxy (default ${defaults.upstream}); name each of several`,
        collect,
      ),
  ).action(async (flags: ServeFlags) => (await serving()).serve(flags));

  withClientOptions(
    program
      .command('run')
      .description('run scenarios on builds of a client, and report; exits 0 if all pass')
      .option('--scenario <id>', 'only this scenario; repeatable', collect)
      .option('--tries <n>', 'attempts at a scenario while it is INSUFFICIENT', '3'),
  ).action(async (command: string[], flags: RunFlags) =>
    (await import('./run.js')).runCommand(command, flags),
  );

  withClientOptions(
    program
      .command('explore')
      .description(
        'try faults on each request that a client makes, and report its bugs; exits 1 if it finds any',
      )
      .option('--scenario <id>', "give the client this scenario's message and setup in every trial")
      .option('--depth <n>', 'the most faults in one trial', '2')
      .option('--budget <duration>', 'how long the search may take', '10m')
      .addOption(
        new Option('--faults <set>', 'also lose and double single events').choices(['all']),
      )
      .option('--shard <i/n>', 'run only this part of the plan, such as 1/3'),
  ).action(async (command: string[], flags: ExploreFlags) =>
    (await import('./explore.js')).exploreCommand(command, flags),
  );

  withRecordingOptions(
    program
      .command('stdio')
      .description('run an MCP server or agent, and record and fault its stdin and stdout')
      .usage('[options] -- <command...>')
      .argument('<command...>', 'the MCP server or agent, and its arguments')
      .option('--attach <url>', 'the control port of a running proxy (default: record by itself)'),
  )
    .addHelpText('after', 'By default, this command uses the acp profile and a free control port.')
    .action(async (command: string[], flags: StdioFlags) =>
      (await import('./stdio.js')).stdio(command, flags),
    );

  program
    .command('check')
    .description('validate rule files')
    .argument('<path...>', 'rule files or folders')
    .option(...PROFILE)
    .action(async (paths: string[], flags: { profile?: string }) =>
      (await fileCommands()).check(paths, flags),
    );

  program
    .command('report')
    .description('judge captures, side by side; exits 1 on a FAIL or an altered capture')
    .argument('<capture...>', CAPTURE)
    .addOption(
      new Option('--format <format>').choices(['md', 'json', 'html', 'junit']).default('md'),
    )
    .option('--strict', 'exit 1 unless every capture is whole and every verdict is PASS or N/A')
    .option('--out <file>', 'write here instead of to stdout')
    .option('--rules <path>', 'more scenarios to list if they were never run; repeatable', collect)
    .action(async (paths: string[], flags: ReportFlags) =>
      (await fileCommands()).report(paths, flags),
    );

  program
    .command('verify')
    .description('check that a capture is whole and unaltered')
    .argument('<capture>', CAPTURE)
    .action(async (path: string) => (await fileCommands()).verify(path));

  program
    .command('publish')
    .description('copy a capture for sharing, with the same line numbers')
    .argument('<capture>', CAPTURE)
    .requiredOption('--out <dir>', 'a new or empty directory')
    .option('--attempt <id>', 'keep only this attempt; repeatable', collect)
    .action(async (path: string, flags: { out: string; attempt?: string[] }) =>
      (await fileCommands()).publish(path, flags),
    );

  program
    .command('export')
    .description('convert a capture to HAR 1.2')
    .argument('<capture>', CAPTURE)
    .addOption(new Option('--format <format>').choices(['har']).default('har'))
    .option('--out <file>', 'write here instead of to stdout')
    .action(async (path: string, flags: { out?: string }) =>
      (await fileCommands()).exportHar(path, flags),
    );

  withServeOptions(
    program
      .command('replay')
      .description('run the proxy with a --bodies full capture as its upstream')
      .argument('<capture>', CAPTURE)
      .option('--attempt <id>', 'only this attempt, and the set-up traffic that it needs')
      .option('--upstream <name=url>', 'use this live server in place of a recorded one', collect)
      .option('--map <old=new>', 'move a recorded directory; repeatable', collect)
      .option(
        '--ignore <name>',
        'leave a query parameter or JSON field out of matching; repeatable',
        collect,
      ),
  ).action(
    async (
      capture: string,
      flags: ServeFlags & { attempt?: string; map?: string[]; ignore?: string[] },
    ) => {
      const { serve, pairs } = await serving();
      await serve(flags, {
        capture,
        attempt: flags.attempt,
        map: pairs('--map', 'OLD=NEW', flags.map),
        ignore: flags.ignore,
      });
    },
  );

  program
    .command('demo')
    .description('run the OpenCode scenarios on a stand-in for T3, before and after a fix')
    .option('--opencode <path>', 'the OpenCode binary (default: fetch 2.2.5 into a cache)')
    .option('--captures <dir>', 'where the captures and the report go', defaults.captures)
    .action(async (flags: DemoFlags) => (await import('./demo.js')).demo(flags));

  program
    .command('example')
    .description('run a shipped example, which finds a real bug and needs no account')
    .argument('<name>', "a folder of the package's examples/ that has a run.js")
    .action(async (name: string) => (await import('./example.js')).example(name));

  program
    .command('schema')
    .description('print the JSON Schema of a rule file, a capture line or a manifest')
    .addArgument(new Argument('<name>').choices(['rules', 'record', 'manifest']))
    .option(...PROFILE)
    .action(async (name: 'rules' | 'record' | 'manifest', flags: { profile?: string }) =>
      (await fileCommands()).schema(name, flags),
    );

  return program;
}
