-- What differs between releases, as named behaviours. Each modelled release of PyTorch comes with
-- the transformers of its day. Code reads `release.some_behaviour`, and never compares versions.
local fail = require("fail")
local host = require("host")

local COLUMNS = { ["1.7"] = 1, ["1.10"] = 2, ["2.10"] = 3 }

-- Each row is { 1.7, 1.10, 2.10 }.
local BEHAVIOURS = {
  transformers = { "3.3.1", "4.17.0", "4.57.6" },
  loads_kernels_lazily = { false, false, true },
}

local release = {}

--- Takes on the behaviours of the modelled release that is nearest to this one.
---@param asked string
---@return string? note when that is another release
function release.select(asked)
  local modelled, number, asked_number = host.release(asked)
  if not modelled then
    fail("--torch: %s", number)
  end
  for name, row in pairs(BEHAVIOURS) do
    release[name] = row[COLUMNS[modelled]]
  end
  release.name = modelled
  -- Mended in 1.7.1, which is what "1.7" means.
  release.autocast_caches_views = asked_number < 107 or asked:match("^v?1%.7%.0") ~= nil
  if number ~= asked_number then
    return ("PyTorch %s is simulated as %s, the nearest modelled release."):format(asked, modelled)
  end
end

return release
