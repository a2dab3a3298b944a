/**
 * Makes a certificate authority, and with it one certificate that covers every upstream's host. The
 * authority's key cannot be exported and is dropped once it has signed, so it can vouch for no other host.
 */
// @peculiar/x509 needs this to be loaded first.
import 'reflect-metadata';
import { KeyObject, randomBytes, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 24 * 60 * 60 * 1000;
const VALID_DAYS = 365;

/** All three are in PEM form. */
export interface Certificates {
  /** The authority's certificate, which clients must trust. */
  ca: string;
  cert: string;
  key: string;
}

function newKeys(isExportable: boolean): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(ALGORITHM, isExportable, ['sign', 'verify']);
}

function alternativeName(hostname: string): x509.JsonGeneralName {
  const value = hostname.replace(/^\[|\]$|\.$/g, '');
  return { type: isIP(value) ? 'ip' : 'dns', value };
}

/** Strict verifiers, such as that of Python 3.13, insist on the key usages and key identifiers. */
export async function createCertificates(hostnames: string[]): Promise<Certificates> {
  const [authorityKeys, serverKeys] = await Promise.all([newKeys(false), newKeys(true)]);
  const common = {
    signingAlgorithm: ALGORITHM,
    // A client in a container or a virtual machine may have a clock that is behind ours.
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + VALID_DAYS * DAY_MS),
  };
  const authority = await x509.X509CertificateGenerator.createSelfSigned({
    ...common,
    // Verifiers find an authority by its name, and a client may trust several proxies at once.
    name: `CN=faultline temporary CA ${randomBytes(6).toString('hex')}`,
    keys: authorityKeys,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(authorityKeys.publicKey),
    ],
  });
  const server = await x509.X509CertificateGenerator.create({
    ...common,
    subject: 'CN=faultline forward proxy',
    issuer: authority.subject,
    publicKey: serverKeys.publicKey,
    signingKey: authorityKeys.privateKey,
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension([...new Set(hostnames)].map(alternativeName)),
      await x509.SubjectKeyIdentifierExtension.create(serverKeys.publicKey),
      await x509.AuthorityKeyIdentifierExtension.create(authorityKeys.publicKey),
    ],
  });
  const key = KeyObject.from(serverKeys.privateKey).export({ type: 'pkcs8', format: 'pem' });
  return { ca: `${authority.toString('pem')}\n`, cert: server.toString('pem'), key: String(key) };
}
