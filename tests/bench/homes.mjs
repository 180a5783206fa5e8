// Builds homes as DSH leaves them: logs with their older generations, cache records, a workspace registry and backups.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { createTempDirectory, writeFile } from '../conformance/lib.mjs'
import { splitHeader } from './inputs.mjs'
import { runForge } from './measure.mjs'

const SESSIONS_PER_BACKUP = 10

export function writeCacheRecord(home, { id, version, createdAt, cwd }) {
  const identity = { formatVersion: version, createdAt, cwd, isSeeded: false, inheritedEventCount: 0 }
  writeFile(path.join(home, 'storages/session_projcache/sessions', `${id}.json`), JSON.stringify({ version: 7, record: { identity, rows: { title: { ver: 1, seq: 0, val: null } } } }))
}

/** Writes a registry with one workspace for each `cwd` of `headers`. */
export function writeRegistry(home, headers) {
  const time = '2026-08-29T10:40:00.000Z'
  const createEntry = ([cwd, members], index) => [
    `00000000-0000-4000-a000-${String(index).padStart(12, '0')}`,
    { path: cwd, title: path.basename(cwd), sessionIds: members.map(({ id }) => id), createdAt: time, updatedAt: time },
  ]
  const workspaces = Object.fromEntries([...Map.groupBy(headers, ({ cwd }) => cwd)].map(createEntry))
  const global = { initialized: true, workspaceIds: Object.keys(workspaces), archivedSessionIds: [], pinnedSessionIds: [] }
  writeFile(path.join(home, 'storages/workspace.json'), JSON.stringify({ unit: { name: 'workspace', version: 2 }, global, tables: { workspaces } }))
}

/** Copies `log` to its backup number `index`. */
export const writeBackup = (log, index = 0) => fs.copyFileSync(log, `${log}.bak-forge-${new Date(Date.UTC(2026, 8, 1, 0, index)).toISOString().replace(/[:.]/g, '-')}`)

/** Replaces `target` with a copy of `source`. forge replaces logs and never writes into one, so hard links suffice. */
export function linkTree(source, target) {
  fs.rmSync(target, { recursive: true, force: true })
  execFileSync('cp', ['-al', source, target])
}

/** A home with copies of the session directories of `logs`, in a new subdirectory of `parent`. All its file times are new. */
export class HomeTemplate {
  #reports = new Map()

  constructor(logs, parent = createTempDirectory()) {
    this.directory = fs.mkdtempSync(path.join(parent, 'forge-bench-'))
    process.on('exit', () => fs.rmSync(this.directory, { recursive: true, force: true }))
    this.home = path.join(this.directory, 'template')
    this.logs = logs.map((log) => path.join(this.home, 'sessions', ...log.split(path.sep).slice(-3)))
    this.headers = logs.map((log) => splitHeader(log)[0])
    for (const [index, log] of this.logs.entries()) {
      fs.cpSync(path.dirname(logs[index]), path.dirname(log), { recursive: true })
      writeCacheRecord(this.home, this.headers[index])
      if (index % SESSIONS_PER_BACKUP === 0) writeBackup(log)
    }
    writeRegistry(this.home, this.headers)
  }

  /** The stdout of a read-only `command` on the first log. It is computed once. */
  #readReport(command, ...args) {
    return this.#reports.getOrInsertComputed([command, ...args].join(' '), () => runForge(this.home, command, this.logs[0], ...args))
  }

  /** Replaces the previous copy, and returns the argument of the functions in commands.mjs. */
  createCopy() {
    const home = path.join(this.directory, 'home')
    linkTree(this.home, home)
    return {
      home,
      log: path.join(home, path.relative(this.home, this.logs[0])),
      format: this.headers[0].version,
      directory: this.directory,
      runForge: (...args) => runForge(home, ...args),
      readReport: (...args) => this.#readReport(...args),
    }
  }
}
