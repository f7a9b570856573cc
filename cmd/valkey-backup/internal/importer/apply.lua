#!lua flags=allow-cross-slot-keys
-- Applies commands, and stores the position that they lead to, as one write.
-- KEYS[1] is the record. ARGV has its field, the position that must be there, the next one,
-- the one that stands if a command fails, and then each command after the count of its words.
local record, field = KEYS[1], ARGV[1]
if server.call('HGET', record, field) ~= ARGV[2] then
  return server.error_reply('POSITION the target has another position than expected')
end
local fields = server.call('HGETALL', record)
local at, number = 5, 0
if ARGV[at] then
  server.call('HSET', record, field, ARGV[4])
end
while ARGV[at] do
  local last = at + tonumber(ARGV[at])
  local reply = server.pcall(unpack(ARGV, at + 1, last))
  if type(reply) == 'table' and reply.err then
    return { number, reply.err }
  end
  at, number = last + 1, number + 1
end
server.call('SELECT', 0)
-- A flush has taken it.
if server.call('EXISTS', record) == 0 then
  server.call('HSET', record, unpack(fields))
end
server.call('HSET', record, field, ARGV[3])
return {}
