// Prepares what upstream.js serves, and starts it.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { request } from 'undici';
import { cachedOpenCode } from '../dist/integrations/opencode/launcher/binary.js';
import { OpenCodeFixture } from '../dist/integrations/opencode/launcher/fixture.js';
import { child, here, readyLine } from './processes.js';

/** The gzipped skill list of a real OpenCode. */
async function realSkillList() {
  const fixture = await OpenCodeFixture.create(await cachedOpenCode(console.error));
  try {
    await fixture.opencode.start();
    const query = `?location[directory]=${fixture.newProject()}`;
    const headers = { ...fixture.opencode.headers, 'accept-encoding': 'gzip' };
    const get = async (what) =>
      (await request(`${fixture.opencode.url}/api/${what}${query}`, { headers })).body.bytes();
    await get('model');
    return await get('skill');
  } finally {
    await fixture.close();
  }
}

function makeCertificate(key, certificate) {
  const options = '-x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost'.split(' ');
  const names = ['-addext', 'subjectAltName=DNS:localhost'];
  const files = ['-keyout', key, '-out', certificate];
  execFileSync('openssl', ['req', ...options, ...names, ...files], { stdio: 'pipe' });
}

/** Returns what a proxy must be told to reach the upstream, without TLS and with it. */
export async function startUpstream(folder) {
  const [skills, key, trusted] = ['skills.gz', 'key.pem', 'certificate.pem'].map((name) =>
    join(folder, name),
  );
  writeFileSync(skills, await realSkillList());
  makeCertificate(key, trusted);
  const command = [process.execPath, here('upstream.js'), skills, key, trusted];
  const { port, tlsPort } = await readyLine(child(command, ['ignore', 'pipe', 'inherit']));
  return {
    plain: { upstream: `http://127.0.0.1:${port}` },
    secure: { upstream: `https://localhost:${tlsPort}`, key, trusted },
  };
}
