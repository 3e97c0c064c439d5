-- --plot, --html, --show and --narrate. The sizes expected follow from each scenario's requests.
-- tests/browser/ drives the page itself.
local t = require("tests.harness")

local HAS_GNUPLOT = os.execute("command -v gnuplot >/dev/null")
local PINNING = "run lessons/05-pinning "
local HOSTILE = "</text>`touch ran`\"'; system 'touch ran' @x \\n%s%n ]]> &#x; \27[31m\n注意\xff"

local function scenario(body, more, name)
  local opening = 'local sim = require("sim")\nreturn { defaults = { capacity = "800MiB" },'
  local text = ("%s %s run = function(options) %s end }"):format(opening, more or "", body)
  return t.quote(t.write(name or "job.lua", text)) .. " "
end

local function in_folder(environment, arguments)
  local command = "cd %s && %s %s %s"
  return t.shell(command:format(t.quote(t.path("")), environment, t.quote(t.program), arguments))
end

-- The data that gnuplot would be given.
local function plot_data(arguments)
  local ran = in_folder("PATH=/nowhere", arguments .. " --plot p.svg")
  assert(ran.status <= 1, ran.err)
  return t.read(t.path("p.svg.data")), t.read(t.path("p.svg.gp"))
end

local function greatest_in(data, block, column)
  local most = 0
  for row in data:match("%$" .. block .. " << END\n(.-)END"):gmatch("[^\n]+") do
    most = math.max(most, tonumber(row:match(("%S+ "):rep(column - 1) .. "(%S+)")))
  end
  return most
end

local function assert_narrow(text)
  for line in text:gmatch("[^\n]+") do
    assert(utf8.len(line) <= 100 or line:find("^CUDA out of memory"), "too wide: " .. line)
  end
end

