import { explained, matching } from './scalars.ts';

/** The epoch was on a Thursday. */
const DAYS = ['thu', 'fri', 'sat', 'sun', 'mon', 'tue', 'wed'];
const [MINUTE_MS, WEEK_MS] = [60_000, 7 * 86_400_000];
const MOMENT = `(${DAYS.join('|')}):([01]\\d|2[0-3]):[0-5]\\d`;

const inWeek = (ms: number): number => ((ms % WEEK_MS) + WEEK_MS) % WEEK_MS;

function spanOf(window: string): { opens: number; length: number } {
  const [opens = 0, closes = 0] = window.split('-').map((moment) => {
    const [day = '', hours, minutes] = moment.split(':');
    return ((DAYS.indexOf(day) * 24 + Number(hours)) * 60 + Number(minutes)) * MINUTE_MS;
  });
  return { opens, length: inWeek(closes - opens) };
}

/** A weekly window in UTC, as RDS spells it. */
export const weeklyWindow = matching(
  new RegExp(`^${MOMENT}-${MOMENT}$`),
  'a weekly window',
  'Give its start and its end in UTC, such as sun:03:00-sun:05:00.',
).refine((window) => !(spanOf(window).length < 30 * MINUTE_MS), explained('is too short', 'Give at least 30 minutes.'));

/** Gives the window's start and end in milliseconds since the epoch, if it is open now. */
export function windowAround(window: string, now: number): { start: number; end: number } | undefined {
  const { opens, length } = spanOf(window);
  const start = now - inWeek(now - opens);
  return now < start + length ? { start, end: start + length } : undefined;
}
