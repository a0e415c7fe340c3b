import { digest } from '../../../digest.ts';
import { required } from '../../../errors.ts';
import type { Cluster } from '../../../model/cluster.ts';
import type { ServerApi } from '../../hashicorp/api.ts';
import { aclMark, aclPrefix } from '../../hashicorp/joining/remote.ts';
import { succeeded, type Request } from '../../kit/http.ts';
import { NOMAD } from '../agent.ts';
import type { Scoped } from '../ledger.ts';
import { CONTROLLER_ROLE } from './rights.ts';

/*
 * Any job on the host network has its node's AWS credentials. The controller's role also asks for an external id, which
 * lies in a Nomad variable that only the controller's job may read. The driver's SDK assumes the role and renews the
 * session by itself, so nothing depends on the control plane.
 */

/** Nomad's own place for a job's variables would not do, as a job's name may have dots and a variable's may not. */
const variableOf = (cluster: Cluster): string => `drover/csi/${cluster.id}`;

const policyOf = (cluster: Cluster, job: Scoped): string =>
  `${aclPrefix(NOMAD, cluster)}-csi-${digest(job.id).slice(0, 12)}`;

export const AWS_CONFIG_FILE = '/secrets/aws-config';

export const awsConfigTemplate = (cluster: Cluster): object => ({
  DestPath: AWS_CONFIG_FILE.slice(1),
  EmbeddedTmpl: `{{ with nomadVar "${variableOf(cluster)}" }}[default]
role_arn = {{ .role_arn }}
external_id = {{ .external_id }}
credential_source = Ec2InstanceMetadata
role_session_name = {{ env "NOMAD_ALLOC_ID" }}
{{ end }}`,
});

async function sendAll(api: ServerApi, label: string, requests: readonly Request[]): Promise<void> {
  const answers = await api.sendWithRetry(label, requests);
  const refused = answers.find((answer) => !succeeded(answer) && !/not found/.test(answer.output));
  if (refused) throw api.refusal(refused);
}

export function admitController(api: ServerApi, job: Scoped): Promise<void> {
  const { session } = api;
  const { arn, externalId } = required(session.pins.workloadRoles?.[CONTROLLER_ROLE], "the CSI controller's role");
  const [path, Name] = [variableOf(session), policyOf(session, job)];
  const Rules = `namespace "${job.namespace}" { variables { path "${path}" { capabilities = ["read"] } } }`;
  return sendAll(api, 'admit the controller', [
    {
      what: "keep the CSI controller's role",
      method: 'PUT',
      path: `/v1/var/${path}?namespace=${job.namespace}`,
      body: { Items: { role_arn: arn, external_id: externalId } },
      discardBody: true,
    },
    {
      what: "take the CSI controller's policy",
      method: 'POST',
      path: `/v1/acl/policy/${Name}`,
      body: {
        Name,
        Description: `${aclMark(NOMAD, session)}: the CSI controller`,
        Rules,
        JobACL: { Namespace: job.namespace, JobID: job.id },
      },
    },
  ]);
}

/** Whoever reuses the name of a controller's job must not inherit its rights. */
export const dismissControllers = (api: ServerApi, jobs: readonly Scoped[]): Promise<void> =>
  sendAll(
    api,
    'dismiss controllers',
    jobs.map((job) => ({
      what: `delete the policy of ${job.id}`,
      method: 'DELETE',
      path: `/v1/acl/policy/${policyOf(api.session, job)}`,
    })),
  );

export const forgetRole = (api: ServerApi): Promise<void> =>
  sendAll(api, 'forget the role', [
    { what: "delete the CSI controller's variable", method: 'DELETE', path: `/v1/var/${variableOf(api.session)}` },
  ]);
