-- Says where a run of a learned scenario leaves what was recorded.
local fail = require("fail")
local sim = require("sim")

local coverage = {}

-- How many times greater or smaller than every recorded value is far from them.
local FAR = 2
local ADVICE =
  "To learn the scenario at such sizes, give them to 'oomsim record --scenario' with --vary."

local function check_fixed(dimension, value)
  if value ~= dimension.least then
    local fault = "the script was recorded only at %s %d, so nothing is known of %s %d. To learn "
      .. "that, record it with {%s} in its command"
    fail(fault, dimension[1], dimension.least, dimension[1], value, dimension[1])
  end
end

local function fault_of(dimension, value)
  if value > FAR * dimension.most or value * FAR < dimension.least then
    local text = "is far outside the recorded shapes, which have %d to %d"
    return text:format(dimension.least, dimension.most)
  elseif value % (dimension.multiple_of or 1) ~= 0 then
    return ("isn't a multiple of %d, as all the recorded ones are"):format(dimension.multiple_of)
  end
end

--- Returns a function that is called with each batch's values. It notes each kind of fault once.
---@param dimensions Dimension[]
---@param most_product? integer the greatest product of a recorded shape's values
---@return fun(values: integer[])
function coverage.watch(dimensions, most_product)
  local noted = {}
  local function note(kind, subject, fault)
    if not noted[kind] then
      noted[kind] = true
      sim.note(("%s %s, so the result may be off. %s"):format(subject, fault, ADVICE))
    end
  end
  return function(values)
    local product, has_fault = 1.0, false
    for i, dimension in ipairs(dimensions) do
      local fault = fault_of(dimension, values[i])
      if dimension.least == dimension.most then
        check_fixed(dimension, values[i])
      elseif fault then
        note(dimension[1] .. fault, ("A %s of %d"):format(dimension[1], values[i]), fault)
      end
      product, has_fault = product * values[i], has_fault or fault
    end
    if most_product and product > FAR * FAR * most_product and not has_fault then
      local fault = ("is over %d times as large as any recorded one"):format(FAR * FAR)
      note("product", "A shape of " .. table.concat(values, " x "), fault)
    end
  end
end

local function minor_release(version)
  return version:match("^%d+%.%d+")
end

--- The kernels that PyTorch chose are part of what was learned.
---@param recorded { gpu?: string, torch?: string }
---@param options table
function coverage.check_device(recorded, options)
  if recorded.gpu and options.gpu and options.gpu ~= recorded.gpu then
    local note = "Assumes that PyTorch chooses the same kernels on the %s as on the recorded %s."
    sim.note(note:format(options.gpu, recorded.gpu))
  end
  if recorded.torch and minor_release(options.torch) ~= minor_release(recorded.torch) then
    local note =
      "--torch %s changes only the allocator. The tensors are still those recorded from PyTorch %s."
    sim.note(note:format(options.torch, recorded.torch))
  end
end

return coverage
