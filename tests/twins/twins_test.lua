-- Holds the library against real PyTorch. Each recording in tests/fixtures/twins names a scenario,
-- which must ask for the same sizes in the same order, with the same bytes alive before each.
local t = require("tests.harness")

-- Scalars, and the counters of the sorting library in older releases, are left out.
local LEAST_OF_AN_OP, LEAST_OF_A_NETWORK = 1025, 2048

local function events_in(text)
  local events = {}
  for line in text:gmatch("[^\n]+") do
    events[#events + 1] = t.decode(line)
  end
  return events
end

local function requests_of(events, least)
  local requests, sizes, alive, after = {}, {}, 0, "the start"
  for _, event in ipairs(events) do
    if event.op == "mark" then
      after = event.name
    elseif event.op == "free" then
      alive = alive - (sizes[event.id] or 0)
    elseif event.op == "alloc" and event.size >= least then
      local text = ("%d bytes with %d alive"):format(event.size, alive)
      requests[#requests + 1] =
        { text = text, place = ("%s after '%s'"):format(event.label, after) }
      sizes[event.id], alive = event.size, alive + event.size
    end
  end
  return requests
end

local function simulate(header)
  local words = { "run", header.twin or header.scenario, table.unpack(header.train or {}) }
  for _, key in ipairs({ "torch", "gpu", "capacity", "outside" }) do
    table.move({ "--" .. key, header[key] }, 1, 2, #words + 1, words)
  end
  table.move({ "--trace", t.path("simulated.jsonl") }, 1, 2, #words + 1, words)
  return t.json(words), events_in(t.read(t.path("simulated.jsonl")))
end

local function check_twin(path)
  local recorded = events_in(t.shell("gzip -dc " .. t.quote(path)).out)
  local result, simulated = simulate(recorded[1])
  local least = recorded[1].twin and LEAST_OF_AN_OP or LEAST_OF_A_NETWORK
  local wanted, got = requests_of(recorded, least), requests_of(simulated, least)
  for i, request in ipairs(wanted) do
    t.equal(got[i] and got[i].text, request.text, request.place)
  end
  t.equal(#got, #wanted, "the number of requests")
  for _, peak in ipairs({ "peak_allocated", "peak_reserved" }) do
    t.near(result.ranks[1][peak], recorded[#recorded].seen[peak], 0.002, peak)
  end
end

t.test("the manual shows the example that is held against PyTorch", function()
  t.contains(t.read("docs/adding-a-network.md"), t.read("scenarios/examples/tagger.lua"))
end)

local listing <close> = assert(io.popen("ls tests/fixtures/twins/*.jsonl.gz"))
for path in listing:lines() do
  t.test(path:match("([^/]+)%.jsonl") .. " makes PyTorch's requests", function()
    check_twin(path)
  end)
end
