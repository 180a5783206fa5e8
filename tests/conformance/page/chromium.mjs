// Drives the Chromium on PATH through the DevTools protocol, over a pipe.
import { spawn } from 'node:child_process'
import { EventEmitter, once } from 'node:events'
import { pathToFileURL } from 'node:url'
import { createTempDirectory } from '../lib.mjs'

const FLAGS = [
  '--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking',
  '--disable-component-update', '--disable-sync', '--hide-scrollbars', '--remote-debugging-pipe',
  // Chromium does not start as root with its sandbox.
  ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
]

/** Starts Chromium with one tab. `requestedUrls` and `consoleErrors` are those of the last page that was opened. */
export async function launchChromium() {
  const child = spawn('chromium', [...FLAGS, `--user-data-dir=${createTempDirectory()}`], { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] })
  await once(child, 'spawn')
  const messages = new EventEmitter()
  let partialMessage = ''
  child.stdio[4].setEncoding('utf8').on('data', (text) => {
    const texts = (partialMessage + text).split('\0')
    partialMessage = texts.pop()
    for (const message of texts.map((json) => JSON.parse(json))) messages.emit(message.method ?? `reply ${message.id}`, message)
  })

  let lastId = 0
  let sessionId
  async function sendCommand(method, params = {}) {
    child.stdio[3].write(`${JSON.stringify({ id: ++lastId, sessionId, method, params })}\0`)
    const [{ result, error }] = await once(messages, `reply ${lastId}`)
    if (error) throw new Error(`${method} failed: ${error.message}`)
    return result
  }
  const { targetId } = await sendCommand('Target.createTarget', { url: 'about:blank' })
  sessionId = (await sendCommand('Target.attachToTarget', { targetId, flatten: true })).sessionId
  for (const domain of ['Page', 'Network', 'Log']) await sendCommand(`${domain}.enable`)

  const browser = {
    requestedUrls: [],
    consoleErrors: [],

    async openPage(file, { width = 1280, height = 800, colorScheme = 'light', bypassesPolicy = false } = {}) {
      await sendCommand('Emulation.setDeviceMetricsOverride', { width, height, deviceScaleFactor: 1, mobile: width < 600 })
      await sendCommand('Emulation.setEmulatedMedia', { features: [{ name: 'prefers-color-scheme', value: colorScheme }] })
      await sendCommand('Page.setBypassCSP', { enabled: bypassesPolicy })
      browser.requestedUrls = []
      browser.consoleErrors = []
      await Promise.all([once(messages, 'Page.loadEventFired'), sendCommand('Page.navigate', { url: pathToFileURL(file).href })])
      await browser.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))))
    },

    /** Runs `action` with `args` in the page, and returns its result. */
    async evaluate(action, ...args) {
      const expression = `(${action})(...${JSON.stringify(args)})`
      const { result, exceptionDetails } = await sendCommand('Runtime.evaluate', { expression, awaitPromise: true, returnByValue: true })
      if (exceptionDetails) throw new Error(exceptionDetails.exception.description)
      return result.value
    },

    captureScreenshot: async () => Buffer.from((await sendCommand('Page.captureScreenshot')).data, 'base64'),

    async close() {
      sessionId = undefined
      await Promise.all([once(child, 'exit'), sendCommand('Browser.close')])
    },
  }
  messages.on('Network.requestWillBeSent', ({ params }) => browser.requestedUrls.push(params.request.url))
  messages.on('Log.entryAdded', ({ params }) => browser.consoleErrors.push(params.entry.text))
  return browser
}
