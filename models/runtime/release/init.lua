-- What differs between releases of PyTorch and of transformers, as named behaviours. Code reads
-- `release.some_behaviour` and never compares versions. Reading an unlisted name is an error.
--
-- A behaviour stands under its library, with the release in which it began or ended. Where that
-- isn't known, it is the first modelled release whose recordings show the change. So when you add a
-- release, check the behaviours that name the next modelled one after it.
local fail = require("fail")
local host = require("host")

local OFFERED = require("release.offered")
local TORCH = require("release.torch")
local TRAINER = require("release.trainer")
local TRANSFORMERS = require("release.transformers")

-- The modelled releases of transformers. Each is the default from the PyTorch of its day on.
local TRANSFORMERS_RELEASES = {
  { "3.3.1", default_from = "1.0", needs = "1.0" },
  { "4.17.0", default_from = "1.10", needs = "1.0" },
  { "4.46.3", default_from = "2.0", needs = "1.11" },
  { "4.57.6", default_from = "2.7", needs = "2.2" },
  { "5.27.1", default_from = "2.16", needs = "2.6" },
}

---@class Release
---@field name string the modelled release of PyTorch
---@field transformers string the modelled release of transformers
---@field [string] any each behaviour
local release = {}

local waiting = {} -- for a release of transformers to be selected
local is_transformers_fixed = false

-- 4.57.6 is 457, as the host numbers the releases of PyTorch.
local function number_of(version)
  local major, minor = version:match("^v?(%d+)%.(%d+)")
  return major and tonumber(major) * 100 + tonumber(minor)
end

local function take_on(behaviours, version)
  local numbers, selected = {}, number_of(version)
  for name, history in pairs(behaviours) do
    local value = history[1]
    for i = 2, #history do
      local first = history[i][1]
      numbers[first] = numbers[first] or number_of(first)
      if numbers[first] <= selected then
        value = history[i][2]
      end
    end
    release[name] = value
  end
end

-- The last release whose field, `default_from` or `needs`, this PyTorch has reached.
local function last_transformers(field, torch)
  local found
  for _, modelled in ipairs(TRANSFORMERS_RELEASES) do
    found = number_of(modelled[field]) <= number_of(torch) and modelled or found
  end
  return found[1]
end

local function nearest_transformers(asked, torch_number)
  local number = asked:match("^v?%d%.%d%d?%f[%D]") and number_of(asked)
  if not number then
    fail("--transformers: '%s' is not a version, such as 4.57 or 5.27.1", asked)
  end
  local nearest, least
  for _, modelled in ipairs(TRANSFORMERS_RELEASES) do
    local distance = math.abs(number_of(modelled[1]) - number)
    if not nearest or distance < least then
      nearest, least = modelled, distance
    end
  end
  if least == 0 and torch_number < number_of(nearest.needs) then
    fail("--transformers %s needs PyTorch %s or later; --torch sets it", asked, nearest.needs)
  end
  return nearest[1]
end

local function select_transformers(modelled)
  if is_transformers_fixed and modelled ~= release.transformers then
    fail("transformers can't become %s after a model was loaded", modelled)
  end
  take_on(TRANSFORMERS, modelled)
  take_on(TRAINER, modelled)
  release.transformers = modelled
  for _, action in ipairs(waiting) do
    release.with_transformers(action)
  end
  waiting = {}
end

--- Calls a function that builds on the selected transformers, which can't change afterwards. A file
--- can be required before the options are read, and then the call waits for `select`.
---@param action fun()
function release.with_transformers(action)
  if not rawget(release, "transformers") then
    waiting[#waiting + 1] = action
    return
  end
  is_transformers_fixed = true
  action()
end

--- Moves on to a later transformers, for a network that isn't modelled on the selected one.
---@param first string a modelled release
---@return string? selected the release that it has left
function release.raise_transformers(first)
  local selected = release.transformers
  if number_of(selected) < number_of(first) then
    select_transformers(nearest_transformers(first, math.huge))
    return selected
  end
end

local function note_if_other(library, asked, modelled)
  if number_of(asked) ~= number_of(modelled) then
    local note = "%s %s is simulated as %s, the nearest version that is modelled."
    return note:format(library, asked, modelled)
  end
end

--- Takes on the behaviours of the modelled releases that are nearest to those asked for.
---@param asked string a release of PyTorch
---@param transformers? string a release or "newest"; by default that of PyTorch's day
---@return string? torch_note when the modelled PyTorch is another release
---@return string? transformers_note likewise
function release.select(asked, transformers)
  local modelled, number, asked_number = host.release(asked)
  if not modelled then
    fail("--torch: %s", number)
  end
  take_on(TORCH, modelled)
  take_on(OFFERED, ("%d.%d"):format(asked_number // 100, asked_number % 100))
  release.name = modelled
  -- This leak was mended in a patch release: 1.7.1, which is what "1.7" means.
  release.autocast_caches_views = asked_number < 107 or asked:match("^v?1%.7%.0") ~= nil
  local torch_note = note_if_other("PyTorch", asked, modelled)
  if not transformers or transformers == "newest" then
    select_transformers(last_transformers(transformers and "needs" or "default_from", modelled))
    return torch_note
  end
  select_transformers(nearest_transformers(transformers, asked_number))
  return torch_note, note_if_other("transformers", transformers, release.transformers)
end

--- Takes on the behaviours of a modelled release of Liger.
---@param modelled? string by default that of transformers' day
function release.select_liger(modelled)
  release.liger = modelled or release.liger_of_its_day
  take_on(require("release.liger"), release.liger)
end

local function refuse_missing(_, name)
  if not rawget(release, "name") then
    fail("release.%s is known only once the options are read, so read it inside `run`", name)
  end
  fail("release.%s is not a behaviour of PyTorch or transformers", name)
end

return setmetatable(release, { __index = refuse_missing })
