NotRegularFile = { $path } 不是普通文件
FileChanged = 文件在读取过程中发生了变化
LineTooLong = 某一行的长度超过了 forge 的上限 { $limit_mib } MiB
TooManyLines = 行数超过了 forge 的上限 { $limit }
LimitExceededHint = DSH 不会写出这样的日志，请从备份恢复
