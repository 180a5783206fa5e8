// The tables of commands: one row for each command, and one column for each input or interface.
import { execSync } from 'node:child_process'
import fs from 'node:fs'
import { HOME_COMMANDS, INTERFACE_COMMANDS, SESSION_COMMANDS } from './commands.mjs'
import { HomeTemplate } from './homes.mjs'
import * as inputs from './inputs.mjs'
import { RUN_COUNT, catchFailure, formatNumber, measureCommand, printHeader, printRow, selectEntries, timeZstd } from './measure.mjs'

/** With one run of each command, zstd is timed again after this many rows. */
const ROWS_PER_BASELINE = 6
const SMALL_RUN_COUNT = 5 * RUN_COUNT

/** The small log is in memory, where syncing takes no time. */
const createSmallHome = () => new HomeTemplate(inputs.getSmallLogs(), fs.existsSync('/dev/shm') ? '/dev/shm' : undefined)

/** Returns a function that measures a command on the small log, and formats its milliseconds. */
function createSmallColumn() {
  const template = createSmallHome()
  return (prepare) => formatTime(measureCommand(template, (bench) => prepare({ ...bench, isSmall: true }), { runCount: SMALL_RUN_COUNT }))
}

/** Returns a function that measures a command on `logs`, and formats milliseconds / ratio to zstd / MB. */
function createColumn(logs) {
  const template = new HomeTemplate(logs)
  let zstdMs
  return (prepare, rowIndex = 0) => {
    if (RUN_COUNT === 1 && rowIndex % ROWS_PER_BASELINE === 0) zstdMs = Math.min(timeZstd(template.logs), timeZstd(template.logs))
    const result = measureCommand(template, prepare, { withZstd: RUN_COUNT > 1 })
    return result ? `${formatNumber(result.ms)} / ${(result.ms / (zstdMs ?? result.zstdMs)).toFixed(1)}x / ${Math.round(result.mb)}` : '–'
  }
}

const formatTime = (result) => (result ? formatNumber(result.ms) : '–')

function printCommands(title, commands, columns) {
  printHeader(title, 'Command', ...Object.keys(columns))
  for (const [rowIndex, [name, prepare]] of selectEntries(commands).entries()) {
    printRow(name, ...Object.entries(columns).map(([input, measureCell]) => catchFailure(`${name} (${input})`, () => measureCell(prepare, rowIndex))))
  }
}

export function printSessionCommands() {
  const largeInputs = Object.entries(inputs.LARGE_INPUTS).filter(([name]) => name.match(process.env.SHAPE ?? ''))
  printCommands('One session', SESSION_COMMANDS, { 'Small, ms': createSmallColumn(), ...Object.fromEntries(largeInputs.map(([name, getLogs]) => [name, createColumn(getLogs())])) })
}

export function printHomeCommands() {
  printCommands('A whole home', HOME_COMMANDS, { '500 small sessions': createColumn(inputs.getManyLogs(500)), '3 large sessions': createColumn(inputs.getSeveralLargeLogs()) })
}

export function printInterfaces() {
  const interfaces = { English: [], '`--json`': ['--json'], '`--lang zh-CN`': ['--lang', 'zh-CN'] }
  const [small, large] = [createSmallHome(), new HomeTemplate(inputs.LARGE_INPUTS['Format 4']())]
  const printInterfaceRow = (name, template, prepare, runCount) =>
    printRow(name, ...Object.values(interfaces).map((flags) => catchFailure(name, () => formatTime(measureCommand(template, prepare, { runCount, flags })))))
  printHeader('Interfaces', 'Command, ms', ...Object.keys(interfaces))
  printInterfaceRow('Startup: --version', small, () => ['--version'], SMALL_RUN_COUNT)
  printInterfaceRow('Startup: --help', small, () => ['--help'], SMALL_RUN_COUNT)
  for (const [name, prepare] of selectEntries(INTERFACE_COMMANDS)) printInterfaceRow(`Small: ${name}`, small, prepare, SMALL_RUN_COUNT)
  for (const [name, prepare] of selectEntries(INTERFACE_COMMANDS)) printInterfaceRow(`Format 4: ${name}`, large, prepare, RUN_COUNT)
}

export function printLogs() {
  printHeader('Logs', 'Log', 'On disk, MB', 'Text, MB', 'zstd, ms', "DSH's loader, ms")
  for (const [name, getLogs] of Object.entries({ Small: inputs.getSmallLogs, ...inputs.LARGE_INPUTS })) {
    const [log] = getLogs()
    const textBytes = Number(execSync('zstd -dcq "$LOG" | wc -c', { env: { ...process.env, LOG: log } }))
    printRow(name, ...[fs.statSync(log).size / 1e6, textBytes / 1e6, timeZstd([log]), inputs.runHostCheck('load', '--brief', '--time', log).ms].map(formatNumber))
  }
}

export function printLimits() {
  const printSizes = (unit, size, getLogs, commands, names) => {
    const columns = Object.fromEntries([size, 10 * size].map((count) => [`${formatNumber(count)} ${unit}`, createColumn(getLogs(count))]))
    printCommands(`Very large inputs: ${unit}`, Object.fromEntries(names.map((name) => [name, commands[name]])), columns)
  }
  printSizes('MB of text', inputs.scaleCount(185), inputs.getRepeatedLogs, SESSION_COMMANDS, ['diagnose', 'patch, first rewrite'])
  printSizes('patch events', 100 * inputs.scaleCount(1000), inputs.getPatchedLogs, SESSION_COMMANDS, ['diagnose', 'show', 'patch, append', 'bake'])
  printSizes('sessions', 1000, inputs.getManyLogs, HOME_COMMANDS, ['ls', 'diagnose'])
}
