import type { Arguments, Imported } from '../../model/release.ts';

/** An argument that holds the id of another imported resource refers to it, so that Terraform knows their order. */
const REFERS_TO: Readonly<Record<string, string>> = {
  allocation_id: 'aws_eip',
  dhcp_options_id: 'aws_vpc_dhcp_options',
  gateway_id: 'aws_internet_gateway',
  iam_instance_profile: 'aws_iam_instance_profile',
  instance_id: 'aws_instance',
  load_balancer_arn: 'aws_lb',
  nat_gateway_id: 'aws_nat_gateway',
  role: 'aws_iam_role',
  route_table_id: 'aws_route_table',
  security_group_id: 'aws_security_group',
  security_groups: 'aws_security_group',
  source_security_group_id: 'aws_security_group',
  subnet_id: 'aws_subnet',
  subnets: 'aws_subnet',
  target_group_arn: 'aws_lb_target_group',
  target_id: 'aws_instance',
  target_key_id: 'aws_kms_key',
  volume_id: 'aws_ebs_volume',
  vpc_id: 'aws_vpc',
  vpc_security_group_ids: 'aws_security_group',
  zone_id: 'aws_route53_zone',
};

/** These hold data, or what opens it, and Terraform could not make them again. */
const IRREPLACEABLE = new Set(['aws_instance', 'aws_ebs_volume', 'aws_kms_key']);

const indented = (lines: readonly string[]): string[] => lines.map((line) => line.replace(/^(?=.)/gm, '  '));

const block = (head: string, lines: readonly string[]): string => [`${head}{`, ...indented(lines), '}'].join('\n');

/** HCL has no \b or \f, and would read `${` and `%{` as the start of a template. */
const quoted = (text: string): string =>
  `"${text
    .replace(/["\\]/g, '\\$&')
    .replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .replace(/[$%]+(?=\{)/g, (signs) => (signs.length > 1 ? `\${"${signs}"}` : signs + signs))}"`;

function literal(value: unknown): string {
  if (typeof value === 'string') return quoted(value);
  if (Array.isArray(value)) return `[${value.map(literal).join(', ')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  return block(
    '',
    Object.entries(value).map(([key, one]) => `${quoted(key)} = ${literal(one)}`),
  );
}

/** Gives each resource a name that is its own within its type. */
function named(resources: readonly Imported[]): (Imported & { readonly name: string })[] {
  const taken = new Set<string>();
  return resources.map((resource) => {
    const plain = resource.label.replace(/[^\w-]+/g, '_').replace(/^(?![a-z_])/i, '_');
    let name = plain;
    for (let count = 2; taken.has(`${resource.type}.${name}`); count++) name = `${plain}_${count}`;
    taken.add(`${resource.type}.${name}`);
    return { ...resource, name };
  });
}

/** Writes a Terraform configuration that imports these resources as they are. The keys are the files' names. */
export function terraformFiles(region: string, resources: readonly Imported[]): Record<string, string> {
  const all = named(resources);
  const addresses = new Map(all.map(({ type, id, name }) => [`${type} ${id}`, `${type}.${name}.id`]));
  function expression(argument: string, value: unknown): string {
    if (Array.isArray(value)) return `[${value.map((one) => expression(argument, one)).join(', ')}]`;
    if (typeof value === 'string') return addresses.get(`${REFERS_TO[argument]} ${value}`) ?? quoted(value);
    return argument.endsWith('policy') ? `jsonencode(${literal(value)})` : literal(value);
  }
  const lines = (given: Arguments): string[] =>
    Object.entries(given).flatMap(([key, value]) => (value === undefined ? [] : `${key} = ${expression(key, value)}`));

  const declared = all.map(({ type, name, arguments: given, blocks = {}, ignored = [] }) => {
    const lifecycle = [
      ...(IRREPLACEABLE.has(type) ? ['prevent_destroy = true'] : []),
      ...(ignored.length > 0 ? [`ignore_changes = [${ignored.join(', ')}]`] : []),
    ];
    return block(`resource "${type}" "${name}" `, [
      ...lines(given),
      ...Object.entries(blocks).flatMap(([kind, some]) => some.map((one) => block(`${kind} `, lines(one)))),
      ...(lifecycle.length > 0 ? [block('lifecycle ', lifecycle)] : []),
    ]);
  });
  const imports = all.map(({ type, name, id }) => block('import ', [`to = ${type}.${name}`, `id = ${quoted(id)}`]));
  const provider = [
    block('terraform ', [block('required_providers ', ['aws = { source = "hashicorp/aws", version = "~> 6.46" }'])]),
    block('provider "aws" ', lines({ region })),
  ];
  const text = (blocks: readonly string[]): string => `${blocks.join('\n\n')}\n`;
  return { 'provider.tf': text(provider), 'imports.tf': text(imports), 'main.tf': text(declared) };
}
