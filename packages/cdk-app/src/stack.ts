import { SETTING_NAMES, SETTINGS_METADATA, STACK_DESCRIPTION } from '@drover/core';
import { CfnOutput, DefaultStackSynthesizer, Stack, type StackProps } from 'aws-cdk-lib';
import { ManagedPolicy } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import * as z from 'zod';
import { acknowledge } from './acknowledge.ts';
import * as company from './company-settings.ts';
import { Drover, type DroverProps } from './drover.ts';
import { jsonOrText, parseSettings } from './stack-settings.ts';

export const DEFAULT_STACK_NAME = 'Drover';

/** With more, the further policies would take the stack past CloudFormation's 200 outputs. */
const MAX_PREFIXES_WITH_ALL_POLICIES = 20;

const ownSettings = z
  .object({
    prefixes: jsonOrText(z.array(company.prefix).max(50)).default([]),
    accessRoles: jsonOrText(
      z
        .array(z.string().regex(/^[a-z][a-z0-9-]*\/[a-z][a-z0-9-]*$/, 'must be CLUSTER/ROLE, as in shop/developer'))
        .max(20),
    ).default([]),
    bootstrapQualifier: z
      .string()
      .regex(/^[\w-]{1,10}$/, 'must be up to 10 letters, digits, hyphens and underscores')
      .optional(),
  })
  // With more, their policies would take the template past CloudFormation's size.
  .refine(
    ({ prefixes, accessRoles }) => prefixes.length + accessRoles.length <= 50,
    'prefixes and accessRoles must be at most 50 together',
  );

export interface DroverStackSettings extends DroverProps {
  /** Starts of clusters' names, each of which gets caller policies of its own. */
  readonly prefixes?: string[] | string;
  /** Roles of clusters, as `shop/developer`, each of which gets a caller policy of its own. */
  readonly accessRoles?: string[] | string;
  /** Names the account's CDK bootstrap, if that is not the default one. */
  readonly bootstrapQualifier?: string;
}

/** An output's name takes only letters and digits, and `shop` must differ from `shop-`. */
const idOf = (word: string, name: string): string =>
  name.replace(/^./, (first) => `${word}${first.toUpperCase()}`).replaceAll('-', 'Dash');

/** In ASCII, as CloudFormation hands a template back with a question mark for each other character. */
function recordOf(settings: DroverStackSettings): string {
  const texts = Object.entries(settings)
    .filter(([name]) => SETTING_NAMES.includes(name))
    .map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)]);
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(Object.fromEntries(texts)).replace(/[^ -~]/g, escaped);
}

/** The control plane by itself, with a managed policy for each kind of caller. */
export class DroverStack extends Stack {
  constructor(scope: Construct, id: string, props: StackProps & { readonly drover?: DroverStackSettings } = {}) {
    const { prefixes, accessRoles, bootstrapQualifier, ...settings } = props.drover ?? {};
    const own = parseSettings(ownSettings, { prefixes, accessRoles, bootstrapQualifier });
    super(scope, id, {
      description: STACK_DESCRIPTION,
      synthesizer: new DefaultStackSynthesizer({ qualifier: own.bootstrapQualifier }),
      // Indentation would take more than half of the 1,000,000 bytes that CloudFormation allows.
      suppressTemplateIndentation: true,
      ...props,
    });
    this.addMetadata(SETTINGS_METADATA, recordOf(props.drover ?? {}));
    const drover = new Drover(this, 'Drover', settings);
    new CfnOutput(this, 'ApiUrl', { value: drover.apiUrl, description: 'The value for DROVER_ENDPOINT' });
    new CfnOutput(this, 'AlarmTopicArn', { value: drover.alarmTopic.topicArn, description: 'Subscribe for alarms' });

    const callerPolicy = (kind: string, suffix: string, description: string): ManagedPolicy => {
      const made = new ManagedPolicy(this, `${kind}Policy${suffix}`, { description, path: settings.rolePath });
      acknowledge(made, 'IAM5', "The wildcards stand for a cluster's name, an id in a route, or instances with a tag.");
      new CfnOutput(this, `${kind}PolicyArn${suffix}`, { value: made.managedPolicyArn, description });
      return made;
    };
    for (const both of new Set(own.accessRoles)) {
      const [cluster = '', role = ''] = both.split('/');
      const description = `Has the role ${role} in the Drover cluster ${cluster}`;
      drover.grantRole(callerPolicy('Role', idOf('For', cluster) + idOf('As', role), description), { cluster, role });
    }
    for (const prefix of [undefined, ...new Set(own.prefixes)]) {
      const policy = (kind: string, what: string): ManagedPolicy =>
        prefix
          ? callerPolicy(kind, idOf('For', prefix), `${what}, of those named ${prefix}*`)
          : callerPolicy(kind, '', what);
      drover.grantRead(policy('Read', 'Reads Drover clusters and their operations'), { prefix });
      drover.grantOperate(policy('Operate', 'Reads, plans, applies and deletes Drover clusters'), { prefix });
      drover.grantCredentials(policy('Credentials', "Fetches Drover clusters' credentials"), { prefix });
      if (prefix && own.prefixes.length > MAX_PREFIXES_WITH_ALL_POLICIES) continue;
      drover.grantPlan(policy('Plan', 'Plans changes to Drover clusters'), { prefix });
      drover.grantJoining(policy('Joining', "Fetches the keys of Drover clusters' CAs, to join them"), { prefix });
      if (!prefix)
        drover.grantScale(policy('Scale', 'Reads Drover clusters, and sets the sizes of groups with autoscale'));
      if (!prefix) drover.grantExport(policy('Export', "Exports Drover clusters' backups, with all their secrets"));
      if (!prefix) drover.grantRelease(policy('Release', 'Gives Drover clusters up, and gets all their secrets'));
      if (!prefix) drover.grantMetrics(policy('Metrics', "Fetches what scrapes Drover clusters' metrics"));
    }
  }
}
