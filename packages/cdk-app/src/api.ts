import { hasPrefixedForm, ROUTES, type ApiFunction, type Route } from '@drover/core/contract';
import { label } from '@drover/core/model';
import { ALL_ROUTES, allows, type CallerPolicy } from '@drover/core/policies';
import { RemovalPolicy, Stack } from 'aws-cdk-lib';
import { AccessLogFormat } from 'aws-cdk-lib/aws-apigateway';
import { HttpApi, HttpStage, LogGroupLogDestination, type HttpMethod } from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpIamAuthorizer } from 'aws-cdk-lib/aws-apigatewayv2-authorizers';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, type RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import * as z from 'zod';
import * as company from './company-settings.ts';
import { parseSettings } from './stack-settings.ts';

const STAGE = '$default';

const ACCESS_LOG = {
  requestId: '$context.requestId',
  time: '$context.requestTime',
  caller: '$context.identity.userArn',
  sourceIp: '$context.identity.sourceIp',
  method: '$context.httpMethod',
  path: '$context.path',
  status: '$context.status',
  latency: '$context.responseLatency',
  error: '$context.error.message',
};

const routesWhere = (test: (route: Route) => boolean): { method: HttpMethod; path: string }[] =>
  ALL_ROUTES.filter(test).map((route) => {
    const [method, path] = route.split(' ') as [HttpMethod, string];
    return { method, path };
  });

export interface GrantOptions {
  /** Limits the grant to the clusters whose names start with this. Its holder sets DROVER_PREFIX to it. */
  readonly prefix?: string;
}

export interface RoleGrantOptions {
  readonly cluster: string;
  /** One of the names under `access.roles` in the cluster's file. */
  readonly role: string;
}

interface ApiProps {
  readonly name: string;
  readonly handlers: Readonly<Record<ApiFunction, IFunction>>;
  readonly logRetention: RetentionDays;
}

export class Api extends Construct {
  readonly #api: HttpApi;

  constructor(scope: Construct, id: string, props: ApiProps) {
    super(scope, id);
    this.#api = new HttpApi(this, 'Http', {
      apiName: props.name,
      createDefaultStage: false,
      defaultAuthorizer: new HttpIamAuthorizer(),
    });

    for (const handler of new Set(Object.values(ROUTES))) {
      const integration = new HttpLambdaIntegration(handler, props.handlers[handler]);
      for (const { method, path } of routesWhere((route) => ROUTES[route] === handler))
        this.#api.addRoutes({ path, methods: [method], integration });
    }

    const logs = new LogGroup(this, 'Logs', {
      // Under this prefix it needs no entry of its own in the account's size-limited log delivery policy.
      logGroupName: `/aws/vendedlogs/apigateway/${props.name}`,
      retention: props.logRetention,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    new HttpStage(this, 'Stage', {
      httpApi: this.#api,
      stageName: STAGE,
      autoDeploy: true,
      throttle: { rateLimit: 50, burstLimit: 100 },
      accessLogSettings: {
        destination: new LogGroupLogDestination(logs),
        format: AccessLogFormat.custom(JSON.stringify(ACCESS_LOG)),
      },
    });
  }

  get url(): string {
    return this.#api.apiEndpoint;
  }

  /** Allows the routes of a policy. */
  grant(grantee: IGrantable, policy: CallerPolicy, options: GrantOptions): Grant {
    const { prefix = '' } = parseSettings(z.strictObject({ prefix: company.prefix.optional() }), options);
    const routes = routesWhere((route) => allows(policy, route) && !(prefix && hasPrefixedForm(route)));
    // A path's first variable is a cluster's name, or a prefix that the Lambda holds the request to.
    return this.#allow(grantee, routes, (path) => path.replace(/\{\w+\}/, `${prefix}*`));
  }

  /** Allows the routes of one role of one cluster. */
  grantRole(grantee: IGrantable, options: RoleGrantOptions): Grant {
    const { cluster, role } = parseSettings(z.strictObject({ cluster: label(40), role: label(40) }), options);
    const routes = routesWhere((route) => allows('Role', route));
    return this.#allow(grantee, routes, (path) => path.replace('{name}', cluster).replace('{role}', role));
  }

  /** The stage is named, since a `*` there would match across slashes. */
  #allow(grantee: IGrantable, routes: ReturnType<typeof routesWhere>, narrow: (path: string) => string): Grant {
    const patterns = routes.map(({ method, path }) => method + narrow(path).replaceAll(/\{\w+\}/g, '*'));
    // The template's size is limited, so a pattern that another's last `*` covers is left out.
    const isCovered = (one: string): boolean =>
      patterns.some((other) => other !== one && other.endsWith('*') && one.startsWith(other));
    const resourceArns = patterns
      .filter((one) => !isCovered(one))
      .map((pattern) =>
        Stack.of(this).formatArn({
          service: 'execute-api',
          // The API's id is enough to tell it apart, and references to these two in each ARN would fill the template.
          partition: '*',
          region: '*',
          resource: this.#api.apiId,
          resourceName: `${STAGE}/${pattern}`,
        }),
      );
    return Grant.addToPrincipal({ grantee, actions: ['execute-api:Invoke'], resourceArns });
  }
}
