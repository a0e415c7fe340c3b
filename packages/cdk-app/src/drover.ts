import { OPERATION_KINDS, required, TAG, type Settings } from '@drover/core';
import { WORKFLOWS } from '@drover/core/model';
import { ssmDocuments } from '@drover/core/run-command';
import { buildBundles } from '@drover/lambdas/bundles';
import { Stack, Stage, Tags } from 'aws-cdk-lib';
import type { Grant, IGrantable } from 'aws-cdk-lib/aws-iam';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { CfnDocument, StringParameter } from 'aws-cdk-lib/aws-ssm';
import { Construct } from 'constructs';
import { join } from 'node:path';
import { Api, type GrantOptions, type RoleGrantOptions } from './api.ts';
import { applyCompanyRules, checkRetained, companyBoundaryArn, fixSettings } from './company.ts';
import { checkSize, createFunctions } from './functions.ts';
import { createMonitoring } from './monitoring/monitoring.ts';
import { forEachWorkflow, namesFor, type Names } from './names.ts';
import { createGuard, createNodeRights } from './node-rights.ts';
import type { BoundaryScope } from './policies/scope.ts';
import { parseStackSettings, type ChosenSettings, type RetainedState, type StackSettings } from './stack-settings.ts';
import { createStorage, KEPT } from './storage.ts';
import { createTunnelDocument, grantTunnel } from './tunnels.ts';
import { createWatch } from './watch.ts';
import { Workflow } from './workflow.ts';

const STATE_MARKER = 'RetainedState';
const TAGGED_TYPES = [
  'AWS::Lambda::Function',
  'AWS::Logs::LogGroup',
  'AWS::ApiGatewayV2::Api',
  'AWS::ApiGatewayV2::Stage',
  'AWS::DynamoDB::Table',
  'AWS::KMS::Key',
  'AWS::SQS::Queue',
  'AWS::StepFunctions::StateMachine',
];

export interface DroverProps extends StackSettings {
  /** Tells this control plane from others in the account and region. The stack's name by default. Never change it. */
  readonly name?: string;
  /** A folder of Lambda bundles that are already built. By default they are built during synthesis. */
  readonly bundles?: string;
}

/** Drover's control plane. */
export class Drover extends Construct {
  /** Hears of failed operations, degraded clusters and expiring certificates. It starts with no subscriber. */
  readonly alarmTopic: ITopic;
  readonly #api: Api;
  readonly #names: Names;
  readonly #chosen: ChosenSettings;

