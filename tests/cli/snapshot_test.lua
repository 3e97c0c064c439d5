-- Replaying snapshots. Those in tests/fixtures come from real PyTorch, with its own figures beside
-- them. In those made here, what is expected follows from the allocator's rules.
local maker = require("tests.cli.snapshot_maker")
local t = require("tests.harness")

local entry, frame, free, segment, used =
  maker.entry, maker.frame, maker.free, maker.segment, maker.used
local MiB, LOW, HIGH = t.MiB, 1 << 46, (1 << 46) + t.GiB

local function fixture(name)
  return "tests/fixtures/snapshots/" .. name .. ".pickle.gz"
end

local function replay(snapshot, ...)
  return t.json({ "replay", "-", ... }, maker.pickle(snapshot))
end

local function notes(answer)
  return table.concat(answer.notes, " ")
end

for name in
  (
    "oom oom-cut training private-pool streams streams-cut expandable expandable-cut "
    .. "settings-cut fraction"
  ):gmatch("%S+")
do
  t.test("predicts every address in the snapshot " .. name, function()
    local pytorch = t.decode(t.read("tests/fixtures/snapshots/" .. name .. ".json"))
    local answer, status = t.json({ "replay", fixture(name), "--check" })
    t.equal(status, 0, "status")
    t.equal(answer.mismatches, 0, "mismatches")
    t.equal(answer.checked, pytorch.requests, "checked")
    t.equal(type(answer.oom) == "table" and answer.oom.rank ~= nil, pytorch.ooms > 0, "an OOM")
    t.equal(answer.ranks[1].allocated, pytorch.allocated, "allocated")
    t.equal(answer.ranks[1].reserved, pytorch.reserved, "reserved")
    if not name:find("cut") then
      t.equal(answer.ranks[1].peak_allocated, pytorch.peak_allocated, "peak allocated")
      t.equal(answer.ranks[1].peak_reserved, pytorch.peak_reserved, "peak reserved")
    end
  end)
end

t.test("a recorded OOM gives the capacity, the cause and the line that pins", function()
  local answer, status = t.json({ "replay", fixture("oom") })
  t.equal(status, 1, "status")
  t.equal(answer.usable, (2048 - 200) * MiB, "the stand-in's capacity less its outside")
  t.equal(answer.oom.tried, 600 * MiB)
  t.equal(answer.oom.cause, "fragmentation")
  assert(answer.oom.stranded.pins[1].module:find("^snapshot.py:%d+ %(run_fragmentation%)$"))
  t.contains(notes(answer), "ends at its OOM")
  t.contains(notes(answer), "doesn't give the GPU's size")
end)

t.test("says whether other settings would have saved the run, and the limits of that", function()
  local function what_if(name, ...)
    local answer, status = t.json({ "replay", fixture(name), ... })
    return notes(answer), status
  end
  local said, status = what_if("oom", "--alloc-conf", "expandable_segments:True")
  t.equal(status, 0)
  t.contains(said, "the recorded OOM doesn't happen. But the trace ends there")
  -- 1400 MiB are reserved when 600 MiB more are asked for.
  t.equal(select(2, what_if("oom", "--capacity", "2000MiB")), 0)
  said, status = what_if("oom", "--capacity", "1999MiB")
  t.equal(status, 1)
  t.contains(said, "fails with these settings too")
  t.contains(what_if("oom-cut", "--alloc-conf", "expandable_segments:True"), "without gaps")
  t.contains(what_if("oom-cut", "--alloc-conf", "max_split_size_mb:64"), "begins midway")
  said, status = what_if("oom-cut", "--capacity", "64MiB")
  t.equal(status, 1)
  t.contains(said, "the recorded run got through")
end)

t.test("a byte more of capacity doesn't save a request whose retry freed blocks", function()
  for _, name in ipairs({ "streams", "streams-cut" }) do
    local recorded = t.json({ "replay", fixture(name) })
    local more = t.json({ "replay", fixture(name), "--capacity", recorded.capacity + 1 })
    t.equal(more.oom.event, recorded.oom.event, name)
  end
end)

