// A driver: it opens a new shop for each side, and runs the client with the side's COMMAND as its habit.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

/** @type {import('faultline').Driver} */
export default async function driver(habit, side) {
  const shop = spawn(process.execPath, [beside('server.js'), '0']);
  side.defer(() => shop.kill());
  const [greeting] = await once(shop.stdout, 'data');
  await side.record({ upstream: /http\S+/.exec(greeting)[0] });

  return {
    act({ proxyUrl, signal, keep }) {
      const options = { env: { FAULTLINE_PROXY_URL: proxyUrl }, signal };
      return new Promise((resolve) => {
        execFile(
          process.execPath,
          [beside('client.js'), habit],
          options,
          (error, stdout, stderr) => {
            const outcome = { status: error ? 'failed' : 'completed', text: stdout.trim() };
            resolve(keep('client-log', stderr).then(() => outcome));
          },
        );
      });
    },
  };
}
