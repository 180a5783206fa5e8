#!/usr/bin/env node
// Runs the forge executable of the package that npm installed for this platform.
import { spawn } from 'node:child_process'
import { createRequire } from 'node:module'

const packageName = `dsh-forge-${process.platform}-${process.arch}`
const fileName = process.platform === 'win32' ? 'forge.exe' : 'forge'
const ERROR_EXIT_STATUS = 5

function exitWithError(message) {
  console.error(`dsh-forge: ${message}`)
  process.exit(ERROR_EXIT_STATUS)
}

function resolveExecutable() {
  const require = createRequire(import.meta.url)
  if (!(packageName in require('./package.json').optionalDependencies)) {
    exitWithError(`there is no executable for ${process.platform} on ${process.arch}; build one with cargo`)
  }
  try {
    return require.resolve(`${packageName}/${fileName}`)
  } catch {
    exitWithError(`the package ${packageName} is missing; install dsh-forge again with --include=optional`)
  }
}

// forge prints commands with this name. After npx has exited, dsh-forge is not on the PATH.
const programName = process.env.npm_command === 'exec' ? 'npx dsh-forge' : 'dsh-forge'
const child = spawn(resolveExecutable(), process.argv.slice(2), {
  stdio: 'inherit',
  env: { FORGE_PROGRAM_NAME: programName, ...process.env },
})
// The terminal sends Ctrl+C to the child too, and on Windows forwarding it would terminate the child.
process.on('SIGINT', () => {})
process.on('SIGTERM', () => child.kill('SIGTERM'))
child.on('error', (error) => exitWithError(error.message))
child.on('exit', (status, signal) => {
  if (signal === null) process.exit(status)
  process.removeAllListeners(signal)
  process.kill(process.pid, signal)
})
