import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect } from 'node:net';

/** Whether something answers at `tcp://IP:PORT`, or echoes at `udp://IP:PORT`. */
export async function answers(endpoint: string): Promise<boolean> {
  const { protocol, hostname, port } = new URL(endpoint);
  const udp = protocol === 'udp:' ? createSocket('udp4') : undefined;
  const tcp = udp ? undefined : connect(Number(port), hostname);
  udp?.send('ping', Number(port), hostname);
  try {
    const signal = AbortSignal.timeout(1500);
    if (udp) await once(udp, 'message', { signal });
    if (tcp) await once(tcp, 'connect', { signal });
    return true;
  } catch {
    return false;
  } finally {
    udp?.close();
    tcp?.destroy();
  }
}
