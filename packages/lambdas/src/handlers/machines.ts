export const handler = async () => { throw new Error('machines is not wired yet'); };
