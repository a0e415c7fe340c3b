export const handler = async () => ({ statusCode: 501, body: '{}' }); // credentials: not wired yet
