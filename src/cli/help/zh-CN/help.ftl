about = 显示本帮助，或指定命令的帮助
subcommand = 要查看帮助的命令
