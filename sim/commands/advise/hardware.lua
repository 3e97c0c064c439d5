-- What else would do, when the job may have more GPUs or another card.
local attempts = require("commands.advise.attempts")
local gpus = require("gpus")
local methods = require("commands.advise.method_variants")
local runs = require("commands.multi_run.runs")

local hardware = { MOST_GPUS = 512 }

local MiB, BF16_CAPABILITY = 1 << 20, 80
local MORE_GPUS = { name = "more_gpus", cost = "" }
local OTHER_CARD = { name = "other_card", cost = "" }

local function merged(first, second)
  local all = {}
  for _, changes in ipairs({ first, second }) do
    for name, value in pairs(changes or {}) do
      all[name] = value
    end
  end
  return all
end

-- The GPUs share out the step's examples if they can, so that the job learns the same.
local function on_more_gpus(options, times)
  local batch, accumulate, world = options.batch, options.accumulate or 1, options.world * times
  local variant = { title = ("%d GPUs"):format(world), shell = ("# on %d GPUs"):format(world) }
  variant.options, variant.arguments = { world = world }, { world = world }
  if batch % times == 0 then
    variant.title = ("%s, each with a batch of %d"):format(variant.title, batch // times)
    variant.options.batch = batch // times
    variant.arguments.per_device_train_batch_size = batch // times
    variant.trainer = ("per_device_train_batch_size=%d"):format(batch // times)
  elseif accumulate % times == 0 then
    variant.options.accumulate = accumulate // times
    variant.arguments.gradient_accumulation_steps = accumulate // times
    variant.trainer = ("gradient_accumulation_steps=%d"):format(accumulate // times)
  else
    variant.cost = ("The effective batch is %d times as large."):format(times)
  end
  return variant
end

local function with_sharding(variant, sharding)
  local both = merged(sharding, variant)
  both.title = ("%s + %s"):format(variant.title, sharding.title)
  both.options = sharding.options and merged(sharding.options, variant.options)
  both.arguments = merged(sharding.arguments or sharding.options, variant.arguments)
  if sharding.trainer and variant.trainer then
    both.trainer = variant.trainer .. ", " .. sharding.trainer
  end
  return both
end

-- ZeRO-3 can't shard 4-bit weights, and FSDP can.
local function full_sharding(failed_job)
  local options = failed_job.options
  if options.quantize or not failed_job.release.offers_deepspeed then
    return not methods.is_sharded(options) and methods.fsdp(failed_job) or nil
  end
  return methods.zero(failed_job, 3, "none")
end

local function gpu_variants(failed_job, may_shard)
  local options, list, times = failed_job.options, {}, 2
  if math.type(options.world) ~= "integer" or math.type(options.batch) ~= "integer" then
    return list
  end
  local sharding = may_shard and full_sharding(failed_job)
  while options.world * times <= (may_shard and hardware.MOST_GPUS or 8 * options.world) do
    local variant = on_more_gpus(options, times)
    if variant.options.batch or methods.is_sharded(options) then
      list[#list + 1] = variant
    end
    list[#list + 1] = sharding and with_sharding(variant, sharding) or nil
    times = times * 2
  end
  return list
end

-- The cards that have room for the tensors, and the kernels that the job may rely on.
local function card_variants(failed_job, base)
  local job, list = failed_job.job, {}
  local peak, about = attempts.peak_with_room(job, base), failed_job.failure.about
  local capability = math.min(failed_job.gpu and failed_job.gpu.capability or 0, BF16_CAPABILITY)
  local sets_capacity = select(2, job:given()).capacity == "user"
  for _, gpu in ipairs(gpus) do
    local capacity = gpu.capacity * MiB
    if capacity > math.max(peak, about.capacity) and gpu.capability >= capability then
      list[#list + 1] = {
        title = ("A GPU with %d GB (%s)"):format(gpu.gigabytes, gpu.name),
        cost = "Of the GPUs that oomsim knows, it is the smallest that is enough.",
        options = { gpu = gpu.name, capacity = sets_capacity and capacity or nil },
      }
    end
  end
  return list
end

-- The first variant that survives beside the remedies of `base`, less those it can do without.
local function least_that_fits(failed_job, base, remedy, variants)
  local usable = {}
  for _, variant in ipairs(variants) do
    variant.changes = failed_job:changes_of(variant)
    usable[#usable + 1] = failed_job:can_use(variant) and variant or nil
  end
  local parts = table.move(base.parts, 1, #base.parts, 1, {})
  parts[#parts + 1] = { remedy = remedy, rank = math.huge, variants = usable }
  local tried = usable[1] and attempts.mildest_that_fits(failed_job.job, parts, #parts)
  if not tried or not tried.outcome.fits then
    return false
  end
  local last = tried.parts[#parts]
  last.variants = { last.variant }
  return base.parts[1] and attempts.reduced(failed_job.job, tried) or tried
end

local function try_on(failed_job, base)
  local on_gpus, on_card = runs.together(function()
    return least_that_fits(failed_job, base, MORE_GPUS, gpu_variants(failed_job, true))
  end, function()
    return least_that_fits(failed_job, base, OTHER_CARD, card_variants(failed_job, base))
  end)
  return attempts.survivors_of({ on_gpus, on_card })
end

-- Sharding is part of the variants here, so a base has none of its own.
local function without_sharding(attempt)
  local base = { parts = {}, changes = {} }
  for _, part in ipairs(attempt and attempt.parts or {}) do
    if part.remedy.group ~= "sharding" then
      base.parts[#base.parts + 1], base.changes = part, merged(base.changes, part.variant.changes)
    end
  end
  return base
end

local function add_new(found, more)
  for _, attempt in ipairs(more) do
    if attempt.parts[2] then
      found[#found + 1] = attempt
    end
  end
end

---@param failed_job FailedJob
---@param findings Findings
---@param is_easy boolean one neutral remedy is enough
---@return Attempt[] survivors
function hardware.find(failed_job, findings, is_easy)
  local as_it_is = without_sharding(nil)
  if is_easy then
    local variants = gpu_variants(failed_job, false)
    return attempts.survivors_of({ least_that_fits(failed_job, as_it_is, MORE_GPUS, variants) })
  end
  local found, neutral = try_on(failed_job, as_it_is), findings.best_neutral
  if neutral and not neutral.outcome.fits and neutral.parts[1] then
    add_new(found, try_on(failed_job, without_sharding(neutral)))
  end
  if not found[1] and findings.closest then
    add_new(found, try_on(failed_job, without_sharding(findings.closest)))
  end
  return found
end

return hardware
