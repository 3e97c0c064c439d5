-- The text of an answer, as blocks that the host wraps and aligns (page.c).
---@class Page
local Page = {}
Page.__index = Page

---@return Page
function Page.new()
  return setmetatable({}, Page)
end

--- Adds a line as it is; without one, an empty line.
---@param text? string
function Page:line(text)
  self[#self + 1] = { line = text or "" }
end

---@param text string
---@param indent? string
function Page:paragraph(text, indent)
  self[#self + 1] = { paragraph = text, indent = indent }
end

--- A paragraph that opens with its number, so that its later lines are indented.
---@param text string
function Page:item(text)
  self[#self + 1] = { item = text }
end

---@param align string 'l' or 'r' for each column
---@param rows string[][]
function Page:rows(align, rows)
  self[#self + 1] = { rows = rows, align = align }
end

return Page
