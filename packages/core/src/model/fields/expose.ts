import type * as z from 'zod';
import { cidr } from './network.ts';
import { integer, listOf, matching, oneOf, section } from './scalars.ts';

const DNS_LABEL = '[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?';

export const hostedZone = matching(
  /^Z[A-Z0-9]{1,31}$/,
  'the id of a hosted zone',
  'Give one such as Z0123456789ABCDEFGHIJ.',
);

export const targetGroup = matching(
  /^arn:[\w-]+:elasticloadbalancing:[\w-]+:\d{12}:targetgroup\/[A-Za-z0-9-]{1,32}\/[0-9a-f]+$/,
  "a target group's ARN",
  'Give one such as arn:aws:elasticloadbalancing:us-east-1:111122223333:targetgroup/web/73e2d6bc24d8a067.',
);

const port = integer(1, 65_535);

export const exposedPort = section({
  port: port.describe('The TCP port on which the load balancer listens.'),
  targetPort: port.optional().describe('The port on the nodes. Default: `port`.'),
  scheme: oneOf(['internal', 'public']).default('internal').describe('Whether the load balancer faces the internet.'),
  cidrs: listOf(cidr, 1, 60)
    .optional()
    .describe("Blocks that may connect. Needed with `public`. Default: the VPC's block."),
  healthPath: matching(
    /^\/[\w.~!$&'()*+,;=:@%/?-]{0,1023}$/,
    'the path of a URL',
    'Give one such as /health, with no spaces.',
  )
    .optional()
    .describe('A path that answers 200 to 399 while a node should get traffic. Default: a TCP check.'),
  healthProtocol: oneOf(['http', 'https']).optional().describe('How `healthPath` is asked for. Default: http.'),
  healthPort: port.optional().describe('The port that is checked. Default: `targetPort`.'),
  healthTimeout: integer(10, 3600).default(300).describe('How many seconds a node gets to pass the check.'),
  drainTimeout: integer(0, 3600)
    .default(120)
    .describe("How many seconds a node's connections get to end before it is disturbed."),
  certificate: matching(
    /^arn:[\w-]+:acm:[\w-]+:\d{12}:certificate\/[\w-]+$/,
    "an ACM certificate's ARN",
    'Give one such as arn:aws:acm:us-east-1:111122223333:certificate/12345678-1234-1234-1234-123456789012.',
  )
    .optional()
    .describe('The ARN of an ACM certificate, tagged `drover:allow=<cluster>`, with which the balancer ends TLS.'),
  hostname: matching(
    new RegExp(String.raw`^(?=.{1,230}$)(?![\d.]+$)(\*\.)?${DNS_LABEL}(\.${DNS_LABEL})+$`),
    'a DNS name with a domain',
    'Give a name such as shop.example.com or "*.apps.example.com", in lower case.',
  )
    .optional()
    .describe('A DNS name for the load balancer. It may start with `*.`.'),
  hostedZone: hostedZone
    .optional()
    .describe('The id of a Route 53 zone, tagged `drover:allow=<cluster>`, in which to make that record.'),
});

export type ExposedPort = z.output<typeof exposedPort>;
