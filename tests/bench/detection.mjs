// Measures recall and false positives of `forge redact --detect` and of Kingfisher on one generated set.
// Usage: FORGE=target/release/forge KINGFISHER=kingfisher [SEED=7] node tests/bench/detection.mjs
// Every secret is made up from SEED. Kingfisher (PyPI: kingfisher-bin) runs without validation or update check.
import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'

const SEED = process.env.SEED ?? '7'
const DIGITS = '0123456789'
const UPPER = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ'
let counter = 0
const createBytes = (length) => createHash('shake256', { outputLength: length }).update(`${SEED}/${counter++}`).digest()
const createText = (alphabet, length) => Array.from(createBytes(length), (byte) => alphabet[byte % alphabet.length]).join('')
const createHex = (length) => createText(`${DIGITS}abcdef`, length)
const createToken = (length) => createText(DIGITS + UPPER + UPPER.toLowerCase(), length)
const createUuid = () => [8, 4, 4, 4, 12].map(createHex).join('-')
const encodeBase64 = (text, encoding = 'base64') => Buffer.from(text).toString(encoding)
const createPem = (label, length) => [`-----BEGIN ${label}-----`, ...createBytes(length).toString('base64').match(/.{1,64}/g), `-----END ${label}-----`].join('\n')

const SECRETS = {
  DeepSeek: `DEEPSEEK_API_KEY=sk-${createHex(32)}`,
  OpenAI: `OPENAI_API_KEY=sk-proj-${createToken(74)}T3BlbkFJ${createToken(74)}`,
  Anthropic: `ANTHROPIC_API_KEY=sk-ant-api03-${createToken(93)}AA`,
  Google: `GEMINI_API_KEY=AIzaSy${createToken(33)}`,
  Zhipu: `ZHIPUAI_API_KEY=${createHex(32)}.${createToken(16)}`,
  MiniMax: `MINIMAX_API_KEY=sk-api-${createToken(119)}`,
  Kimi: `KIMI_API_KEY=sk-kimi-${createToken(64)}`,
  Baidu: `QIANFAN_API_KEY=bce-v3/ALTAK-${createToken(21)}/${createHex(40)}`,
  Volcengine: `ARK_API_KEY=ark-${createUuid()}-${createHex(5)}`,
  Alibaba: `ALIBABA_CLOUD_ACCESS_KEY_ID=LTAI5t${createToken(18)}\nALIBABA_CLOUD_ACCESS_KEY_SECRET=${createToken(30)}`,
  Tencent: `TENCENTCLOUD_SECRET_KEY=${createToken(32)}`,
  Lark: `FEISHU_APP_ID=cli_${createHex(16)}\nFEISHU_APP_SECRET=${createToken(32)}`,
  Tavily: `TAVILY_API_KEY=tvly-dev-${createToken(32)}`,
  AWS: `aws_access_key_id = AKIA${createText(`${UPPER}234567`, 16)}\naws_secret_access_key = ${createToken(40)}`,
  GitLab: `GITLAB_TOKEN=glpat-${createToken(20)}`,
  'Docker Hub': `docker login -u builder -p dckr_pat_${createToken(27)}`,
  'Hugging Face': `HF_TOKEN=hf_${createText(UPPER + UPPER.toLowerCase(), 34)}`,
  Slack: `SLACK_BOT_TOKEN=xoxb-${createText(DIGITS, 12)}-${createText(DIGITS, 13)}-${createToken(24)}`,
  Telegram: `TELEGRAM_BOT_TOKEN=${createText(DIGITS, 10)}:AA${createToken(33)}`,
  SendGrid: `SENDGRID_API_KEY=SG.${createToken(22)}.${createToken(43)}`,
  Stripe: `STRIPE_SECRET_KEY=sk_live_${createToken(99)}`,
  JWT: `Authorization: Bearer ${[{ alg: 'HS256', typ: 'JWT' }, { sub: createHex(8), exp: 4e9 }].map((part) => encodeBase64(JSON.stringify(part), 'base64url')).join('.')}.${createToken(43)}`,
  'URL password': `DATABASE_URL=postgres://admin:${createToken(16)}@db.internal:5432/production`,
  'private key': createPem('RSA PRIVATE KEY', 1190),
  'private key in a diff': createPem('PRIVATE KEY', 1190).replace(/^/gm, '-'),
  'key in Base64': `token: ${encodeBase64(`DEEPSEEK_API_KEY=sk-${createHex(32)}`)}`,
  'key after an ANSI code': `deepseek: \x1b[32msk-${createHex(32)}\x1b[0m`,
  'key after a percent escape': `https://deepseek.test/?authorization=Bearer%20sk-${createHex(32)}`,
  'assigned secret': `SESSION_SECRET=${createHex(64)}`,
  'assigned password': `DB_PASSWORD="${createToken(9)}#${createToken(9)}!"`,
}

