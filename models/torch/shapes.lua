-- Arithmetic on shapes and strides. Both are lists that are never changed once a tensor has them.
-- Strides count elements, and nil stands for those of a contiguous tensor.
local fail = require("fail")

local shapes = {}

local MOST_ELEMENTS = 1 << 50
local unpack, number_type = table.unpack, math.type

--- How many tiles, blocks or shards of a size it takes to cover a count.
---@param count integer
---@param size integer
---@return integer
function shapes.ceil_div(count, size)
  return (count + size - 1) // size
end

---@param shape integer[]
---@return string
function shapes.text(shape)
  return ("[%s]"):format(table.concat(shape, ", "))
end

---@param shape integer[]
---@return integer
function shapes.numel(shape)
  local count = shape.numel
  if not count then
    count = 1.0 -- which can't wrap around, and is exact as far as it matters
    for i = 1, #shape do
      count = count * shape[i]
    end
    if count > MOST_ELEMENTS then
      fail("a tensor of shape %s is larger than 1 PiB", shapes.text(shape))
    end
    count = count // 1 | 0
    shape.numel = count
  end
  return count
end

local function checked_size(given, least, position)
  local size = number_type(given) and math.tointeger(given)
  if not size or size < least then
    fail("size %d of a shape must be a whole number from 0, not %s", position, tostring(given))
  end
  return size
end

--- A shape from what a script passes: a list, or the sizes themselves.
---@param least integer -1 where a size may be left to work out
---@return integer[]
function shapes.from_arguments(least, first, ...)
  local shape, count
  if type(first) == "table" then
    shape, count = { unpack(first) }, #first
  else
    shape, count = { first, ... }, first == nil and 0 or select("#", ...) + 1
  end
  for i = 1, count do
    local size = shape[i]
    if number_type(size) ~= "integer" or size < least then
      shape[i] = checked_size(size, least, i)
    end
  end
  return shape
end

---@param a integer[]
---@param b integer[]
---@return boolean
function shapes.equal(a, b)
  if a == b then
    return true
  end
  for i = 1, #a do
    if a[i] ~= b[i] then
      return false
    end
  end
  return #a == #b
end

---@param list integer[]
---@return integer[]
function shapes.copy(list)
  return { unpack(list) }
end

--- Turns PyTorch's number of a dimension, from 0 or from -1 backwards, into a Lua index.
---@param dim integer
---@param count integer of dimensions
function shapes.index(dim, count)
  if math.type(dim) ~= "integer" or dim < -count or dim >= count then
    fail("dimension %s is out of range for a tensor with %d", tostring(dim), count)
  end
  return dim < 0 and dim + count + 1 or dim + 1
end

---@param shape integer[]
---@return integer[]
function shapes.contiguous_strides(shape)
  local strides, stride = { unpack(shape) }, 1
  for i = #shape, 1, -1 do
    strides[i], stride = stride, stride * shape[i]
  end
  return strides
end

--- The strides, or nil if they are contiguous.
---@param shape integer[]
---@param strides integer[]
---@return integer[]?
function shapes.unless_contiguous(shape, strides)
  local expected = 1
  for i = #shape, 1, -1 do
    if shape[i] ~= 1 and strides[i] ~= expected then
      return strides
    end
    expected = expected * shape[i]
  end
end

---@return boolean whether the elements fill their memory, in any order and without overlap
function shapes.is_dense(shape, strides)
  if not strides then
    return true
  end
  local span = 1
  for i = 1, #shape do
    if strides[i] == 0 and shape[i] > 1 then
      return false
    end
    span = span + (shape[i] - 1) * strides[i]
  end
  return span == shapes.numel(shape)
end

---@param a integer[]
---@param b integer[]
---@return integer[]
function shapes.broadcast(a, b)
  if #a < #b then
    a, b = b, a
  end
  local shape, offset = a, #a - #b
  for i = 1, #b do
    local size = b[i]
    if size ~= 1 and size ~= a[i + offset] then
      if a[i + offset] ~= 1 then
        fail("shapes %s and %s don't broadcast", shapes.text(a), shapes.text(b))
      end
      shape = shape == a and shapes.copy(a) or shape
      shape[i + offset] = size
    end
  end
  return shape
end

--- The strides of a tensor when it is broadcast to a shape.
---@param tensor Tensor
---@param shape integer[]
---@return integer[]
function shapes.broadcast_strides(tensor, shape)
  local own = tensor.strides or shapes.contiguous_strides(tensor.shape)
  local strides, offset = {}, #shape - #own
  for i = 1, #shape do
    strides[i] = i > offset and tensor.shape[i - offset] == shape[i] and own[i - offset] or 0
  end
  return strides
end

-- Above 0 if dimension `a` varies more slowly than `b`, by the first operand that has an opinion.
local function compare_dimensions(shape, operands, a, b)
  for _, strides in ipairs(operands) do
    if strides[a] ~= 0 and strides[b] ~= 0 then
      if strides[a] ~= strides[b] then
        return strides[a] - strides[b]
      elseif shape[a] > shape[b] then
        return 1
      end
    end
  end
  return 0
end

--- Dense strides in the same order as those of the operands. Elementwise ops lay out their result
--- this way, so a transposed input gives a transposed output.
---@param operands integer[][] strides
function shapes.strides_like(shape, operands)
  local order = {} -- the fastest dimension first
  for i = 1, #shape do
    order[i] = #shape + 1 - i
    local place = i
    for earlier = i - 1, 1, -1 do
      local comparison = compare_dimensions(shape, operands, order[earlier], order[place])
      if comparison > 0 then
        order[earlier], order[place], place = order[place], order[earlier], earlier
      elseif comparison < 0 then
        break
      end
    end
  end
  local strides, stride = shapes.copy(shape), 1
  for _, dimension in ipairs(order) do
    strides[dimension], stride = stride, stride * shape[dimension]
  end
  return shapes.unless_contiguous(shape, strides)
end

--- The strides that show the same elements in a new shape, or nil if that takes a copy. Each run of
--- dimensions that is contiguous in itself has to be covered by whole new dimensions.
---@param shape integer[]
---@param strides integer[]
---@param new_shape integer[]
---@return integer[]?
function shapes.view_strides(shape, strides, new_shape)
  local new_strides, next_new = shapes.copy(new_shape), #new_shape
  local run_stride, run_size, covered = strides[#shape], 1, 1
  for i = #shape, 1, -1 do
    run_size = run_size * shape[i]
    if i == 1 or shape[i - 1] ~= 1 and strides[i - 1] ~= run_size * run_stride then
      while next_new >= 1 and (covered < run_size or new_shape[next_new] == 1) do
        new_strides[next_new], covered = covered * run_stride, covered * new_shape[next_new]
        next_new = next_new - 1
      end
      if covered ~= run_size then
        return nil
      end
      run_stride, run_size, covered = strides[i - 1], 1, 1
    end
  end
  return next_new == 0 and new_strides or nil
end

return shapes
