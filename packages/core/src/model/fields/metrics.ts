import { cidr } from './network.ts';
import { explained, label, listOf, section } from './scalars.ts';

export const metrics = section({
  groups: listOf(label(40))
    .default([])
    .describe('Groups whose nodes may scrape. They get the CAs, a token and the targets.'),
  cidrs: listOf(cidr).default([]).describe('Blocks that may scrape.'),
}).refine(
  ({ groups, cidrs }) => groups.length + cidrs.length > 0,
  explained('names nobody who may scrape', 'Give `groups` or `cidrs`, or remove `metrics`.'),
);
