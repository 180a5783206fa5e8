// An exported page in Chromium: text from a log stays text, nothing is requested, and the layout fits each screen.
// With SCREENSHOTS=DIR, a picture of each layout is saved there.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import http from 'node:http'
import path from 'node:path'
import { after, test } from 'node:test'
import { createTempDirectory, runForge, writeFile } from './lib.mjs'
import { launchChromium } from './page/chromium.mjs'
import { writeHostileSession, writeOrdinarySession } from './page/sessions.mjs'

const ALLOWED_ATTRIBUTES = ['alt', 'aria-label', 'class', 'download', 'href', 'id', 'open', 'src', 'title']
const FORBIDDEN_ELEMENTS = 'script, style, link, meta, base, iframe, object, embed, svg, form, video'
const LAYOUTS = {
  'desktop-light': { width: 1100, height: 860, colorScheme: 'light' },
  'desktop-dark': { width: 1100, height: 860, colorScheme: 'dark' },
  'phone-light': { width: 360, height: 760, colorScheme: 'light' },
  'phone-dark': { width: 360, height: 760, colorScheme: 'dark' },
}

const browser = await launchChromium()
let connectionCount = 0
const server = http.createServer((request, response) => response.end()).on('connection', () => connectionCount++).listen(0, '127.0.0.1')
await once(server, 'listening')
const serverUrl = `http://127.0.0.1:${server.address().port}/`
after(() => Promise.all([browser.close(), server.close()]))

function exportPage(writeSession, env = {}) {
  const home = createTempDirectory()
  const page = path.join(createTempDirectory(), 'page.html')
  runForge(home, ['export', writeSession(home), '-o', page], { env: { TZ: 'UTC', FORGE_LANG: 'en', ...env } })
  return page
}

const expandSections = () => browser.evaluate(() => document.querySelectorAll('details').forEach((details) => (details.open = true)))

const script = '<script>globalThis.wasInjected = true</script>'
const hostilePage = exportPage((home) => writeHostileSession(home, [
  `"'></title></style></pre></summary></details>${script}<img src="${serverUrl}" onerror="globalThis.wasInjected = true">`,
  `<link rel="stylesheet" href="${serverUrl}"><meta http-equiv="refresh" content="0;${serverUrl}"><iframe src="${serverUrl}"></iframe>`,
  `![image](${serverUrl}) ![reference][image] [link](javascript:alert(1)) [link](<java\tscript:alert(1)>) <javascript:alert(1)>`,
  `[link](data:text/html,x) [link](${serverUrl}"onclick="alert(1) '" onclick="alert(1)')`,
  `[image]: ${serverUrl}`,
  '```"onclick="alert(1)\ncode',
].join('\n\n')))
const ordinaryPage = exportPage(writeOrdinarySession)

test('text from a log stays text and causes no request, even without the content security policy', async () => {
  await browser.openPage(hostilePage, { bypassesPolicy: true })
  await expandSections()
  const page = await browser.evaluate((forbiddenElements) => ({
    title: document.title,
    text: document.body.textContent,
    wasInjected: globalThis.wasInjected,
    forbiddenCount: document.body.querySelectorAll(forbiddenElements).length,
    attributes: [...document.body.querySelectorAll('*')].flatMap((element) => element.getAttributeNames()),
    links: [...document.links].map((link) => link.getAttribute('href')),
    imageWidths: [...document.images].map((image) => image.naturalWidth),
    subagentCount: document.querySelectorAll('main > .turn > .reply > .call + .subagent').length,
  }), FORBIDDEN_ELEMENTS)
  assert.ok(page.title.includes(script) && page.text.split(script).length > 15)
  assert.equal(page.wasInjected, undefined)
  assert.equal(page.forbiddenCount, 0)
  assert.deepEqual(page.attributes.filter((name) => !ALLOWED_ATTRIBUTES.includes(name)), [])
  for (const link of page.links) assert.match(link, /^(#|http:\/\/|data:application\/octet-stream;)/)
  assert.deepEqual(page.imageWidths, [32])
  assert.equal(page.subagentCount, 1)
  assert.deepEqual(browser.requestedUrls.filter((url) => !/^(file|data):/.test(url)), [])
  assert.equal(connectionCount, 0)
})

test('the content security policy allows all of the page, and no script or request', async () => {
  await browser.openPage(ordinaryPage)
  assert.deepEqual(browser.consoleErrors, [])
  assert.equal(await browser.evaluate(() => getComputedStyle(document.querySelector('td:last-child')).textAlign), 'right')
  const wasInjected = await browser.evaluate(async (url) => {
    document.body.append(Object.assign(document.createElement('script'), { textContent: 'globalThis.wasInjected = true' }))
    await Object.assign(new Image(), { src: url }).decode().catch(() => {})
    return globalThis.wasInjected
  }, serverUrl)
  assert.equal(wasInjected, undefined)
  assert.equal(connectionCount, 0)
})

for (const [name, layout] of Object.entries(LAYOUTS)) {
  test(`${name}: sections are folded, the list leads to each turn, and nothing is wider than the screen`, async () => {
    await browser.openPage(ordinaryPage, layout)
    if (process.env.SCREENSHOTS) writeFile(path.join(process.env.SCREENSHOTS, `${name}.png`), await browser.captureScreenshot())
    const page = await browser.evaluate(() => ({
      redLevel: Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]),
      openCount: document.querySelectorAll('details[open]').length,
      linkedTurns: [...document.querySelectorAll('nav a')].map((link) => document.querySelector(`${link.hash} .label`).textContent),
    }))
    assert.equal(page.redLevel < 128, layout.colorScheme === 'dark')
    assert.equal(page.openCount, 0)
    assert.deepEqual(page.linkedTurns, ['Turn 1', 'Turn 2', 'Turn 3', 'Turn 4'])
    await expandSections()
    const rightEdges = await browser.evaluate(() =>
      [...document.querySelectorAll('main :is(h1, dd, p, pre, table, summary, .mark), nav')].map((element) => element.getBoundingClientRect().right))
    assert.ok(Math.max(...rightEdges) <= layout.width)
  })
}
