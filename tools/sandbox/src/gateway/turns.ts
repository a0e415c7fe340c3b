import type { RawRequest, Reply } from './types.ts';
import { headerOf } from './wire.ts';

const MAX_REMEMBERED_BYTES = 64 * 1024 * 1024;
const JSON_READ = /\.(Get|BatchGet|Query|Scan|Describe|List)\w*$/;
const QUERY_READ = /(^|&)Action=(Describe|Get|List)/;

export type Forward = (service: string, request: RawRequest) => Promise<Reply>;

/** Undefined for a call that may change something; else what tells it from every other read. */
function readKey(service: string, request: RawRequest): string | undefined {
  const { method, url, headers, body } = request;
  if (service === 's3') {
    const shaping = Object.entries(headers).filter(([name]) => /^(range|if-|x-amz-checksum-mode)/.test(name));
    return method === 'GET' || method === 'HEAD' ? JSON.stringify([method, url, shaping]) : undefined;
  }
  const target = headerOf(request, 'x-amz-target');
  const reads = target ? JSON_READ.test(target) : QUERY_READ.test(body.toString());
  return reads ? `${target}/${body.toString()}` : undefined;
}

/**
 * Sends each service one call at a time, since moto's threads share its data with no lock, and answers a read from
 * memory until that service's next write, since moto takes tens of milliseconds over anything.
 */
export function inTurns(forward: Forward): Forward {
  const lanes = new Map<string, { queue: Promise<unknown>; reads: Map<string, Promise<Reply>>; bytes: number }>();
  return (service, request) => {
    const lane = lanes.get(service) ?? { queue: Promise.resolve(), reads: new Map<string, Promise<Reply>>(), bytes: 0 };
    lanes.set(service, lane);
    const key = readKey(service, request);
    const known = key === undefined ? undefined : lane.reads.get(key);
    if (known) return known;
    if (key === undefined || lane.bytes > MAX_REMEMBERED_BYTES) {
      lane.reads.clear();
      lane.bytes = 0;
    }
    const reply = lane.queue.then(() => forward(service, request));
    const forget = () => key !== undefined && lane.reads.delete(key);
    if (key !== undefined) lane.reads.set(key, reply);
    lane.queue = reply.then(({ status, body }) => (status >= 500 ? forget() : (lane.bytes += body.length)), forget);
    return reply;
  };
}
