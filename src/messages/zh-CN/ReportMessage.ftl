RegistryTitle = DSH 的工作区列表
SalvageAllCommand = 抢救已丢失数据的日志中剩余的内容：{ $command }
StatusSetAside = 已移开
FileSetAside = 文件已改名为 { $path }，DSH 会忽略它；改回原名即可撤销
OtherLogIsLive = DSH 现在读取 { $path }，其中可能缺少最近的轮次
SessionCommand = { $name }：{ $step }
DetailsCommand = 查看原因和详情：{ $command }

NamedSessionHealthy = 报错中那个会话的日志现在没有问题；如果 DSH 仍然报错，请重启 DSH
ErrorWithoutCause = 报错中既没有会话，也没有原因；以下会话会出现这种故障
ErrorWithoutSession = 报错中没有指明会话；以下每个会话的问题都会导致这条报错
ErrorNotExplained = { $roots } 中没有会导致这条报错的会话
ErrorNotExplainedHint = DSH 会记住之前的失败，请重启 DSH，或用 `{ $command }` 列出所有问题；检查其他数据目录请加 --home DIR
ErrorNotRecognized = 这段文字中既没有会话 ID，也没有由会话日志引起的报错
ErrorNotRecognizedHint = 与 API 密钥、额度或网络有关的报错不需要修复；检查所有会话请运行 `{ $command }`

FoldedText = … 还有 { $count } 个字符，加 --full 可全部显示
FoldedDiff = … 差异中另有 { $lines }未显示
PagerPrompt = -- 空格：下一页，回车：下一行，q：退出 --