  constructor(scope: Construct, id: string, props: DroverProps = {}) {
    super(scope, id);
    const { name = Stack.of(this).stackName, bundles, ...given } = props;
    const chosen = (this.#chosen = parseStackSettings(given));
    const { logRetentionDays: logRetention, retainedState, tags, requiredTags, instanceRoles } = chosen;
    const names = (this.#names = namesFor(this, name, chosen.rolePath));
    if (retainedState) checkRetained(retainedState, chosen);
    const state = retainedState ?? this.#createState();
    const companyBoundary = companyBoundaryArn(this, chosen);
    const boundaryArn = companyBoundary ?? state.boundaryArn;
    const limits = { ...this.#limits(state), boundaryArn };

    const settings: Settings = {
      stack: name,
      partition: limits.partition,
      region: limits.region,
      account: limits.account,
      table: state.table,
      bucket: state.bucket,
      keyArn: state.keyArn,
      documents: names.documents,
      workflows: forEachWorkflow((kind) => this.#arn('states', `stateMachine:${names.workflows[kind]}`)),
      nodeRights: {
        baseProfileArn: state.baseProfileArn,
        agentPolicyArn: state.agentPolicyArn,
        boundaryArn,
        guardArn: companyBoundary && (state.guardArn ?? createGuard(this, limits)),
        path: names.nodeRolePath,
      },
      releases: {
        mirror: chosen.releaseMirror,
        signingKeyUrl: chosen.signingKeyUrl,
        signingKeyFingerprint: chosen.signingKeyFingerprint,
        versions: chosen.defaultVersions,
      },
      mirrors: chosen.mirrors as Record<string, string>,
      company: { keyArn: chosen.kmsKeyArn, tags, requiredTags, instanceRoles },
    };
    checkSize(settings);

    const contents = ssmDocuments();
    for (const document of ['enroll', 'actions', 'check'] as const) {
      new CfnDocument(this, `${document}Document`, {
        name: names.documents[document],
        documentType: 'Command',
        targetType: '/AWS::EC2::Instance',
        content: contents[document],
        updateMethod: 'NewVersion',
      });
    }
    createTunnelDocument(this, name);

    const bundleFolder = join(required(Stage.of(this), 'the CDK app').outdir, 'drover-bundles');
    const functions = createFunctions(this, {
      bundles: bundles ?? buildBundles(bundleFolder),
      settings,
      limits,
      logRetention,
    });
    for (const kind of OPERATION_KINDS) {
      const stateMachineName = names.workflows[kind];
      new Workflow(this, kind, { stateMachineName, phases: WORKFLOWS[kind], workers: functions, logRetention });
    }
    const deadLetters = createWatch(this, { handler: functions.watch, queueName: names.queue, limits });
    this.alarmTopic = createMonitoring(
      this,
      { stack: name, functions, workflows: settings.workflows, deadLetters },
      state.streamArn,
    );
    this.#api = new Api(this, 'Api', { name, handlers: functions, logRetention });

    // A deployment that would start afresh beside retained state fails before any Lambda is pointed at an empty table.
    const marker = this.node.tryFindChild(STATE_MARKER);
    if (marker) for (const handler of Object.values(functions)) handler.node.defaultChild?.node.addDependency(marker);
    // The nodes' permissions boundary keeps them away from what has this tag.
    Tags.of(this).add(TAG.stack, name, { includeResourceTypes: TAGGED_TYPES });
    applyCompanyRules(this, chosen);
    fixSettings(this, `${names.retainedStateParameter}-settings`, chosen);
  }

  /** The value for DROVER_ENDPOINT. */
  get apiUrl(): string {
    return this.#api.url;
  }

  /** Allows listing clusters and reading their status and operations, but not their credentials. */
  grantRead(grantee: IGrantable, options: GrantOptions = {}): Grant {
    return this.#api.grant(grantee, 'Read', options);
  }

  /** Allows planning and nothing else, as a pull request's job needs. */
  grantPlan(grantee: IGrantable, options: GrantOptions = {}): Grant {
    return this.#api.grant(grantee, 'Plan', options);
  }

  /** Allows reading, and setting the size of groups within their `autoscale`, as another autoscaler needs. */
  grantScale(grantee: IGrantable, options: GrantOptions = {}): Grant {
    return this.#api.grant(grantee, 'Scale', options);
  }

  /** Allows reading, plan, apply and delete. Whoever can apply a cluster's file is root on its nodes. */
  grantOperate(grantee: IGrantable, options: GrantOptions = {}): Grant {
    return this.#api.grant(grantee, 'Operate', options);
  }

  /** Allows getting expiring tokens of one role of one cluster, and opening a tunnel to that cluster's APIs. */
  grantRole(grantee: IGrantable, options: RoleGrantOptions): Grant {
    return this.#api
      .grantRole(grantee, options)
      .combine(grantTunnel(this, grantee, this.#names.stack, options.cluster));
  }

  /** Allows fetching what a cluster under another stack needs to join one: the CA's key, gossip keys and tokens. */
  grantJoining(grantee: IGrantable, options: GrantOptions = {}): Grant {
    return this.#api.grant(grantee, 'Joining', options);
  }

  /** Allows exporting clusters' backups. Who holds the recipient's key gets all their data and secrets, CAs' keys too. */
  grantExport(grantee: IGrantable, options: GrantOptions = {}): Grant {
    return this.#api.grant(grantee, 'Export', options);
  }

  /** Allows reading, and giving clusters up, which hands out their CAs' keys and all their tokens. */
  grantRelease(grantee: IGrantable, options: GrantOptions = {}): Grant {
    return this.#api.grant(grantee, 'Release', options);
  }

  /** Allows fetching what a scraper of clusters' metrics needs: the CAs, and a token that reads Consul's agents. */
  grantMetrics(grantee: IGrantable, options: GrantOptions = {}): Grant {
    return this.#api.grant(grantee, 'Metrics', options);
  }

  /** Allows fetching clusters' management tokens, and tokens of any role. */
  grantCredentials(grantee: IGrantable, options: GrantOptions = {}): Grant {
    return this.#api.grant(grantee, 'Credentials', options);
  }

  #createState(): RetainedState {
    const storage = createStorage(this, this.#names.stack, this.#chosen.kmsKeyArn);
    const limits = this.#limits(storage);
    const guardArn = this.#chosen.permissionsBoundary && createGuard(this, limits);
    const state = { ...storage, ...createNodeRights(this, limits), guardArn, kmsKeyArn: this.#chosen.kmsKeyArn };
    // Its name is fixed, so CloudFormation cannot create it a second time.
    new StringParameter(this, STATE_MARKER, {
      parameterName: this.#names.retainedStateParameter,
      description: "What outlives this Drover stack. To deploy it again, pass this as the setting 'retainedState'.",
      stringValue: Stack.of(this).toJsonString(state),
    }).applyRemovalPolicy(KEPT);
    return state;
  }

  #limits(storage: ReturnType<typeof createStorage>): BoundaryScope {
    const { partition, region, account } = Stack.of(this);
    const { stack, nodeRolePath, baseRolePath, secretsPath, documents, workflows, queue } = this.#names;
    return {
      stack,
      partition,
      region,
      account,
      nodeRolePath,
      baseRolePath,
      tableArn: this.#arn('dynamodb', `table/${storage.table}`),
      bucketArn: `arn:${partition}:s3:::${storage.bucket}`,
      queueArn: this.#arn('sqs', queue),
      keyArn: storage.keyArn,
      companyKey: this.#chosen.kmsKeyArn !== undefined,
      instanceRoles: this.#chosen.instanceRoles ?? [],
      secretsArn: this.#arn('ssm', `parameter${secretsPath}/*`),
      documentArns: Object.values(documents).map((name) => this.#arn('ssm', `document/${name}`)),
      workflowArns: Object.values(workflows).map((name) => this.#arn('states', `stateMachine:${name}`)),
      executionArns: Object.values(workflows).map((name) => this.#arn('states', `execution:${name}:*`)),
    };
  }

  #arn(service: string, resource: string): string {
    return Stack.of(this).formatArn({ service, resource });
  }
}
