local M = {}

local NAME = "cudalint://page"

--- Shows one of the server's Markdown pages in a split, in place of the last one.
---@param uri string
function M.show(uri)
  local old = vim.fn.bufnr(NAME)
  if old ~= -1 then
    vim.api.nvim_buf_delete(old, { force = true })
  end

  local lines = vim.fn.readfile(vim.uri_to_fname(uri))
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buffer, NAME)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  local height = math.max(1, math.min(#lines + 1, math.floor(vim.o.lines / 2)))
  local window = vim.api.nvim_open_win(buffer, true, { split = "below", height = height })
  vim.bo[buffer].filetype = "markdown"
  vim.bo[buffer].modifiable = false
  vim.bo[buffer].bufhidden = "wipe"
  vim.wo[window][0].linebreak = true
  vim.keymap.set("n", "q", "<C-w>c", { buffer = buffer, desc = "Close the page" })
end

return M
