local M = {}

local health = vim.health

local function check_server(cmd)
  if type(cmd) ~= "table" then
    return health.info("`cmd` is a function, so the server was not tried")
  end
  if vim.fn.executable(cmd[1]) == 0 then
    return health.error(("`%s` was not found"):format(cmd[1]), {
      "Install cudalint, or say where it is:",
      "vim.lsp.config('cudalint', { cmd = { '/path/to/cudalint', 'lsp' } })",
    })
  end
  local result = vim.system({ cmd[1], "--version" }, { text = true }):wait(10000)
  if result.code == 0 and vim.startswith(result.stdout, "cudalint ") then
    health.ok(("%s at %s"):format(vim.trim(result.stdout), vim.fn.exepath(cmd[1])))
  else
    health.error(("`%s --version` does not answer as cudalint"):format(cmd[1]), vim.trim(result.stderr or ""))
  end
end

local function check_clients()
  if vim.lsp.is_enabled("cudalint") then
    health.ok("enabled")
  else
    health.warn("not enabled", "Put vim.lsp.enable('cudalint') in init.lua")
  end
  for _, client in ipairs(vim.lsp.get_clients({ name = "cudalint" })) do
    local buffers = vim.tbl_count(client.attached_buffers)
    health.ok(("running in %s, for %d buffer(s)"):format(client.root_dir or "no project", buffers))
  end
end

function M.check()
  health.start("cudalint")
  if vim.fn.has("nvim-0.11.2") == 0 then
    return health.error("Neovim 0.11.2 or later is needed")
  end
  check_server(vim.lsp.config.cudalint.cmd)
  check_clients()
end

return M
