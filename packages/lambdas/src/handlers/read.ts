export const handler = async () => ({ statusCode: 501, body: '{}' }); // read: not wired yet
