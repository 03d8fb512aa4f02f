---@type vim.lsp.Config
return {
  cmd = { "cudalint", "lsp" },
  filetypes = { "cuda" },
  root_markers = { "cudalint.toml", "compile_commands.json", ".git" },
  handlers = {
    ["window/showDocument"] = function(_, params)
      require("cudalint.page").show(params.uri)
      return { success = true }
    end,
  },
}
