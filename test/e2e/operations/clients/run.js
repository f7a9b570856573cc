// Runs BullMQ, ioredis and node-redis at their default options, configured from a connection Secret alone.
// It reads the Secret's data as one line of JSON, prints "ready", and prints a report once its input ends.
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { Queue, Worker } from 'bullmq'
import { Cluster, Redis } from 'ioredis'
import { createClient, createCluster, ErrorReply } from 'redis'

const input = createInterface({ input: process.stdin })[Symbol.asyncIterator]()
const secret = JSON.parse((await input.next()).value)
const { host, username, password, uri } = secret
const port = Number(secret.port)
const clustered = secret.mode === 'cluster'
// A cluster redirects to addresses, and its certificate has the name in the Secret.
const tls = secret['ca.crt'] && { ca: secret['ca.crt'], servername: host }

const reports = {}
let running = true

function reportOf(name) {
  return (reports[name] ??= { calls: 0, errorReplies: [], failedCalls: [], longestGap: 0, lostJobs: 0, repeated: 0 })
}

const isReply = (error) => error instanceof ErrorReply || error.name === 'ReplyError'
const describe = (error) => `${new Date().toISOString()} ${error.constructor.name}: ${error.message}`

// A lost connection is announced as an event too, and is no failure unless a call fails.
function watch(name, client) {
  return client.on('error', (error) => (isReply(error) ? reportOf(name).errorReplies.push(describe(error)) : console.error(name, describe(error))))
}

// No library here has a timeout by default, and a call that never ends must show in the report.
function inTime(call) {
  let timer
  const late = new Promise((_, reject) => (timer = setTimeout(() => reject(new Error('no answer in 15 s')), 15_000)))
  return Promise.race([call, late]).finally(() => clearTimeout(timer))
}

async function repeat(name, call) {
  const report = reportOf(name)
  for (let last = Date.now(); running; await sleep(20)) {
    try {
      await inTime(call(report.calls))
      report.calls++
      report.longestGap = Math.max(report.longestGap, (Date.now() - last) / 1000)
      last = Date.now()
    } catch (error) {
      report[isReply(error) ? 'errorReplies' : 'failedCalls'].push(describe(error))
    }
  }
}

const newIoredis = () => (clustered ? new Cluster([{ host, port }], { redisOptions: { username, password, tls } }) : new Redis(uri, { tls }))

function newNodeRedis() {
  const socket = tls && { tls: true, ...tls }
  return clustered ? createCluster({ rootNodes: [{ url: uri }], defaults: { username, password, socket } }) : createClient({ url: uri, socket })
}

const ioredis = watch('ioredis', newIoredis())
const nodeRedis = watch('node-redis', newNodeRedis())
await nodeRedis.connect()

const subscriber = watch('ioredis', newIoredis())
await subscriber.subscribe('news')
const heard = new Promise((resolve) => subscriber.once('message', resolve))
await nodeRedis.publish('news', 'hello')
await heard

// The braces keep a queue's keys in one slot.
const queueName = `{jobs-${process.pid}}`
const connection = clustered ? watch('BullMQ', newIoredis()) : { host, port, username, password, tls }
const added = new Set()
const runs = new Map()
const queue = watch('BullMQ', new Queue(queueName, { connection }))
watch('BullMQ', new Worker(queueName, async (job) => void runs.set(job.id, (runs.get(job.id) ?? 0) + 1), { connection }))
await queue.waitUntilReady()

const loops = [
  repeat('ioredis', (n) => (n % 2 ? ioredis.incr(`io:${n % 256}`) : ioredis.eval('return redis.call("INCR", KEYS[1])', 1, `io:${n % 256}`))),
  repeat('node-redis', (n) => (n % 2 ? nodeRedis.incr(`node:${n % 256}`) : nodeRedis.set(`lock:${n % 256}`, 'x', { condition: 'NX', expiration: { type: 'PX', value: 500 } }))),
  repeat('BullMQ', async (n) => added.add((await queue.add('job', { n })).id)),
]
console.log('ready')
await input.next()
running = false
await Promise.all(loops)

// A job whose worker was cut off comes back when BullMQ finds it stalled, which takes up to a minute.
const waiting = () => [...added].filter((id) => !runs.has(id)).length
for (const deadline = Date.now() + 90_000; waiting() > 0 && Date.now() < deadline; ) await sleep(50)
Object.assign(reports.BullMQ, { lostJobs: waiting(), repeated: [...runs.values()].filter((count) => count > 1).length })
process.stdout.write(JSON.stringify(reports) + '\n', () => process.exit(0))
