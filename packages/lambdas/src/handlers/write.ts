export const handler = async () => ({ statusCode: 501, body: '{}' }); // write: not wired yet
