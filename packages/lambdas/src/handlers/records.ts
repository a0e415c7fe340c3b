export const handler = async () => { throw new Error('records is not wired yet'); };
