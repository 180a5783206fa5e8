// Builds npm tarballs.
//
//   node .packaging/npm/pack.mjs OUTPUT_DIRECTORY                      the package dsh-forge
//   node .packaging/npm/pack.mjs OUTPUT_DIRECTORY TARGET EXECUTABLE    the binary package of a Rust target
import { execFileSync, execSync } from 'node:child_process'
import { chmodSync, copyFileSync, mkdirSync, mkdtempDisposableSync, renameSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'

// The Linux executables are linked statically, so that they run with any C library.
const PLATFORMS_BY_TARGET = {
  'x86_64-unknown-linux-gnu': { os: 'linux', cpu: 'x64' },
  'aarch64-unknown-linux-gnu': { os: 'linux', cpu: 'arm64' },
  'x86_64-apple-darwin': { os: 'darwin', cpu: 'x64' },
  'aarch64-apple-darwin': { os: 'darwin', cpu: 'arm64' },
  'x86_64-pc-windows-msvc': { os: 'win32', cpu: 'x64' },
  'aarch64-pc-windows-msvc': { os: 'win32', cpu: 'arm64' },
}

const projectDirectory = join(import.meta.dirname, '..', '..')
const metadata = execFileSync('cargo', ['metadata', '--no-deps', '--format-version=1'], { cwd: projectDirectory })
const { name, version, description, license, keywords } = JSON.parse(metadata).packages[0]
const formatPackageName = ({ os, cpu }) => `${name}-${os}-${cpu}`

/** Packs `files` with a manifest that has `members`, and prints the path of the tarball. */
function packFiles(outputDirectory, members, files) {
  mkdirSync(outputDirectory, { recursive: true })
  using staging = mkdtempDisposableSync(join(outputDirectory, 'staging-'))
  const manifest = { name, version, description, license, ...members }
  // GitHub Actions sets this. The provenance of a published package must name its repository.
  if (process.env.GITHUB_REPOSITORY) manifest.repository = `github:${process.env.GITHUB_REPOSITORY}`
  writeFileSync(join(staging.path, 'package.json'), JSON.stringify(manifest, null, 2))
  for (const file of [...files, join(projectDirectory, 'LICENSE')]) {
    copyFileSync(file, join(staging.path, basename(file)))
  }
  chmodSync(join(staging.path, basename(files[0])), 0o755)
  const tarballName = execSync('npm pack --silent', { cwd: staging.path, encoding: 'utf8' }).trim()
  renameSync(join(staging.path, tarballName), join(outputDirectory, tarballName))
  console.log(join(outputDirectory, tarballName))
}

const [outputDirectory, target, executable] = process.argv.slice(2)
if (target === undefined) {
  const dependencies = Object.values(PLATFORMS_BY_TARGET).map((platform) => [formatPackageName(platform), version])
  const members = {
    keywords,
    bin: { [name]: 'launcher.mjs' },
    engines: { node: '>=26' },
    optionalDependencies: Object.fromEntries(dependencies),
  }
  packFiles(outputDirectory, members, [join(import.meta.dirname, 'launcher.mjs'), join(projectDirectory, 'README.md')])
} else {
  const platform = PLATFORMS_BY_TARGET[target]
  if (platform === undefined) throw new Error(`TARGET must be one of ${Object.keys(PLATFORMS_BY_TARGET).join(', ')}`)
  packFiles(outputDirectory, { name: formatPackageName(platform), os: [platform.os], cpu: [platform.cpu] }, [executable])
}
