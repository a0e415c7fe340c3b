/**
 * Where a container host hands out its instance's id, zone and keys. An abstract socket belongs to a network namespace,
 * so only containers on the host network reach it, as with a metadata service whose hop limit is 1.
 */
export const INSTANCE_SOCKET = 'drover-sandbox-instance';
