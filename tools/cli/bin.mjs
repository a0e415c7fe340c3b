// Plain JavaScript, so that the compile cache is on before any TypeScript is read.
import { enableCompileCache } from 'node:module';
import { join } from 'node:path';

enableCompileCache(join(import.meta.dirname, '..', '..', 'node_modules', '.cache', 'drover-cli'));
await import('./src/main.ts');
