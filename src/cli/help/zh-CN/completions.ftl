about = 输出命令补全脚本
shell = 为哪种 shell 生成脚本
name = forge 安装后的命令名
after-help =
    示例:
      forge completions bash > ~/.local/share/bash-completion/completions/forge
      forge completions powershell | Out-String | Invoke-Expression