t.test("takes the stored settings", function()
  local settings = t.json({ "replay", fixture("settings-cut") }).options.alloc_conf
  t.contains(settings, "max_split_size_mb:64,")
  t.contains(settings, "roundup_power2_divisions:[1:8,2:8,4:8,8:0,16:0,32:4,64:2,")
  t.contains(settings, "max_non_split_rounding_mb:40")
  local stored = { PYTORCH_HIP_ALLOC_CONF = "max_split_size_mb:32, new_knob:7" }
  local segments = { segment(LOW, { free(20 * MiB) }) }
  local answer = replay({ segments = segments, allocator_settings = stored })
  t.equal(answer.options.alloc_conf, "max_split_size_mb:32")
  t.contains(notes(answer), "new_knob:7 isn't modelled")
  t.contains(notes(t.json({ "replay", fixture("fraction") })), "a memory fraction or the driver")
end)

t.test("finds steps, phases and categories in a training run", function()
  local answer = t.json({ "replay", fixture("training") })
  local peak, parameters = answer.ranks[1].peak, 4 * (2 * 1024 * 4096 + 4096 + 1024)
  t.equal(answer.steps, 3, "steps")
  t.equal(peak.phase, "backward")
  t.equal(peak.categories.parameters, parameters)
  t.equal(peak.categories.optimizer_state, 2 * parameters)
  t.equal(peak.categories.activations, 2 * 8192 * 4096 * 4)
  t.contains(notes(answer), "inferred")
end)

t.test("--check predicts addresses, and doesn't read them off", function()
  local answer, status = replay({
    segments = { segment(LOW, { free(12 * MiB) }), segment(HIGH, { used(12 * MiB) }) },
    device_traces = { { entry("alloc", HIGH, 12 * MiB) } },
  }, "--check")
  t.equal(status, 1)
  t.equal(answer.mismatches, 1)
  t.contains(notes(answer), "From trace entry 1 of GPU 0 on")
end)

t.test("finds a remainder that shows only in a block that was passed over", function()
  local answer = replay({
    segments = {
      segment(LOW, { free(20 * MiB) }),
      segment(HIGH, { used(12 * MiB), free(28 * MiB) }),
    },
    device_traces = {
      { entry("alloc", HIGH, 12 * MiB), entry("free_completed", LOW, 8 * MiB) },
    },
  }, "--check")
  t.equal(answer.mismatches, 0)
  t.equal(answer.ranks[1].peak_allocated, 20 * MiB + 512)
end)

t.test("names the real device", function()
  local oom = { action = "oom", size = 30 * MiB, stream = 0, device_free = MiB }
  local snapshot = {
    segments = { segment(LOW, { used(12 * MiB) }, 1), segment(HIGH, { used(40 * MiB) }, 3) },
    device_traces = {
      { entry("snapshot", 0, 0) },
      { entry("segment_alloc", LOW, 12 * MiB), entry("alloc", LOW, 12 * MiB) },
      {},
      { oom },
    },
  }
  local answer = replay(snapshot, "--check")
  t.equal(answer.checked, 2)
  t.equal(answer.mismatches, 0)
  t.equal(answer.ranks[1].device, 1)
  t.equal(answer.ranks[2].device, 3)
  t.equal(answer.ranks[2].peak_reserved, 40 * MiB)
  t.contains(answer.oom.message, "GPU 3 has")
  t.contains(t.oomsim("replay -", maker.pickle(snapshot)).out, ", on GPU 3.")
end)

t.test("reports by the user's own line, and falls back to a library's", function()
  local torch = frame("C:\\env\\Lib\\site-packages\\torch\\nn\\functional.py", 9, "softmax")
  local library = frame("/envs/torch/lib/python3.9/site-packages/lib/net.py", 20, "forward")
  local own = frame("/project/torch/job/train.py", 30, "main")
  local native = frame("??", 0, "at::_ops::exp::call(at::Tensor const&)")
  local blocks = {
    used(8 * MiB, { native, torch, library, own, frame("/project/run.py", 1, "<module>") }),
    used(6 * MiB, { torch, library }),
    used(4 * MiB, { torch }),
    free(2 * MiB),
  }
  local rank = replay({ segments = { segment(LOW, blocks) } }).ranks[1]
  local sites = {}
  for i, group in ipairs(rank.peak.largest) do
    sites[i] = group.op .. "|" .. group.module
  end
  t.equal(sites[1], "aten::exp at lib/net.py:20 (forward)|job/train.py:30 (main)")
  t.equal(sites[2], "softmax|lib/net.py:20 (forward)")
  t.equal(sites[3], "|nn\\functional.py:9 (softmax)")
  t.equal(rank.stranded.pins[1].stranded, 2 * MiB)
end)

