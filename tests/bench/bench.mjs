// Runs the groups that the arguments name.
import os from 'node:os'
import { printGrowth } from './growth.mjs'
import { SCALE, SEED } from './inputs.mjs'
import { RUN_COUNT } from './measure.mjs'
import { printHomeCommands, printInterfaces, printLimits, printLogs, printSessionCommands } from './tables.mjs'
import { printTargets } from './targets.mjs'

const GROUPS = {
  targets: printTargets,
  session: printSessionCommands,
  home: printHomeCommands,
  interfaces: printInterfaces,
  growth: printGrowth,
  logs: printLogs,
  limits: printLimits,
}

const names = process.argv.length > 2 ? process.argv.slice(2) : ['targets', 'session', 'home', 'interfaces', 'growth']
const unknownName = names.find((name) => !Object.hasOwn(GROUPS, name))
if (unknownName) throw new Error(`unknown group ${unknownName}; the groups are ${Object.keys(GROUPS).join(', ')}`)

console.log(`SEED=${SEED} SCALE=${SCALE} RUNS=${RUN_COUNT}, ${os.availableParallelism()} cores (${os.cpus()[0].model})`)
for (const name of names) {
  const startTime = performance.now()
  GROUPS[name]()
  console.error(`${name} took ${Math.round((performance.now() - startTime) / 1000)} s`)
}
