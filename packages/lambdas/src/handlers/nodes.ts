export const handler = async () => { throw new Error('nodes is not wired yet'); };
