import { execFileSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { send } from '../http.ts';
import type { Kube } from '../kube.ts';
import { until } from '../repeat.ts';
import { DATA, startProgram, type Config } from './config.ts';
import { ETCD_URL } from './etcd.ts';

const PORT = 6444;
const SERVER = `https://127.0.0.1:${PORT}`;
const [CERT_FILE, KEY_FILE] = [join(DATA, 'serving.crt'), join(DATA, 'serving.key')];

export function createCertificate(): { cert: string; key: string } {
  const request = ['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-noenc'];
  const subject = ['-subj', '/CN=k3s', '-addext', 'subjectAltName=IP:127.0.0.1'];
  execFileSync('openssl', [...request, ...subject, '-keyout', KEY_FILE, '-out', CERT_FILE], { stdio: 'ignore' });
  return { cert: readFileSync(CERT_FILE, 'utf8'), key: readFileSync(KEY_FILE, 'utf8') };
}

function put(path: string, content: string | object): string {
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o600 });
  return path;
}

function encryption({ token }: Config): string {
  const keys = [{ name: 'key', secret: createHash('sha256').update(`secrets ${token}`).digest('base64') }];
  return put(join(DATA, 'encryption.json'), {
    apiVersion: 'apiserver.config.k8s.io/v1',
    kind: 'EncryptionConfiguration',
    resources: [{ resources: ['secrets'], providers: [{ aescbc: { keys } }] }],
  });
}

/** Resolves once the real kube-apiserver is ready. */
export async function startApiserver(config: Config): Promise<Kube> {
  const token = randomBytes(24).toString('hex');
  startProgram(join(config.programs, 'kube-apiserver'), {
    'etcd-servers': ETCD_URL,
    'bind-address': '127.0.0.1',
    'advertise-address': config.ip,
    'secure-port': PORT,
    'tls-cert-file': CERT_FILE,
    'tls-private-key-file': KEY_FILE,
    'token-auth-file': put(join(DATA, 'tokens.csv'), `${token},system:admin,admin,system:masters\n`),
    'anonymous-auth': false,
    'service-account-issuer': SERVER,
    'service-account-key-file': CERT_FILE,
    'service-account-signing-key-file': KEY_FILE,
    'service-cluster-ip-range': '10.43.0.0/16',
    'kubelet-preferred-address-types': 'InternalIP',
    ...(config.encryptsSecrets && { 'encryption-provider-config': encryption(config) }),
    // These need controllers that do not run here.
    'disable-admission-plugins': 'ServiceAccount,TaintNodesByCondition',
    // These only cost time.
    'endpoint-reconciler-type': 'none',
    'enable-priority-and-fairness': false,
    'watch-cache': false,
  });
  put('/etc/rancher/k3s/k3s.yaml', {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'default', cluster: { server: SERVER, 'certificate-authority': CERT_FILE } }],
    users: [{ name: 'default', user: { token } }],
    contexts: [{ name: 'default', context: { cluster: 'default', user: 'default' } }],
    'current-context': 'default',
  });

  const ca = readFileSync(CERT_FILE);
  const kube: Kube = (method, path, body, headers) =>
    send(SERVER + path, { method, ca, headers: { ...headers, authorization: `Bearer ${token}` } }, body);
  await until(async () => (await kube('GET', '/readyz')).status === 200);
  return kube;
}
