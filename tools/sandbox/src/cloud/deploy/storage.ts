import { DynamoDB, type CreateTableInput, type TimeToLiveSpecification } from '@aws-sdk/client-dynamodb';
import { KMS } from '@aws-sdk/client-kms';
import { S3, type ServerSideEncryptionByDefault, type VersioningConfiguration } from '@aws-sdk/client-s3';
import { SSM, type DocumentType, type ParameterType } from '@aws-sdk/client-ssm';
import { arnOf } from '../../gateway/account.ts';
import type { ClientConfig } from '../client-config.ts';
import type { ResourceType, ResourceTypes } from './deployer.ts';

type Table = Partial<CreateTableInput> & { TimeToLiveSpecification?: TimeToLiveSpecification };

interface Bucket {
  BucketName?: string;
  VersioningConfiguration?: VersioningConfiguration;
  BucketEncryption?: {
    ServerSideEncryptionConfiguration: {
      BucketKeyEnabled?: boolean;
      ServerSideEncryptionByDefault?: ServerSideEncryptionByDefault;
    }[];
  };
}

interface Document {
  Name?: string;
  Content: object;
  DocumentType?: DocumentType;
  TargetType?: string;
}

/** The resources that hold data, made through the gateway. */
export function storageTypes(config: ClientConfig): ResourceTypes {
  const [dynamodb, kms, s3, ssm] = [new DynamoDB(config), new KMS(config), new S3(config), new SSM(config)];

  const table: ResourceType<Table> = async (properties, name) => {
    const { TableName = name, AttributeDefinitions, KeySchema, BillingMode, GlobalSecondaryIndexes } = properties;
    await dynamodb.createTable({ TableName, AttributeDefinitions, KeySchema, BillingMode, GlobalSecondaryIndexes });
    const { TimeToLiveSpecification } = properties;
    if (TimeToLiveSpecification) await dynamodb.updateTimeToLive({ TableName, TimeToLiveSpecification });
    const Arn = arnOf('dynamodb', `table/${TableName}`);
    return { ref: TableName, attributes: { Arn, StreamArn: `${Arn}/stream/1` } };
  };

  const key: ResourceType<{ Description?: string; KeyPolicy: object }> = async ({ Description, KeyPolicy }) => {
    const { KeyMetadata } = await kms.createKey({ Description, Policy: JSON.stringify(KeyPolicy) });
    const { KeyId = '', Arn = '' } = KeyMetadata ?? {};
    return { ref: KeyId, attributes: { Arn, KeyId } };
  };

  const bucket: ResourceType<Bucket> = async ({ BucketName, BucketEncryption, VersioningConfiguration }, name) => {
    const Bucket = BucketName ?? name.toLowerCase();
    await s3.createBucket({ Bucket });
    if (VersioningConfiguration) await s3.putBucketVersioning({ Bucket, VersioningConfiguration });
    const Rules = BucketEncryption?.ServerSideEncryptionConfiguration.map((rule) => ({
      BucketKeyEnabled: rule.BucketKeyEnabled,
      ApplyServerSideEncryptionByDefault: rule.ServerSideEncryptionByDefault,
    }));
    if (Rules) await s3.putBucketEncryption({ Bucket, ServerSideEncryptionConfiguration: { Rules } });
    return { ref: Bucket, attributes: { Arn: `arn:aws:s3:::${Bucket}` } };
  };

  const parameter: ResourceType<{ Name?: string; Type: ParameterType; Value: string }> = async (properties, name) => {
    const { Name = name, Type, Value } = properties;
    await ssm.putParameter({ Name, Type, Value });
    return { ref: Name };
  };

  const document: ResourceType<Document> = async (properties, name) => {
    const { Name = name, DocumentType, TargetType } = properties;
    const create = ({ Content }: Document) =>
      ssm.createDocument({ Name, DocumentType, TargetType, Content: JSON.stringify(Content), DocumentFormat: 'JSON' });
    await create(properties);
    const apply = (changed: Document) => ssm.deleteDocument({ Name }).then(() => create(changed));
    return { ref: Name, update: { properties: ['Content'], apply } };
  };

  return {
    'AWS::DynamoDB::Table': table,
    'AWS::KMS::Key': key,
    'AWS::S3::Bucket': bucket,
    // Not enforced: the policy refuses plain HTTP, which is all that the gateway speaks.
    'AWS::S3::BucketPolicy': (_, name) => ({ ref: name }),
    'AWS::SSM::Parameter': parameter,
    'AWS::SSM::Document': document,
  };
}