t.test("reads the old layout, and a bare list of segments", function()
  local history = { { addr = LOW, real_size = 3 * MiB - 8, frames = { frame("a.py", 7, "f") } } }
  local segments = {
    segment(
      LOW,
      { { size = 3 * MiB, state = "active_allocated", history = history }, free(MiB * 17) }
    ),
  }
  for _, snapshot in ipairs({ segments, { segments = segments } }) do
    local answer = replay(snapshot)
    t.equal(answer.ranks[1].peak.largest[1].module, "a.py:7 (f)")
    t.equal(answer.ranks[1].stranded.bytes, 17 * MiB)
    t.contains(notes(answer), "no trace of allocations")
  end
end)

t.test("passes over unknown keys and actions, and does without one kind of free", function()
  for _, action in ipairs({ "free_requested", "free_completed" }) do
    local trace = {
      entry("segment_alloc", LOW, 12 * MiB),
      entry("alloc", LOW, 12 * MiB),
      { action = "annotate", text = "new" },
      entry(action, LOW, 12 * MiB),
      entry("alloc", LOW, 12 * MiB),
    }
    trace[2].future = { name = "x", size = { 1, 2 } }
    local segments = { segment(LOW, { used(12 * MiB) }) }
    local answer = replay({ segments = segments, device_traces = { trace }, more = 1 }, "--check")
    t.equal(answer.mismatches, 0, action)
    t.equal(answer.ranks[1].peak_allocated, 12 * MiB, action)
    t.contains(notes(answer), "unknown action")
  end
end)

t.test("replays empty_cache in a what-if, but not a retry", function()
  local request = { frame("a.py", 1, "f") }
  local function peak_with_room(release)
    local trace = { entry("segment_free", LOW, 12 * MiB, release) }
    trace[2] = entry("segment_alloc", HIGH, 30 * MiB, request)
    trace[3] = entry("alloc", HIGH, 30 * MiB, request)
    local snapshot = { segments = { segment(HIGH, { used(30 * MiB) }) }, device_traces = { trace } }
    t.equal(replay(snapshot).ranks[1].peak_reserved, 30 * MiB)
    return replay(snapshot, "--capacity", "5GiB").ranks[1].peak_reserved
  end
  t.equal(peak_with_room({ frame("a.py", 2, "tidy") }), 30 * MiB)
  t.equal(peak_with_room(request), 42 * MiB)
end)

t.test("says when the trace contradicts the segments", function()
  local trace = { entry("free_requested", HIGH, 512), entry("free_completed", HIGH, 512) }
  t.contains(notes(replay({ segments = {}, device_traces = { trace } })), "contradict each other")
  local pages = segment(LOW, { free(20 * MiB) })
  pages.is_expandable = true
  trace = { entry("segment_map", LOW + 64, 20 * MiB) }
  local answer = replay({ segments = { pages }, device_traces = { trace } })
  t.contains(notes(answer), "contradict each other")
end)

t.test("refuses what is no snapshot, and names the place", function()
  local function refused(content, ...)
    t.refused(t.oomsim({ "replay", t.write("bad.pickle", content) }), "bad.pickle: ", ...)
  end
  local function with_entry(bad)
    return maker.pickle({ segments = {}, device_traces = { { bad } } })
  end
  local short, one = segment(LOW, { used(MiB) }), segment(LOW, { used(2 * MiB) })
  short.total_size = 2 * MiB
  refused("\x80\x02cos\nsystem\n.", "byte 2: the opcode GLOBAL would build or call")
  refused("(dp0\n.", "isn't a pickle of protocol 2 to 5")
  refused("PK\3\4", "zip archive")
  refused("", "empty")
  refused(maker.pickle({ weights = 1 }), "no memory snapshot")
  refused(maker.pickle({ segments = { short } }), "segment 1: its blocks don't add up")
  refused(maker.pickle({ segments = { one, one } }), "two segments overlap")
  refused(with_entry(entry("alloc", LOW, -1)), "byte ", "a trace entry has a 'size' of -1")
  refused(with_entry(entry("alloc", "here", 1)), "needs a whole number for 'addr'")
  refused(with_entry(7), "the trace of GPU 0: entry 1 has no 'action'")
  refused(maker.pickle({ segments = { one } }):sub(1, 50), "byte 50: the file is cut short")
end)