t.test(
  "without gnuplot, --plot leaves the data and the script and says how to draw them",
  function()
    local ran = in_folder("PATH=/nowhere", PINNING .. '--plot "-it\'s.svg"')
    t.equal(ran.status, 1, "the status, which is still the run's")
    t.contains(ran.out, "Out of memory")
    t.equal(t.exists(t.path("-it's.svg")), false, "a picture")
    local command = ran.err:match("To draw them:\n(.*)")
    if HAS_GNUPLOT then
      t.equal(t.shell(("cd %s && %s"):format(t.quote(t.path("")), command)).status, 0, command)
      t.contains(t.read(t.path("-it's.svg")), "OOM: 400.00 MiB reserved, 500.00 MiB more needed")
    end
    t.contains(command, [[cat ./'-it'\''s.svg.data' ./'-it'\''s.svg.gp' | gnuplot]])
  end
)

t.test("a gnuplot that fails is reported, and leaves an older plot as it was", function()
  t.write("gnuplot", "#!/bin/sh\necho half\necho 'unknown terminal' >&2\nexit 1\n")
  t.shell("chmod +x " .. t.quote(t.path("gnuplot")))
  t.write("p.png", "older")
  t.refused(in_folder("PATH=$PWD", PINNING .. "--plot p.png"), "p.png", "unknown terminal")
  t.equal(t.read(t.path("p.png")), "older")
end)

t.test("every kind of plot is drawn without a complaint, even of nothing", function()
  local sweep = "sweep lessons/05-pinning --capacity 600MiB,1GiB"
  local jobs = {
    sweep,
    sweep .. " --vary early=true,false --seeds 2",
    "sweep " .. scenario("") .. "--seeds 2",
  }
  for _, kind in ipairs({ "timeline", "peaks", "map" }) do
    jobs[#jobs + 1] = PINNING .. "--plot-kind " .. kind
    jobs[#jobs + 1] = "run job.lua --plot-kind " .. kind
  end
  for _, job in ipairs(jobs) do
    t.contains(plot_data(job), "headline = ")
    if HAS_GNUPLOT then
      t.equal(in_folder("", job .. " --plot p.svg").err, "", job)
      t.contains(t.read(t.path("p.svg")), "</svg>")
    end
  end
  if HAS_GNUPLOT then
    t.equal(in_folder("", PINNING .. "--plot p.png").err, "")
    t.equal(t.read(t.path("p.png")):sub(2, 4), "PNG")
  end
end)

t.test("one event's peak survives the thinning of a long step", function()
  local data = plot_data("run " .. scenario([[for i = 1, 30000 do
    sim.free(sim.alloc(i == 12345 and "700MiB" or "2MiB")) end]]))
  t.contains(data, "Only the highest and the lowest of every 64 events")
  t.contains(data:match("%$layers << END.-\n\n\n(.-)END"), " 700\n")
end)

t.test("one step's peak on one rank of 1,024 survives in the plot of a long run", function()
  local data, script = plot_data(
    "run "
      .. scenario(
        [[local batch = sim.part(function(size) sim.free(sim.alloc(size * sim.MiB)) end)
      for rank = 0, 7 do sim.alloc((20 + 2 * rank) * sim.MiB, { rank = rank }) end
      sim.steps(5000, function(step) batch(step == 4321 and 300 or 12) end)]],
        "ranks = 1024,"
      )
  )
  t.contains(script, "$panels")
  t.contains(data, "the highest of the other 1021 ranks")
  t.equal(greatest_in(data, "panels", 2), 300 + 34, "the most allocated, in MiB")
end)

t.test("the timeline of a long run has the first steps, the peak's and the last", function()
  local job = "run "
    .. scenario([[sim.steps(500, function(step)
    sim.free(sim.alloc(step == 77 and "90MiB" or "30MiB")) end)]])
  t.contains(plot_data(job .. "--plot-kind timeline"), '["1", "2", "77", "499", "500"]')
  local chosen = plot_data(job .. "--show-steps 100-102")
  t.contains(chosen, '["100", "101", "102"]')
  t.contains(chosen, "peak = 30\n")
end)

t.test("a map of very many blocks is thinned, says so, and keeps the large hole", function()
  local job = "run "
    .. scenario([[local hole = sim.alloc("300MiB")
    sim.alloc("2MiB", "pin") sim.free(hole)
    for _ = 1, 60000 do sim.alloc(512) end
    sim.alloc("790MiB")]])
    .. "--alloc-conf expandable_segments:True "
  local data = plot_data(job .. "--plot-kind map")
  t.contains(data, "Thinned: 60000 small blocks are drawn in groups")
  t.contains(data, "too small")
  assert(#data < 500000, #data)
  in_folder("", job .. "--html r.html")
  local page = t.read(t.path("r.html"))
  t.contains(page, "The step is too long to hold whole")
  assert(#page < 2000000, #page)
end)

t.test("hostile names and file names stay text in plots and in the terminal", function()
  local body = 'sim.free(sim.alloc("400MiB")) sim.alloc("2MiB", %q) sim.note(%q) '
    .. 'sim.alloc("500MiB", %q)'
  local job = "run " .. scenario(body:format(HOSTILE, HOSTILE, HOSTILE), "", "`touch ran`'\".lua")
  assert(not plot_data(job .. "--plot-kind map"):find("[`@\27\xff]"), "an unescaped character")
  local shown = t.oomsim(job .. "--show --narrate all").out:match("Memory over time.*")
  assert(utf8.len(shown) and not shown:find("\27"), shown)
  assert_narrow(shown)
  if HAS_GNUPLOT then
    local name = "|touch ran;`touch ran`.svg"
    t.equal(in_folder("", job .. "--plot-kind map --plot " .. t.quote(name)).err, "")
    local picture = t.read(t.path(name)):gsub("\u{200b}", "")
    t.contains(
      picture,
      "&lt;/text>`touch ran`\"'; system 'touch ran' @x \\n%s%n ]]> &amp;#x; ?[31m?注意?"
    )
    t.contains(picture, "`touch ran`'\".lua")
  end
  t.equal(t.exists(t.path("ran")), false, "a command's trace")
end)

t.test("the report is one file, the same each time, and no name can end its script", function()
  local job = "run " .. scenario('sim.alloc(1, "</script><!--")') .. "--html r.html"
  in_folder("", job)
  local page = t.read(t.path("r.html"))
  t.contains(page, [["\u003c/script>\u003c!--"]])
  assert(not page:find("<script src") and not page:find("<link"), "it refers to another file")
  in_folder("", job)
  assert(page == t.read(t.path("r.html")), "two runs differ")
end)

t.test("pictures are the same with every short cut off", function()
  local job = "run "
    .. scenario(
      [[local batch = sim.part(function(size) sim.free(sim.alloc(size * sim.MiB, "x")) end)
      sim.steps(400, function(step) batch({ 10 + step % 4 * 30, 50 }) end, 4)]],
      "ranks = 2,"
    )
  for _, flags in ipairs({
    "--show --narrate peak",
    "--show --show-steps 390-393 --show-rank 1 --narrate all",
  }) do
    local quick = t.oomsim(job .. flags).out
    t.contains(quick, "Allocate")
    t.equal(quick, t.oomsim(job .. flags .. " --long-way").out)
  end
end)

t.test("the report marks the same events with every short cut off", function()
  -- Each batch is refused memory and empties the cache, as the one before has left too small a
  -- segment. Step 3 makes a pin, and after step 300 the job fails on its hole.
  local job = "run "
    .. scenario([[local batch = sim.part(function(size)
      local small = sim.alloc(size * sim.MiB)
      sim.free(small) sim.free(sim.alloc((900 - size) * sim.MiB)) sim.empty_cache()
    end)
    sim.steps(300, function(step) batch(200 + step % 5 * 20) end, 5)
    local hole = sim.alloc("500MiB") sim.free(hole) sim.alloc("2MiB") sim.alloc("600MiB")]])
  local function page(flags)
    in_folder("", job .. "--html r.html" .. flags)
    -- Skipped steps use up no addresses. The page shows none, and uses only their order.
    return (t.read(t.path("r.html")):gsub(" %-%-long%-way", ""):gsub(("%d"):rep(14), "address"))
  end
  local quick = page("")
  for _, kind in ipairs({ "jump", "retry", "mostReserved", "origin", "oom" }) do
    assert(quick:find('"kinds":%[[^%]]*"' .. kind), "no bookmark is of the kind " .. kind)
  end
  assert(quick == page(" --long-way"), "the two differ")
end)

t.test("advise --html prints the same advice, and refuses a wrong wish", function()
  local job = "advise lessons/05-pinning "
  local plain, ran = in_folder("", job), in_folder("", job .. "--html r.html")
  t.equal(ran.out, plain.out)
  t.equal(ran.status, plain.status)
  t.contains(t.read(t.path("r.html")), "export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True")
  t.refused(in_folder("", job .. "--show-steps 1"), "need --html")
  t.refused(in_folder("", job .. "--html r.html --show-steps x"), "not 'x'")
  t.refused(in_folder("", job .. "--html /nowhere/r.html"), "/nowhere/r.html: can't write it")
end)

t.test("a scenario's own option called html stays its own under advise", function()
  local job = scenario(
    'sim.alloc(options.html == "large" and "900MiB" or "1MiB")',
    'options = { { "html", "the size", default = "small" } },'
  )
  t.contains(in_folder("", "advise " .. job .. "--html large").out, "Out of memory")
  t.equal(t.exists(t.path("large")), false, "a report")
end)

t.test(
  "--show draws the timeline and the map, in colour only for a terminal that wants it",
  function()
    local shown = t.oomsim(PINNING .. "--show").out
    t.contains(shown, "800 MiB +---")
    assert(shown:find("400 MiB |##|%.+398 MiB%.+|"), shown)
    t.contains(shown, "398 MiB too small; shares a segment with metric (2 MiB, step 1)")
    assert(not shown:find("\27"), "colour in a pipe")
    assert_narrow(shown)
    local on_terminal = "env -u NO_COLOR TERM=xterm %s script -qec %s /dev/null"
    local command = t.quote(t.quote(t.program) .. " run lessons/04-order --show")
    local coloured = t.shell(on_terminal:format("", command))
    if coloured.status == 0 then -- util-linux's script is there
      t.contains(coloured.out, "\27[38;5;")
      assert(not t.shell(on_terminal:format("NO_COLOR=1", command)).out:find("\27%[38"))
    end
  end
)

t.test("in an expandable segment a hole is pinned by its neighbours", function()
  local job = scenario([[sim.alloc("20MiB", "far") sim.alloc("2MiB", "left")
    local gap = sim.alloc("6MiB") sim.alloc("12MiB", "right") sim.free(gap) sim.alloc("790MiB")]])
  local shown = t.oomsim("run " .. job .. "--show --alloc-conf expandable_segments:True").out
  t.contains(shown, "6 MiB too small; shares a segment with left (2 MiB, step 1) and 1 more")
end)

-- The words beside the map, as one line.
local function narration(arguments)
  local words = {}
  for line in t.oomsim(arguments).out:match("\n%d+%. .*"):gmatch("[^\n]+") do
    words[#words + 1] = line:sub(1, 54)
  end
  return (table.concat(words, " "):gsub("%s+", " "))
end

t.test("--narrate gives each decision with its reason", function()
  local job = "run "
    .. scenario([[sim.alloc(1000, "a")
    sim.free(sim.alloc("400MiB", "b")) sim.alloc("501MiB", "c") sim.alloc("300MiB", "d")]])
  local told = narration(job .. "--narrate all")
  t.contains(told, "Rounded from 1000 to 1024 bytes, a multiple of 512. It goes to the small pool")
  t.contains(
    told,
    "A new segment of 502 MiB is refused: the GPU has 398 MiB free. The allocator empties its "
      .. "cache and tries again. Wholly free segments go back to the driver: 400 MiB in all."
  )
  t.contains(told, "Not split: the other 1 MiB is too small")
  t.contains(told, "5. Try to allocate 300 MiB: d")
  t.contains(told, "Nothing can be released")
  t.equal(
    narration(job .. "--narrate 3"),
    "3. Free 400 MiB: b It stays cached in its pool, and is still reserved. "
  )
  for settings, sentence in pairs({
    ["roundup_power2_divisions:4"] = "Rounded from 400 MiB to 448 MiB by roundup_power2_divisions.",
    ["expandable_segments:True"] = "The expandable segment grows by 120 MiB of pages.",
    ["max_split_size_mb:64"] = "Free segments over max_split_size_mb go back to the driver first",
    ["garbage_collection_threshold:0.3 --memory-fraction 0.9"] = "Over garbage_collection",
  }) do
    t.contains(narration(job .. "--narrate all --alloc-conf " .. settings), sentence)
  end
end)

t.test("--narrate says when there is nothing to tell", function()
  t.contains(t.oomsim("run lessons/04-order --narrate oom").out, "There is no OOM to narrate.")
  t.contains(t.oomsim("run lessons/04-order --narrate 90-99").out, "end with event 6.")
end)

t.test("a wrong wish for a picture is refused", function()
  for flags, cause in pairs({
    ["--plot p.pdf"] = "must end in .svg or .png",
    ["--plot /nowhere/p.svg"] = "/nowhere/p.svg: can't write it",
    ["--html /nowhere/r.html"] = "/nowhere/r.html: can't write it",
    ["--plot p.svg --plot-kind pie"] = "timeline, peaks or map, not 'pie'",
    ["--plot-kind map"] = "needs --plot",
    ["--narrate 9-3"] = "not '9-3'",
    ["--show --json"] = "--json prints nothing else",
    ["--show --show-rank 1"] = "the last rank is 0",
    ["--show --show-steps 2"] = "the run ends in step 1",
    ["--show --show-steps 0-"] = "not '0-'",
    ["--show-steps 1"] = "needs --show",
  }) do
    t.refused(in_folder("", PINNING .. flags), cause)
  end
  local huge = "sweep lessons/07-settings --vary pieces=1..200 --torch 1.10,2.10 --plot p.svg"
  t.refused(in_folder("", huge), "a grid of 200 by 2 is too large")
end)
