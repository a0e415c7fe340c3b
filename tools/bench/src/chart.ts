import { whole, type Point } from './row.ts';

const [WIDTH, HEIGHT] = [680, 360];
const PLOT = { left: 60, right: 640, top: 70, bottom: 305 };
const SERIES = [
  { field: 'seconds', title: 'Drover', colour: '#0b63c5', dashes: 'none', labelOffset: -10 },
  { field: 'leastSeconds', title: 'The least that the limits allow', colour: '#666', dashes: '6 4', labelOffset: 19 },
] as const;

/** Round numbers from zero to `most` or just past it. */
function ticks(most: number): number[] {
  const power = 10 ** Math.floor(Math.log10(most / 5));
  const step = power * ([1, 2, 5].find((factor) => most / (factor * power) <= 6) ?? 10);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
}

const text = (x: number, y: number, anchor: string, words: string, colour = '#222'): string =>
  `<text x="${x}" y="${y}" text-anchor="${anchor}" fill="${colour}">${words}</text>`;

/** Time until ready against the number of clients, as SVG. */
export function chart(points: readonly Point[]): string {
  const across = ticks(Math.max(...points.map(({ nodes }) => nodes)));
  const up = ticks(Math.max(...points.flatMap(({ seconds, leastSeconds }) => [seconds, leastSeconds])));
  const x = (nodes: number) => Math.round(PLOT.left + ((PLOT.right - PLOT.left) * nodes) / Math.max(...across));
  const y = (seconds: number) => Math.round(PLOT.bottom - ((PLOT.bottom - PLOT.top) * seconds) / Math.max(...up));
  const series = SERIES.flatMap(({ field, title, colour, dashes, labelOffset }, index) => {
    const stroke = `fill="none" stroke="${colour}" stroke-width="2" stroke-dasharray="${dashes}"`;
    const key = PLOT.left + index * 110;
    return [
      `<path d="M${key} 46h28" ${stroke}/>`,
      text(key + 34, 50, 'start', title),
      `<polyline points="${points.map((point) => `${x(point.nodes)},${y(point[field])}`).join(' ')}" ${stroke}/>`,
      ...points.flatMap(({ nodes, [field]: seconds }) => [
        `<circle cx="${x(nodes)}" cy="${y(seconds)}" r="3.5" fill="${colour}"/>`,
        text(x(nodes), y(seconds) + labelOffset, 'middle', `${whole(seconds)} s`, colour),
      ]),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="sans-serif" font-size="13">`,
    `<rect width="${WIDTH}" height="${HEIGHT}" fill="#fff"/>`,
    text(PLOT.left, 24, 'start', 'Modelled seconds until a cluster is ready'),
    ...up.map((tick) => `<path d="M${PLOT.left} ${y(tick)}H${PLOT.right}" stroke="#ddd"/>`),
    ...up.map((tick) => text(PLOT.left - 10, y(tick) + 4, 'end', whole(tick))),
    ...across.map((tick) => text(x(tick), PLOT.bottom + 20, 'middle', whole(tick))),
    text((PLOT.left + PLOT.right) / 2, HEIGHT - 12, 'middle', 'Simulated clients, beside five servers'),
    ...series,
    '</svg>\n',
  ].join('\n');
}