const NON_SECRETS = {
  commit: `commit ${createHex(40)}`,
  checksum: `${createHex(64)}  release.tar.gz`,
  integrity: `"integrity": "sha512-${createBytes(64).toString('base64')}"`,
  UUID: `request_id=${createUuid()}`,
  'cache key': `CACHE_KEY=${createHex(32)}`,
  'page token': `"nextPageToken": "${createToken(40)}"`,
  'public key': createPem('PUBLIC KEY', 294),
  certificate: createPem('CERTIFICATE', 900),
  image: `data:image/png;base64,${createBytes(30000).toString('base64')}`,
  'hashed file name': `dist/${createHex(32)}.chunk.js`,
  placeholder: `OPENAI_API_KEY=sk-proj-${'x'.repeat(48)}`,
  instruction: 'API_TOKEN=your-api-token-goes-here',
  'sample key': `aws_access_key_id = AKIA${'IOSFODNN7'}EXAMPLE`,
  'sample URL': 'postgres://user:password@localhost:5432/app',
  'URL template': 'mysql://root:${DB_PASSWORD}@db:3306/app',
  variable: 'const apiKey = process.env.DEEPSEEK_API_KEY',
  call: 'access_token = generateAccessTokenForUser(user)',
  'storage key': 'const STORAGE_KEY = "app.settings.sidebarCollapsed"',
  'CSS class': '<div class="sk-fading-circle-container-wrapper-element">',
  'marker in code': `if (pem.startsWith("-----BEGIN ${'PRIVATE'} KEY-----")) parse(pem)`,
}

function runTool(program, args) {
  const { stdout, stderr, error } = spawnSync(program, args, { encoding: 'utf8', maxBuffer: 1 << 28, env: { ...process.env, TMPDIR: directory.path } })
  if (error || stdout === '') throw new Error(`${program} printed no report: ${error ?? stderr}`)
  return stdout
}

// forge reads each sample as a prompt in a session log. Kingfisher reads it as a plain file, its usual input.
const directory = fs.mkdtempDisposableSync(path.join(os.tmpdir(), 'forge-detection-'))
process.on('exit', () => directory.remove())
const [home, textDirectory] = ['home', 'text'].map((name) => path.join(directory.path, name))
const samples = Object.entries({ ...SECRETS, ...NON_SECRETS }).map(([name, text], index) => ({ name, text, id: `sample-${index}-end` }))
fs.mkdirSync(textDirectory)
for (const { text, id } of samples) {
  const message = { id: 'prompt', role: 'user', source: { kind: 'user' }, content: [{ type: 'text', text }] }
  const rows = [{ type: 'session', version: 4, id, createdAt: 1, cwd: '/srv', isSeeded: false }, { type: 'user/message', seq: 0, time: 1, data: message, surfaceOp: 'append' }]
  const sessionDirectory = path.join(home, 'sessions', '--srv--', id)
  fs.mkdirSync(sessionDirectory, { recursive: true })
  fs.writeFileSync(path.join(sessionDirectory, 'session.v4.jsonl'), rows.map((row) => `${JSON.stringify(row)}\n`).join(''))
  fs.writeFileSync(path.join(textDirectory, `${id}.txt`), `${text}\n`)
}

const { found, uncertain } = JSON.parse(runTool(process.env.FORGE ?? 'forge', ['redact', '--detect', '--json', '--home', home]))
const listPaths = (files) => files.filter(({ sightings }) => sightings.length > 0).map((file) => file.path).join()
const reports = {
  'forge, certain': listPaths(found),
  'forge, with uncertain': listPaths([...found, ...uncertain]),
  Kingfisher: runTool(process.env.KINGFISHER ?? 'kingfisher', ['scan', textDirectory, '--no-validate', '--no-update-check', '--no-dedup', '--format', 'json']),
}
for (const [tool, report] of Object.entries(reports)) {
  const reportedNames = samples.filter(({ id }) => report.includes(id)).map(({ name }) => name)
  const missed = Object.keys(SECRETS).filter((name) => !reportedNames.includes(name))
  const falsePositives = reportedNames.filter((name) => name in NON_SECRETS)
  const [secretCount, nonSecretCount] = [SECRETS, NON_SECRETS].map((set) => Object.keys(set).length)
  console.log(`${tool}: ${secretCount - missed.length} of ${secretCount} secrets, ${falsePositives.length} of ${nonSecretCount} non-secrets`)
  console.log(`  missed: ${missed.join(', ') || 'none'}\n  false positives: ${falsePositives.join(', ') || 'none'}`)
}
